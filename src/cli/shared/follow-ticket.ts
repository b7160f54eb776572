import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../base/errors.js';
import { entryAt, listFolder, readIfFile } from '../../base/fs/files.js';
import { gitLayoutOf } from '../../checkout/git/layout.js';
import type { Entry } from '../../engine/entries.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import type { Runtime } from '../../runtime/runtime.js';
import { hasPendingEffects } from '../../runtime/tracker/outbox.js';
import { attest } from '../../runtime/verify/attestation.js';
import { ATTESTATION } from '../../workflow/workflow.js';
import { type Output, styled } from '../output.js';
import { entryLines } from '../views/ledger-entry.js';

/** Keeps a run in step with its issue and its pull request. For a run with no ticket, it does nothing. */
export class TicketFollower {
  /** A failure that needs a person. It aborts `failed` once the run can do nothing but wait. */
  permanentError?: string;
  private readonly failure = new AbortController();
  readonly failed: AbortSignal = this.failure.signal;
  private readonly handle: RunHandle;
  private lastWarning?: string;
  private attestedAt?: number;

  constructor(
    private readonly runtime: Runtime,
    private readonly id: string,
    private readonly seconds: number,
    private readonly signal: AbortSignal,
    private readonly out: Pick<Output, 'print'> & { warn(text: string): void },
  ) {
    this.handle = runtime.handle(id);
  }

  /** Polls once, and then again and again while `work` is done. */
  async during<T>(work: () => Promise<T>): Promise<T> {
    if (!(await this.handle.read()).state.ticket) return work();
    const stop = new AbortController();
    await this.poll();
    const following = (async () => {
      while (await this.pause(stop.signal)) await this.poll();
    })().catch(() => {});
    return work().finally(() => {
      stop.abort();
      return following;
    });
  }

  /** Waits until all is posted, and a complete run's pull request is merged or closed. True if the run has work again. */
  async untilSettled(wasComplete: boolean, wait: boolean): Promise<boolean> {
    if (!this.handle.latest.state.ticket) return false;
    for (let isFirst = true; ; isFirst = false) {
      if (wasComplete) this.out.print((await this.poll()).flatMap((entry) => entryLines(entry)));
      const run = await this.handle.read();
      if (wasComplete && run.state.status === 'working') return true;
      const isOpen = run.state.status === 'complete' && run.state.pullRequest?.state === 'open';
      if (!wait || this.failed.aborted || !(isOpen || hasPendingEffects(run))) return false;
      if (isOpen && isFirst)
        this.out.print([styled('dim', 'Following the pull request until it is merged or closed.')]);
      if (!(await this.pause(this.signal))) return false;
      if (!wasComplete) await this.poll();
    }
  }

  /** Polls once, and resolves to the entries that came of it. */
  async poll(): Promise<Entry[]> {
    // While an agent works, no comment is awaited, and the supervisor does the audit.
    const before = await this.handle.read();
    if (before.state.status === 'working' && !before.state.relayed && !hasPendingEffects(before)) return [];
    await this.attestForCi().catch((error) => this.warn(messageOf(error)));
    const result = await this.runtime
      .poll(this.id)
      .catch((error) => ({ unread: messageOf(error), permanent: false, entries: [] }));
    const { status, permanentErrors, degraded, seq } = this.handle.latest.state;
    const outage =
      degraded.length > 0
        ? (await this.handle.entriesSince(0)).findLast((entry) => entry.event === 'hook.degraded')
        : undefined;
    this.permanentError =
      (result.permanent ? result.unread : undefined) ?? permanentErrors.comment ?? permanentErrors.label;
    if (this.permanentError && status !== 'working') this.failure.abort();
    else this.warn(result.unread ?? outage?.error);
    return seq > before.state.seq ? this.handle.entriesSince(before.state.seq) : [];
  }

  /** A check that verifies the branch cannot pass until the ledger is on it. */
  private async attestForCi(): Promise<void> {
    const { latest, project } = this.handle;
    const { status, worktree, movedAt, pullRequest } = latest.state;
    if (status !== 'complete' || !worktree || this.attestedAt === movedAt || (pullRequest?.state ?? 'open') !== 'open')
      return;
    this.attestedAt = movedAt;
    const folder = join(gitLayoutOf(project.root, project.env)?.top ?? project.root, '.github/workflows');
    const isVerified = listFolder(folder).some(({ name }) =>
      readIfFile(join(folder, name))?.includes('runthrough verify'),
    );
    if (!isVerified || entryAt(join(this.handle.facts(latest).reader.dir, ATTESTATION))) return;
    const result = await attest(this.runtime, this.id);
    if ('flaws' in result) this.warn(`The run could not be attested. ${result.flaws[0]?.message}`);
  }

  private warn(text: string | undefined): void {
    if (text && text !== this.lastWarning) this.out.warn(text);
    this.lastWarning = text;
  }

  private pause(until: AbortSignal): Promise<boolean> {
    return sleep(this.seconds * 1000, true, { signal: until }).catch(() => false);
  }
}
