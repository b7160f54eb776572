import { plural } from '../../base/text/plural.js';
import { truncateList } from '../../engine/rules/locks.js';
import type { Behind } from '../sync.js';

/** A sentence, without its full stop, on how far a run is behind the default branch. */
export function describeBehind({ commits, branch, conflicts }: Behind): string {
  const more = conflicts.length > 0 ? `, and would conflict in ${truncateList(conflicts, 5).join(', ')}` : '';
  return `The run is ${plural(commits, 'commit')} behind ${branch}${more}`;
}
