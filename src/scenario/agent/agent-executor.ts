import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AgentAdapter, NativeCall } from '../../agents/adapter.js';
import { adapterNamed } from '../../agents/registry.js';
import { Supervisor, type SupervisorEvent } from '../../agents/supervisor/supervisor.js';
import { AgentFailure, addUsage, NO_USAGE, type Usage } from '../../agents/types.js';
import { messageOf } from '../../base/errors.js';
import type { Run } from '../../engine/commands.js';
import { ScriptedModel } from '../../scripted-model/scripted-model.js';
import { NO_AGENT, phaseOf } from '../../workflow/workflow.js';
import type { ScenarioEnvironment } from '../run/environment.js';
import { perform, type StepAction, type StepOutcome } from '../run/perform-step.js';
import { RUN } from '../scenario.js';
import { isolatedAgent } from './isolated-agent.js';
import { callsFor } from './native-calls.js';

const PATIENCE_SECONDS = 120;
const QUOTED = 1000;

/** Plays a scenario's agent through a real program under the real supervisor: each step is its model's next tool call. */
export class AgentStepExecutor {
  private supervisor: Supervisor;
  /** The agent's turn. Between steps, its request waits at the model. */
  private turn?: { done: Promise<unknown>; stop: AbortController };
  private verdict?: StepOutcome;
  private hasFailed = false;
  private readonly reports = new Map<string, (failed: boolean) => void>();
  /** By the supervisors before a restart. */
  private usedBefore = NO_USAGE;

  private constructor(
    private readonly stage: ScenarioEnvironment,
    private readonly program: AgentAdapter,
    private readonly model: ScriptedModel,
    private readonly agent: Awaited<ReturnType<typeof isolatedAgent>>,
  ) {
    this.supervisor = this.newSupervisor();
  }

  static async start(stage: ScenarioEnvironment, name: string, path?: string): Promise<AgentStepExecutor> {
    const program = adapterNamed(name);
    const model = await ScriptedModel.start([], { patient: true });
    try {
      return new AgentStepExecutor(stage, program, model, await isolatedAgent(program, { path, url: model.url }));
    } catch (error) {
      await model.close();
      throw error;
    }
  }

  get usage(): Usage {
    return addUsage(this.usedBefore, this.supervisor.meter.usage);
  }

  async perform(step: StepAction): Promise<StepOutcome> {
    const run = await this.read();
    const isOnDuty = run.state.status === 'working' && phaseOf(run.workflow, run.state.phase).role !== NO_AGENT;
    const calls = isOnDuty ? await callsFor(this.program, this.stage, step) : [];
    const outcome = await (calls.length > 0 ? this.throughModel(run, step, calls) : this.directly(step));
    return { ...outcome, entries: await this.stage.runtime.log(RUN, run.state.seq) };
  }

  async close(): Promise<void> {
    await this.stop();
    await this.model.close();
    this.agent.remove();
  }

  private async throughModel(run: Run, step: StepAction, calls: NativeCall[]): Promise<StepOutcome> {
    if (!this.turn) {
      const stop = new AbortController();
      const asked = this.model.nextRequest();
      this.turn = { stop, done: this.supervisor.runTurn(run, stop.signal) };
      await this.whileItWorks(asked);
    }
    let told = '';
    for (const call of calls) told = await this.make(call);
    const { verdict } = this;
    await this.supervisor.session?.host.sync();

    if (!verdict) {
      // The program turned the call down by itself, as for arguments that do not fit. The engine must agree.
      const own = await this.directly(step);
      if (own.outcome === 'refused') return own;
      throw new AgentFailure(
        'program',
        `${this.program.title} refused a step that the engine allows: ${told.slice(0, QUOTED)}`,
      );
    }
    const said = verdict.text ?? verdict.reasons.join('\n');
    if (!told.includes(said.trim()) || (verdict.outcome === 'accepted' && this.hasFailed)) {
      throw new AgentFailure(
        'program',
        `${this.program.title} did not pass on the engine's answer. Its model got: ${told.slice(0, QUOTED)}`,
      );
    }
    if (!(await this.isStillOnDuty())) await this.endTurn();
    return verdict;
  }

  /** Resolves to what the model is told of the call. */
  private async make({ args, ...name }: NativeCall): Promise<string> {
    this.verdict = undefined;
    const id = `call_${this.model.add({ call: { ...name, args: JSON.stringify(args) } })}_1`;
    const reported = new Promise<boolean>((resolve) => this.reports.set(id, resolve));
    const { text } = await this.whileItWorks(this.model.answerTo(id));
    // Not every format tells the model that a call failed, but the program reports each one that got as far as the desk.
    this.hasFailed = this.verdict !== undefined && (await this.whileItWorks(reported));
    return text;
  }

  private async directly(step: StepAction): Promise<StepOutcome> {
    if (step.kind === 'restart') await this.stop();
    const work = (): Promise<StepOutcome> => perform(this.stage, step);
    const { session: shift } = this.supervisor;
    const outcome = await (this.turn && shift ? shift.host.withoutAudit(work) : work());
    if (step.kind === 'restart') [this.usedBefore, this.supervisor] = [this.usage, this.newSupervisor()];
    if (this.turn && !(await this.isStillOnDuty())) await this.stop();
    return outcome;
  }

  private async isStillOnDuty(): Promise<boolean> {
    const run = await this.read();
    return run.state.status === 'working' && (this.supervisor.session?.isCurrent(run) ?? false);
  }

  private async endTurn(): Promise<void> {
    const { turn } = this;
    this.model.add({ say: 'That is all from me.' });
    this.turn = undefined;
    await this.inTime(turn?.done ?? Promise.resolve());
  }

  private async stop(): Promise<void> {
    const { turn } = this;
    this.turn = undefined;
    turn?.stop.abort();
    await turn?.done.catch(() => {});
    await this.supervisor.close();
  }

  private whileItWorks<T>(awaited: Promise<T>): Promise<T> {
    const early = Promise.resolve(this.turn?.done).then(() => {
      throw new AgentFailure('program', `${this.program.title} ended its turn in the middle of the script.`);
    });
    return this.inTime(Promise.race([awaited, early]));
  }

  private async inTime<T>(awaited: Promise<T>): Promise<T> {
    const over = new AbortController();
    const { broken } = this.model;
    const giveUp = async (): Promise<never> => {
      const late = sleep(PATIENCE_SECONDS * 1000, undefined, over);
      if (!broken.aborted) await Promise.race([late, once(broken, 'abort', over)]);
      late.catch(() => {});
      const why = broken.aborted ? messageOf(broken.reason) : `It did nothing for ${PATIENCE_SECONDS} s.`;
      throw new AgentFailure('program', `${this.program.title} left the script. ${why}`);
    };
    return Promise.race([awaited, giveUp()]).finally(() => over.abort());
  }

  private read(): Promise<Run> {
    return this.stage.runtime.handle(RUN).open();
  }

  private newSupervisor(): Supervisor {
    const tell = (event: SupervisorEvent): void => {
      if (event.type === 'verdict') this.verdict = event.result;
      if (event.type === 'result') this.reports.get(event.id)?.(event.failed);
    };
    const limits = { turns: Number.POSITIVE_INFINITY };
    return new Supervisor(this.stage.runtime, RUN, { resolveAgent: async () => this.agent, limits, emit: tell });
  }
}
