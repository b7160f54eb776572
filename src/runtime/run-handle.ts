import { explained, RunthroughError } from '../base/errors.js';
import type { Command, ReviewerCommand, Run, Start } from '../engine/commands.js';
import { decide, isForReviewer, isFromPerson } from '../engine/decide.js';
import type { Entry } from '../engine/entries.js';
import { LIMITS } from '../input/limits.js';
import { runExists } from '../store/run-id.js';
import { addTake } from './facts/command-recording.js';
import { type Edges, Gathering } from './facts/fact-loader.js';
import { checkedAllowance } from './guard/allow.js';
import { Watch } from './guard/audit-session.js';
import { Guard } from './guard/guard.js';
import { agentOrigin, notFromAgent, supervisedOrigin, wasStartedBy } from './guard/process-origin.js';
import { accessOf, maskerOf } from './guard/project-access.js';
import { accepted, type Result, refused } from './result.js';
import type { Journal } from './run-cache.js';
import { deliverEffects, owesEffects } from './tracker/outbox.js';
import type { TicketTracker, Tracker } from './tracker/types.js';

/** Commands that mean the same wherever the run has got to in the meantime. */
const TIMELESS = new Set<Command['kind']>(['comment', 'effect', 'cancel', 'restore', 'allow', 'audit']);

/** Takes one run's commands through their steps: gather the facts, decide, append, then carry out the effects. */
export class RunDriver {
  /** Set while a Watch of this process sees to the audits. */
  isWatched = false;

  constructor(
    readonly journal: Journal,
    private readonly edges: Edges,
    private readonly trackers: { tracker?: Tracker; ticketTracker?: TicketTracker },
  ) {}

  async trackerOf({ state }: Run): Promise<Tracker | undefined> {
    const { tracker, ticketTracker } = this.trackers;
    return state.ticket && ticketTracker ? ticketTracker(this) : state.tracked ? tracker : undefined;
  }

  gather(run: Run): Gathering {
    return new Gathering(run, this.journal.folder, this.edges, (work) => Watch.around(this, run, work));
  }

  /** Whether a run's gates may start processes. */
  runsCommands({ workflow }: Run): boolean {
    return this.edges.runCommand === undefined && Object.keys(workflow.commands).length > 0;
  }

  /** The run, ready for a command. */
  async open(): Promise<Run> {
    try {
      return await this.journal.settle(await this.journal.read());
    } catch (error) {
      throw explained(error, 'Nothing was recorded, and the run is intact.');
    }
  }

  /** The run, to be looked at. That must work on a full or read-only disk too. */
  async view(): Promise<{ run: Run; facts: Gathering }> {
    const known = this.unlessSpying(await this.journal.read());
    const run = await this.journal.settle(known).catch((error) => {
      const fault = explained(error);
      if (fault instanceof RunthroughError && fault.code === 'storage') return known;
      throw error;
    });
    return { run, facts: this.gather(run) };
  }

  async perform(given: Command, run: Run): Promise<Result> {
    const origin = isFromPerson(given) && this.originOf(given);
    if (origin) return refused(notFromAgent(origin));
    const command = given.kind === 'allow' ? await checkedAllowance(given, run, this.journal.folder) : given;
    if ('refused' in command) return refused(command.refused, true);
    const audited = command.kind === 'start' ? [] : await this.catchUp();
    if (audited.length === 0) return this.carry(command, run);
    const latest = this.journal.latest;
    const result = await this.carry(command, latest.state.movedAt === run.state.movedAt ? latest : run);
    return result.outcome === 'refused' ? result : { ...result, entries: [...audited, ...result.entries] };
  }

  /** Audits the work of another process's agent, which may be at it still, or may have lost its supervisor. */
  async catchUp(): Promise<Entry[]> {
    return this.isWatched ? [] : Watch.lookIn(this);
  }

  /** The guard of the run as it is now. */
  async guard(): Promise<Guard> {
    const run = await this.open();
    return new Guard(run, this.journal.folder, this.gather(run).look, await accessOf(run, this.journal.folder));
  }

  /** A reviewer's view of a run holds what is private, so a supervised agent's own processes get none. */
  unlessSpying<T extends Run>(run: T): T {
    const hasPrivate = run.workflow.phases.some(({ private_to }) => private_to !== undefined);
    if (!hasPrivate || !wasStartedBy('agent', this.journal.folder.project)) return run;
    throw new RunthroughError(
      'usage',
      'This run has private parts, and is closed to the commands of a supervised agent. Use your tools.',
    );
  }

  /** A person's own agent may start a run for them, though not skip its phases or call it a refactor. */
  private originOf(command: Start | ReviewerCommand): string | undefined {
    const { project } = this.journal.folder;
    return isForReviewer(command) ? agentOrigin(project) : supervisedOrigin(project);
  }

  /** As `perform`, with no audit first. */
  async carry(command: Command, run: Run): Promise<Result> {
    const long = keyOfLongText(command);
    if (long !== undefined)
      return refused(`The text of "${long}" is over the limit of ${LIMITS.textLength} characters. Shorten it.`, true);
    const result = await this.record(command, run).catch((error) => {
      throw explained(error, 'Nothing was recorded, and the run is intact.');
    });
    if (result.outcome === 'refused') return result;
    try {
      const entries = [...result.entries, ...(await this.deliver(await this.journal.settle(this.journal.latest)))];
      if (entries.length > 0) this.edges.onCommand?.(run.state.id, entries);
      return { ...result, entries };
    } catch (error) {
      throw explained(error, 'The command itself was recorded; the next one finishes its work.');
    }
  }

  /** Decides and appends. No lock is held while facts are gathered, so a slow gate holds up nobody. */
  private async record(command: Command, first: Run): Promise<Result> {
    for (let run = first, facts = this.gather(run); ; ) {
      const { workflow, state } = run;
      const verdict = await facts.ask(() => decide(workflow, state, command, facts));
      if (verdict.outcome === 'refused') return refused(verdict.reason, verdict.misuse);
      const { outcome, entries } = verdict;
      if (entries.length === 0) return accepted();

      // A run's folder comes into being with its ledger, so the first command's copies follow it.
      const store = async (): Promise<void> => {
        facts.storeCopies();
        if (this.edges.tapes) await addTake(this.journal.folder, command, entries, facts);
      };
      if (state.seq === 0) this.journal.folder.project.prepareFor(workflow.artifacts_dir);
      else await store();
      if (await this.journal.append(workflow, entries, verdict.state)) {
        if (state.seq === 0) await store();
        return { outcome, entries, reasons: outcome === 'blocked' ? verdict.reasons : [] };
      }

      if (state.seq === 0) return refused(runExists(state.id));
      run = await this.open();
      if (run.state.movedAt === state.movedAt) facts.forgetFiles();
      else if (TIMELESS.has(command.kind)) facts = this.gather(run);
      else
        return refused(`Another command got there first. The run is now ${run.state.status}, at ${run.state.phase}.`);
    }
  }

  /** Under a lock of its own, so that two processes neither post twice nor send labels out of order. */
  async deliver(run: Run): Promise<Entry[]> {
    const tracker = owesEffects(run) && (await this.trackerOf(run));
    if (!tracker) return [];
    return this.journal.folder.locked('effects', async () => {
      const entries: Entry[] = [];
      const present = await this.journal.read();
      const mask = await maskerOf(this.journal.folder);
      for await (const report of deliverEffects(tracker, present, this.gather(present).look, mask)) {
        entries.push(...(await this.record(report, this.journal.latest)).entries);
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
