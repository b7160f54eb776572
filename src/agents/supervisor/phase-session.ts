import { explained } from '../../base/errors.js';
import type { Masker } from '../../base/text/secrets.js';
import type { Run } from '../../engine/commands.js';
import { markAs } from '../../runtime/guard/process-origin.js';
import { maskerOf } from '../../runtime/guard/project-access.js';
import type { RunDriver } from '../../runtime/run-handle.js';
import { toldToAgent } from '../../runtime/tools/call.js';
import { taskDocument } from '../../runtime/tools/task-document.js';
import type { Agent, AgentEvent, Session } from '../types.js';
import { projectInstructions } from './instructions.js';
import { type DeskEvent, PhaseDesk } from './phase-tool-host.js';
import { openingPrompt, REMINDER, resumingPrompt } from './prompts.js';
import { Transcript } from './transcript.js';
import type { Meter } from './usage-meter.js';

/** What an agent may still use for its closing words, once its phase is over or waits for a person. */
const GRACE = { turns: 3, ms: 60_000 };
const POLL_MS = 200;

export type ShiftEvent =
  | AgentEvent
  | Exclude<DeskEvent, { type: 'fault' }>
  | { type: 'session'; phase: string; role: string; agent: string; model?: string; cwd: string; transcript: string }
  | { type: 'prompt'; kind: 'opening' | 'answer' | 'reminder'; text: string };

interface ShiftOptions {
  driver: RunDriver;
  agent: Agent;
  meter: Meter;
  kept: string[];
  tell(event: ShiftEvent): void;
}

/** One agent's context in one entry of a phase: its prompts, its transcript, and when to cut it short. */
export class Shift {
  /** How often it has been reminded since a person last answered. */
  reminders = 0;
  /** Its program is gone, and its context with it. */
  isOver = false;
  private desk!: PhaseDesk;
  private session!: Session;
  private readonly transcript: Transcript;
  /** The ledger's seq at the last prompt. */
  private promptedAt?: number;
  private turn?: { halt(error?: unknown): void; grace?: { turns: number; until: number } };

  private constructor(
    private readonly options: ShiftOptions,
    run: Run,
    private readonly mask: Masker,
  ) {
    const { folder } = options.driver.journal;
    this.transcript = new Transcript(folder, run.state);
  }

  static async begin(options: ShiftOptions, run: Run): Promise<Shift> {
    const { driver, agent, meter, kept } = options;
    const { project } = driver.journal.folder;
    const shift = new Shift(options, run, await maskerOf(driver.journal.folder));
    const tell = (event: AgentEvent | DeskEvent): void => shift.hear(event);
    const desk = await PhaseDesk.open(driver, run, kept, tell);
    const cwd = desk.copy ?? project.root;
    const litter = desk.copy === undefined ? [] : [desk.copy];
    shift.desk = desk;
    shift.session = await agent.open({
      cwd,
      desk,
      litter,
      marks: markAs('agent', project),
      keptEnv: kept,
      budget: meter.budget,
      tell,
    });
    const { id: phase, role } = desk.phase;
    shift.hear({
      type: 'session',
      phase,
      role,
      agent: agent.name,
      model: agent.model,
      cwd,
      transcript: shift.transcript.file,
    });
    return shift;
  }

  holds(run: Run): boolean {
    return !this.isOver && this.desk.holds(run);
  }

  /** Whether the next prompt would be a reminder: it has had one, and no person has answered it since. */
  needsReminder({ state }: Run): boolean {
    return this.promptedAt !== undefined && state.movedAt <= this.promptedAt;
  }

  /** Prompts the agent, and resolves once it has ended its turn or was cut short. Rejects with what went wrong. */
  async work(run: Run, signal: AbortSignal): Promise<void> {
    const prompt = await this.promptFor(run);
    this.promptedAt = run.state.seq;
    await this.desk.begin();
    this.hear({ type: 'prompt', ...prompt });

    const stop = (): void => this.turn?.halt();
    const halted = new Promise<{ error?: unknown }>((resolve) => {
      this.turn = {
        halt: (error) => {
          this.desk.refuseAll();
          resolve({ error });
        },
      };
    });
    const timer = setInterval(() => void this.patrol(), POLL_MS);
    signal.addEventListener('abort', stop);
    if (signal.aborted) stop();
    const spoken = this.session.prompt(prompt.text).then(
      () => undefined,
      (error: unknown) => ({ error }),
    );
    const cut = await Promise.race([halted, spoken]);
    clearInterval(timer);
    signal.removeEventListener('abort', stop);
    this.turn = undefined;

    // Whatever it started must have ended before the audit.
    if (cut) await this.dismiss();
    await this.desk.end();
    if (cut?.error) throw cut.error;
  }

  settle(): Promise<void> {
    return this.desk.settle();
  }

  aside<T>(work: () => Promise<T>): Promise<T> {
    return this.desk.aside(work);
  }

  async close(): Promise<void> {
    await this.dismiss();
    await this.desk.close();
  }

  private dismiss(): Promise<void> {
    this.isOver = true;
    this.desk.refuseAll();
    return this.session.close();
  }

  private async promptFor(run: Run): Promise<{ kind: 'opening' | 'answer' | 'reminder'; text: string }> {
    const { driver } = this.options;
    const { folder } = driver.journal;
    const since = this.promptedAt;
    if (since === undefined) {
      const document = await taskDocument(run, driver.gather(run), folder, this.desk.copy !== undefined);
      return { kind: 'opening', text: openingPrompt(document, await projectInstructions(await driver.guard())) };
    }
    const isReminder = this.needsReminder(run);
    this.reminders = isReminder ? this.reminders + 1 : 0;
    if (isReminder) return { kind: 'reminder', text: REMINDER };
    const news = (await driver.journal.since(since)).filter(({ actor }) => actor !== undefined && actor !== 'agent');
    return { kind: 'answer', text: resumingPrompt(toldToAgent(run, news)) };
  }

  private hear(event: ShiftEvent | DeskEvent): void {
    if (event.type === 'fault') {
      this.turn?.halt(event.error);
      return;
    }
    try {
      const masked = this.mask(event);
      if (event.type !== 'verdict') this.transcript.add(masked);
      if (event.type === 'usage') this.options.meter.record(this, event.usage);
      this.options.tell(event.type === 'verdict' ? event : masked);
    } catch (error) {
      this.turn?.halt(explained(error));
    }
    if (event.type === 'verdict' || event.type === 'usage') this.weigh(event.type === 'verdict');
    if (event.type === 'result' && this.desk.copy)
      this.desk.settle().catch((error) => this.turn?.halt(explained(error)));
  }

  /** Other processes move the run too, and time runs out without an event. */
  private async patrol(): Promise<void> {
    try {
      const run = await this.options.driver.journal.read();
      if (!this.desk.isCommanding && !this.turn?.grace && !this.desk.holds(run)) this.turn?.halt();
      else this.weigh(false);
    } catch (error) {
      this.turn?.halt(explained(error));
    }
  }

  /** Cuts the turn short at a limit, or when the closing words go on too long. */
  private weigh(isOwnDoing: boolean): void {
    const { turn } = this;
    const { meter, driver } = this.options;
    if (!turn) return;
    const { latest } = driver.journal;
    const { turns } = meter.usage;
    if (this.desk.holds(latest) && latest.state.status === 'working') turn.grace = undefined;
    else if (isOwnDoing) turn.grace ??= { turns: turns + GRACE.turns, until: Date.now() + GRACE.ms };
    const isOverdue = turn.grace && (turns > turn.grace.turns || Date.now() > turn.grace.until);
    if (isOverdue || (!isOwnDoing && meter.reached())) turn.halt();
  }
}
