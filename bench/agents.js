import { fileURLToPath } from 'node:url';
import { obstacle, runOffline } from '../scripts/offline.js';

/** A bench that starts agent programs, and so runs where there is nothing but loopback. */
function offline(file) {
  return (scratch) => {
    const why = obstacle();
    if (why) throw new Error(`The agent programs cannot be timed, because ${why}.`);
    const { status, stdout } = runOffline(
      [fileURLToPath(new URL(file, import.meta.url)), scratch],
      ['ignore', 'pipe', 'inherit'],
    );
    if (status !== 0) throw new Error(`${file} failed.`);
    return JSON.parse(stdout);
  };
}

export const agents = offline('agents-offline.js');
export const tester = offline('tester-offline.js');
export const parallelReviews = offline('children-offline.js');
export const workers = offline('workers-offline.js');
export const sharedStore = offline('store-offline.js');
