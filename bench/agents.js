import { fileURLToPath } from 'node:url';
import { obstacle, runOffline } from '../scripts/offline.js';

export function agents(scratch) {
  const why = obstacle();
  if (why) throw new Error(`The agent programs cannot be timed, because ${why}.`);
  const { status, stdout } = runOffline(
    [fileURLToPath(new URL('agents-offline.js', import.meta.url)), scratch],
    ['ignore', 'pipe', 'inherit'],
  );
  if (status !== 0) throw new Error('The bench of the agent programs failed.');
  return JSON.parse(stdout);
}
