import { appendFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Instructions } from '../../agents/setup/instructions.js';
import { makeFolder } from '../../base/fs/files.js';
import { realTarget, within } from '../../base/fs/paths.js';
import { fenced } from '../../base/text/markdown.js';
import { runChild, type TesterJob } from './job.js';

/** An eager source is truncated to this length in the prompt. Its file has all of it. */
const MAX_CHARACTERS = 60_000;

/** Fetches the sidecar's sources into a clone. Returns prompt sections for them and for the clone's own instructions. */
export async function fetchSources(job: TesterJob, clone: string, roots: readonly string[]): Promise<string[]> {
  const { sidecar, config, log } = job;
  const { env, limits } = config;
  const parts = await Instructions.sectionsIn(clone);
  const pointers: string[] = [];
  for (const { name, answers, fetch, into, load } of sidecar.ground_in) {
    const request = { argv: fetch, cwd: sidecar.folder, env: env, timeoutSeconds: limits.FETCH_TIMEOUT_S };
    const run = (): Promise<string> => runChild(job, `The fetch of the source ${name}`, request);
    const text = config.mask(await log.step('ground', { source: name }, run));
    const titled = (content: string): string => `# ${name}\n\n${answers}\n\n${fenced(content)}\n`;
    writeFileSync(writablePath(clone, into), titled(text));
    const pointer = `Read \`${into}\` when you need to know: ${answers}`;
    pointers.push(load === 'eager' ? `@${into}` : `- ${pointer}`);
    // The guard lets Claude Code attach no file by itself, so an eager source goes into the prompt.
    const rest = text.length > MAX_CHARACTERS ? `\nCut here. The rest is in \`${into}\`.` : '';
    parts.push(load === 'eager' ? `#${titled(text.slice(0, MAX_CHARACTERS))}${rest}` : `## ${name}\n\n${pointer}`);
  }
  const writable = roots.length > 0 ? `Write only under: ${roots.join(', ')}` : 'Write nothing.';
  appendFileSync(writablePath(clone, 'CLAUDE.md'), `\n${[...pointers, '', writable].join('\n')}\n`);
  return parts;
}

/** Resolves a path for writing. The repository may have a symbolic link there, which must not lead out of the clone. */
function writablePath(clone: string, path: string): string {
  const file = realTarget(join(clone, path));
  const inner = within(clone, file);
  if (!inner || inner.split('/').includes('.git'))
    throw new Error(`${path} in the testing repository is a link that leads out of it. Remove the link.`);
  makeFolder(dirname(file));
  return file;
}
