import { appendFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { instructionsIn } from '../../agents/supervisor/instructions.js';
import { makeFolder } from '../../base/fs/files.js';
import { realTarget, within } from '../../base/fs/paths.js';
import { fenced } from '../../base/text/markdown.js';
import { type Job, runChild } from './job.js';

/** An eager source beyond this is cut in the prompt, and whole in its file. */
const MOST_CHARACTERS = 60_000;

/** Fetches the sidecar's sources into a clone, and gives the parts of the prompt that tell of them and of the clone's own rules. */
export async function ground(job: Job, clone: string, roots: readonly string[]): Promise<string[]> {
  const { sidecar, config, log } = job;
  const parts = instructionsIn(clone);
  const pointers: string[] = [];
  for (const { name, answers, fetch, into, load } of sidecar.ground_in) {
    const child = {
      what: `The fetch of the source ${name}`,
      argv: fetch,
      cwd: sidecar.folder,
      env: config.env,
      timeoutSeconds: config.limits.FETCH_TIMEOUT_S,
    };
    const text = config.mask(await log.step('ground', { source: name }, () => runChild(job, child)));
    const titled = (content: string): string => `# ${name}\n\n${answers}\n\n${fenced(content)}\n`;
    writeFileSync(placeIn(clone, into), titled(text));
    const pointer = `Read \`${into}\` when you need to know: ${answers}`;
    pointers.push(load === 'eager' ? `@${into}` : `- ${pointer}`);
    // The guard lets Claude Code attach no file by itself, so an eager source goes into the prompt.
    const rest = text.length > MOST_CHARACTERS ? `\nCut here. The rest is in \`${into}\`.` : '';
    parts.push(load === 'eager' ? `#${titled(text.slice(0, MOST_CHARACTERS))}${rest}` : `## ${name}\n\n${pointer}`);
  }
  const writable = roots.length > 0 ? `Write only under: ${roots.join(', ')}` : 'Write nothing.';
  appendFileSync(placeIn(clone, 'CLAUDE.md'), `\n${[...pointers, '', writable].join('\n')}\n`);
  return parts;
}

/** A repository may hold a link where we mean to write. */
function placeIn(clone: string, path: string): string {
  const file = realTarget(join(clone, path));
  const inner = within(clone, file);
  if (!inner || inner.split('/').includes('.git'))
    throw new Error(`${path} in the testing repository is a link that leads out of it. Remove the link.`);
  makeFolder(dirname(file));
  return file;
}
