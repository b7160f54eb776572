import { entryAt, readIfPresent } from '../base/files.js';
import { realTarget, STATE_DIR, within } from '../base/paths.js';
import { decode } from '../input/text.js';
import { fenced } from '../runtime/fenced.js';

const INSTRUCTION_FILES = ['CLAUDE.md', '.claude/CLAUDE.md', 'AGENTS.md'];
const MOST_CHARACTERS = 40_000;

const HOW = `## How this works

You work on this one phase, and nobody reads along. A guard refuses whatever is not allowed above, and the project is
audited before your claim. Use the runthrough tools: \`list_files\` and \`search\` to look around, \`complete\` to claim
the phase, and \`ask\` or a \`reviewer_\` tool to reach a person. When a tool says to stop, end your turn.`;

export const FAREWELL = 'Your part is done, and a fresh session takes it from here. End your turn.';

export const REMINDER = `You ended your turn without a claim that held, and the phase is still yours. Finish its work \
and call \`complete\`. If something stands in the way, call \`ask\`. \`status\` gives the task document again.`;

/** `places` are where the project's own instructions may be, in order. */
export function openingPrompt(taskDocument: string, places: string[]): string {
  return [taskDocument.trimEnd(), ...ownInstructions(places), HOW].join('\n\n');
}

export function ownInstructions(places: string[]): string[] {
  const found = new Map<string, string>();
  for (const name of INSTRUCTION_FILES) {
    const text = places.map((place) => instructionsIn(place, name)).find((one) => one !== undefined);
    if (text && !found.has(text)) found.set(text, name);
  }
  return [...found].map(([text, name]) => {
    const rest = text.length > MOST_CHARACTERS ? `\n\nCut here. Read the rest in ${name}.` : '';
    return `## The project's own instructions, from ${name}\n\n${fenced(text.slice(0, MOST_CHARACTERS))}${rest}`;
  });
}

export function resumingPrompt(story: string): string {
  return `${story}\n\nThe phase is yours again. Act on that, and go on with its work.`;
}

/** One file may be a link to another, but not to anything hidden or outside. */
function instructionsIn(root: string, name: string): string | undefined {
  const file = entryAt(`${root}/${name}`) && realTarget(`${root}/${name}`);
  const parts = file && within(root, file)?.split('/');
  if (!file || !parts || parts.includes(STATE_DIR) || parts.includes('.git') || !entryAt(file)?.isFile())
    return undefined;
  const bytes = readIfPresent(file) ?? Buffer.of();
  return (decode(bytes)?.text ?? bytes.toString('latin1')).trim();
}
