import type { Comment } from '../../engine/commands.js';
import { AGENT_MARKER } from '../../engine/rules/comment-verdict.js';
import type { Tracker } from '../../runtime/tracker/types.js';

/** The ticket starts with a label that is not the workflow's, which must stay. */
const FOREIGN_LABEL = 'needs triage';

/** One ticket, in memory. It throws on any call that a well-behaved Runtime would not make. */
export class MemoryTracker implements Tracker {
  /** Every label that was added, in order. */
  readonly received: string[] = [];
  /** Recorded as well as thrown, because a Runtime treats any error as an outage. */
  readonly unexpectedCalls: string[] = [];
  down = false;
  private readonly present = new Set([FOREIGN_LABEL]);
  private readonly thread: Comment[] = [];
  private readonly keys = new Set<string>();

  constructor(
    private readonly run: string,
    private readonly allowed: string[],
    private readonly clock: () => Date,
  ) {}

  /** The workflow's labels that the ticket has now. */
  get currentLabels(): string[] {
    return [...this.present].filter((label) => this.allowed.includes(label));
  }

  /** Adds a comment as its author would, on the tracker itself. */
  write(author: string, body: string): Comment {
    const comment = { id: `c${this.thread.length + 1}`, author, body, at: this.clock().toISOString() };
    this.thread.push(comment);
    return comment;
  }

  async labels(run: string): Promise<string[]> {
    this.checkCall(run);
    return [...this.present];
  }

  async addLabel(run: string, label: string): Promise<void> {
    this.checkCall(run);
    this.expect(this.allowed.includes(label), `the label "${label}" is not one of the workflow's`);
    this.expect(!this.present.has(label), `the label "${label}" was added twice`);
    this.present.add(label);
    this.received.push(label);
  }

  async removeLabel(run: string, label: string): Promise<void> {
    this.checkCall(run);
    this.expect(this.allowed.includes(label), `someone else's label "${label}" was removed`);
    this.expect(this.present.delete(label), `the label "${label}" was removed, but was not there`);
  }

  async comments(run: string): Promise<Comment[]> {
    this.checkCall(run);
    return [...this.thread];
  }

  async post(run: string, { key, body }: { key: string; body: string }): Promise<string> {
    this.checkCall(run);
    this.expect(body.includes(AGENT_MARKER), 'a comment was posted without the marker');
    this.expect(!this.keys.has(key), `the comment ${key} was posted twice`);
    this.keys.add(key);
    return this.write('runthrough', body).id;
  }

  private checkCall(run: string): void {
    this.expect(run === this.run, `the ticket of another run, "${run}", was asked for`);
    if (this.down) throw new Error('The tracker is unreachable.');
  }

  private expect(holds: boolean, problem: string): void {
    if (holds) return;
    this.unexpectedCalls.push(problem);
    throw new Error(`The tracker did not expect this: ${problem}.`);
  }
}
