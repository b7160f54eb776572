const HOW = `## How this works

You work on this one phase, and nobody reads along. A guard refuses whatever is not allowed above, and the project is
audited before your claim. Use the runthrough tools: \`list_files\` and \`search\` to look around, \`complete\` to claim
the phase, and \`ask\` or a \`reviewer_\` tool to reach a person. When a tool says to stop, end your turn.`;

export const FAREWELL = 'Your part is done, and a fresh session takes it from here. End your turn.';

export const REMINDER = `You ended your turn without a claim that held, and the phase is still yours. Finish its work \
and call \`complete\`. If something stands in the way, call \`ask\`. \`status\` gives the task document again.`;

export function openingPrompt(taskDocument: string, instructions: string[]): string {
  return [taskDocument.trimEnd(), ...instructions, HOW].join('\n\n');
}

export function resumingPrompt(story: string): string {
  return `${story}\n\nThe phase is yours again. Act on that, and go on with its work.`;
}
