import { field } from '../../base/json.js';
import type { Comment, PullRequestReport } from '../../engine/commands.js';

/** The ticket that a run is attached to. Any method may reject: that degrades the run, and changes no verdict. */
export interface Tracker {
  labels(run: string): Promise<string[]>;
  addLabel(run: string, label: string): Promise<void>;
  removeLabel(run: string, label: string): Promise<void>;
  /** Every comment, oldest first. */
  comments(run: string): Promise<Comment[]>;
  /** Resolves to the new comment's id. After a crash the same post comes again with the same `key`. */
  post(run: string, post: { key: string; body: string }): Promise<string>;
  /** @internal Pushes what is new, and reports on the run's pull request. It `needsSync` if it conflicts, or others have pushed. */
  pullRequest?(): Promise<(PullRequestReport & { needsSync: boolean }) | undefined>;
}

/** Whether a tracker's error will last until a person does something about it. */
export const isPermanent = (error: unknown): boolean => field(error, 'isPermanent') === true;
