import { RunthroughError, toUserError } from '../base/errors.js';
import type { Command, ReviewerCommand, Run, StartCommand } from '../engine/commands.js';
import { decide, isForReviewer, isFromPerson } from '../engine/decide.js';
import type { Entry } from '../engine/entries.js';
import { LIMITS } from '../input/limits.js';
import { runExists } from '../store/run-id.js';
import { recordCommand } from './facts/command-recording.js';
import { FactLoader, type RuntimeDeps } from './facts/fact-loader.js';
import { checkedAllowance } from './guard/allow.js';
import { AuditSession } from './guard/audit-session.js';
import { Guard } from './guard/guard.js';
import { agentOrigin, notFromAgent, supervisedOrigin, wasStartedBy } from './guard/process-origin.js';
import { accessOf, maskerOf } from './guard/project-access.js';
import { accepted, type Result, refused } from './result.js';
import type { RunCache } from './run-cache.js';
import { deliverEffects, hasPendingEffects } from './tracker/outbox.js';
import type { TicketTracker, Tracker } from './tracker/types.js';

/** Commands that mean the same wherever the run has got to in the meantime. */
const TIMELESS = new Set<Command['kind']>(['comment', 'effect', 'cancel', 'restore', 'allow', 'audit']);

/** Takes one run's commands through their steps: gather the facts, decide, append, then carry out the effects. */
export class RunHandle {
  /** Set while a Watch of this process sees to the audits. */
  isWatched = false;

  constructor(
    readonly cache: RunCache,
    private readonly deps: RuntimeDeps,
    private readonly trackers: { tracker?: Tracker; ticketTracker?: TicketTracker },
  ) {}

  async trackerOf({ state }: Run): Promise<Tracker | undefined> {
    const { tracker, ticketTracker } = this.trackers;
    return state.ticket && ticketTracker ? ticketTracker(this) : state.tracked ? tracker : undefined;
  }

  facts(run: Run): FactLoader {
    return new FactLoader(run, this.cache.folder, this.deps, (work) => AuditSession.around(this, run, work));
  }

  /** Whether a run's gates may start processes. */
  runsCommands({ workflow }: Run): boolean {
    return this.deps.runCommand === undefined && Object.keys(workflow.commands).length > 0;
  }

  /** The run, ready for a command. */
  async open(): Promise<Run> {
    try {
      return await this.cache.reconcile(await this.cache.read());
    } catch (error) {
      throw toUserError(error, 'Nothing was recorded, and the run is intact.');
    }
  }

  /** The run, to be looked at. That must work on a full or read-only disk too. */
  async view(): Promise<{ run: Run; facts: FactLoader }> {
    const known = this.assertNotAgentProcess(await this.cache.read());
    const run = await this.cache.reconcile(known).catch((error) => {
      const fault = toUserError(error);
      if (fault instanceof RunthroughError && fault.code === 'storage') return known;
      throw error;
    });
    return { run, facts: this.facts(run) };
  }

  async perform(given: Command, run: Run): Promise<Result> {
    const origin = isFromPerson(given) && this.originOf(given);
    if (origin) return refused(notFromAgent(origin));
    const command = given.kind === 'allow' ? await checkedAllowance(given, run, this.cache.folder) : given;
    if ('refused' in command) return refused(command.refused, true);
    const audited = command.kind === 'start' ? [] : await this.auditPending();
    if (audited.length === 0) return this.commit(command, run);
    const latest = this.cache.latest;
    const result = await this.commit(command, latest.state.movedAt === run.state.movedAt ? latest : run);
    return result.outcome === 'refused' ? result : { ...result, entries: [...audited, ...result.entries] };
  }

  /** Audits the work of another process's agent, which may be at it still, or may have lost its supervisor. */
  async auditPending(): Promise<Entry[]> {
    return this.isWatched ? [] : AuditSession.auditFromDisk(this);
  }

  /** The guard of the run as it is now. */
  async guard(): Promise<Guard> {
    const run = await this.open();
    return new Guard(run, this.cache.folder, this.facts(run).reader, await accessOf(run, this.cache.folder));
  }

  /** A reviewer's view of a run holds what is private, so a supervised agent's own processes get none. */
  assertNotAgentProcess<T extends Run>(run: T): T {
    const hasPrivate = run.workflow.phases.some(({ private_to }) => private_to !== undefined);
    if (!hasPrivate || !wasStartedBy('agent', this.cache.folder.project)) return run;
    throw new RunthroughError(
      'usage',
      'This run has private parts, and is closed to the commands of a supervised agent. Use your tools.',
    );
  }

  /** A person's own agent may start a run for them, though not skip its phases or call it a refactor. */
  private originOf(command: StartCommand | ReviewerCommand): string | undefined {
    const { project } = this.cache.folder;
    return isForReviewer(command) ? agentOrigin(project) : supervisedOrigin(project);
  }

  /** As `perform`, with no audit first. */
  async commit(command: Command, run: Run): Promise<Result> {
    const long = keyOfLongText(command);
    if (long !== undefined)
      return refused(`The text of "${long}" is over the limit of ${LIMITS.textLength} characters. Shorten it.`, true);
    const result = await this.record(command, run).catch((error) => {
      throw toUserError(error, 'Nothing was recorded, and the run is intact.');
    });
    if (result.outcome === 'refused') return result;
    try {
      const entries = [...result.entries, ...(await this.deliver(await this.cache.reconcile(this.cache.latest)))];
      if (entries.length > 0) this.deps.onCommand?.(run.state.id, entries);
      return { ...result, entries };
    } catch (error) {
      throw toUserError(error, 'The command itself was recorded; the next one finishes its work.');
    }
  }

  /** Decides and appends. No lock is held while facts are gathered, so a slow gate holds up nobody. */
  private async record(command: Command, first: Run): Promise<Result> {
    for (let run = first, facts = this.facts(run); ; ) {
      const { workflow, state } = run;
      const verdict = await facts.ask(() => decide(workflow, state, command, facts));
      if (verdict.outcome === 'refused') return refused(verdict.reason, verdict.misuse);
      const { outcome, entries } = verdict;
      if (entries.length === 0) return accepted();

      // A run's folder comes into being with its ledger, so the first command's copies follow it.
      const store = async (): Promise<void> => {
        facts.storeCopies();
        if (this.deps.tapes) await recordCommand(this.cache.folder, command, entries, facts);
      };
      if (state.seq === 0) this.cache.folder.project.prepareFor(workflow.artifacts_dir);
      else await store();
      if (await this.cache.append(workflow, entries, verdict.state)) {
        if (state.seq === 0) await store();
        return { outcome, entries, reasons: outcome === 'blocked' ? verdict.reasons : [] };
      }

      if (state.seq === 0) return refused(runExists(state.id));
      run = await this.open();
      if (run.state.movedAt === state.movedAt) facts.forgetFiles();
      else if (TIMELESS.has(command.kind)) facts = this.facts(run);
      else
        return refused(`Another command got there first. The run is now ${run.state.status}, at ${run.state.phase}.`);
    }
  }

  /** Under a lock of its own, so that two processes neither post twice nor send labels out of order. */
  async deliver(run: Run): Promise<Entry[]> {
    const tracker = hasPendingEffects(run) && (await this.trackerOf(run));
    if (!tracker) return [];
    return this.cache.folder.locked('effects', async () => {
      const entries: Entry[] = [];
      const present = await this.cache.read();
      const mask = await maskerOf(this.cache.folder);
      for await (const report of deliverEffects(tracker, present, this.facts(present).reader, mask)) {
        entries.push(...(await this.record(report, this.cache.latest)).entries);
      }
      return entries;
    });
  }
}

function keyOfLongText(value: unknown, key = ''): string | undefined {
  if (typeof value === 'string') return value.length > LIMITS.textLength ? key : undefined;
  const inner = typeof value === 'object' && value !== null ? Object.entries(value) : [];
  return inner.map(([name, one]) => keyOfLongText(one, name)).find((name) => name !== undefined);
}
