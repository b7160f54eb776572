import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AgentAdapter, NativeCall } from '../../agents/adapter.js';
import { adapterNamed } from '../../agents/registry.js';
import { Supervisor, type SupervisorEvent } from '../../agents/supervisor/supervisor.js';
import { AgentFailure } from '../../agents/types.js';
import { messageOf } from '../../base/errors.js';
import { addUsage, NO_USAGE, type Usage } from '../../base/usage.js';
import type { Run } from '../../engine/commands.js';
import { hasAgent } from '../../engine/rules/children.js';
import { ScriptedModel } from '../../scripted-model/scripted-model.js';
import type { ScenarioEnvironment } from '../run/environment.js';
import { addressIn, perform, type StepAction, type StepOutcome } from '../run/perform-step.js';
import { RUN } from '../scenario.js';
import { type IsolatedAgent, isolatedAgent } from './isolated-agent.js';
import { callsFor } from './native-calls.js';

const TIMEOUT_SECONDS = 120;
const MAX_QUOTED = 1000;

/** Performs the agent's steps through a real program and supervisor: each becomes the model's next tool call. */
export class AgentStepExecutor {
  /** The run whose agent is at work. There is one scripted model, so children take turns. */
  private id = RUN;
  private supervisor: Supervisor;
  /** The agent's current turn. Between steps, the scripted model holds back its reply to the program. */
  private turn?: { done: Promise<unknown>; stop: AbortController };
  private verdict?: StepOutcome;
  private hasFailed = false;
  private readonly reports = new Map<string, (failed: boolean) => void>();
  /** The usage of the supervisors that a restart has replaced. */
  private usedBefore = NO_USAGE;

  private constructor(
    private readonly environment: ScenarioEnvironment,
    private readonly program: AgentAdapter,
    private readonly model: ScriptedModel,
    private readonly agent: IsolatedAgent,
  ) {
    this.supervisor = this.newSupervisor();
  }

  static async start(environment: ScenarioEnvironment, name: string, path?: string): Promise<AgentStepExecutor> {
    const program = adapterNamed(name);
    const model = await ScriptedModel.start([], { patient: true });
    try {
      return new AgentStepExecutor(environment, program, model, await isolatedAgent(program, { path, url: model.url }));
    } catch (error) {
      await model.close();
      throw error;
    }
  }

  get usage(): Usage {
    return addUsage(this.usedBefore, this.supervisor.meter.usage);
  }

  async perform(step: StepAction): Promise<StepOutcome> {
    const { runtime } = this.environment;
    const id = await this.environment.runAt(addressIn(step));
    const run = await runtime.handle(id).open();
    const calls =
      run.state.status === 'working' && hasAgent(run) ? await callsFor(this.program, this.environment, step) : [];
    if (calls.length > 0 && id !== this.id) {
      await this.stop();
      this.id = id;
      this.replaceSupervisor();
    }
    const outcome = await (calls.length > 0 ? this.throughModel(run, step, calls) : this.directly(step));
    return { ...outcome, entries: await runtime.log(id, run.state.seq) };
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
      await this.duringTurn(asked);
    }
    let received = '';
    for (const call of calls) received = await this.callTool(call);
    const { verdict } = this;
    await this.supervisor.session?.host.sync();

    if (!verdict) {
      // The program rejected the call itself, as it does for invalid arguments. The engine must refuse it too.
      const own = await this.directly(step);
      if (own.outcome === 'refused') return own;
      throw this.failure(`refused a step that the engine allows: ${received.slice(0, MAX_QUOTED)}`);
    }
    const answer = verdict.text ?? verdict.reasons.join('\n');
    if (!received.includes(answer.trim()) || (verdict.outcome === 'accepted' && this.hasFailed)) {
      throw this.failure(`did not pass on the engine's answer. Its model got: ${received.slice(0, MAX_QUOTED)}`);
    }
    if (!(await this.isStillAgentsTurn())) await this.endTurn();
    return verdict;
  }

  /** Makes the model call a tool, and resolves to the result that the model receives. */
  private async callTool({ args, ...name }: NativeCall): Promise<string> {
    this.verdict = undefined;
    const id = `call_${this.model.add({ call: { ...name, args: JSON.stringify(args) } })}_1`;
    const reported = new Promise<boolean>((resolve) => this.reports.set(id, resolve));
    const { text } = await this.duringTurn(this.model.answerTo(id));
    // Not every API tells the model that a call failed, but the program reports each call that reached the tool host.
    this.hasFailed = this.verdict !== undefined && (await this.duringTurn(reported));
    return text;
  }

  private async directly(step: StepAction): Promise<StepOutcome> {
    if (step.kind === 'restart') await this.stop();
    const work = (): Promise<StepOutcome> => perform(this.environment, step);
    const { session } = this.supervisor;
    const outcome = await (this.turn && session ? session.host.withoutAudit(work) : work());
    if (step.kind === 'restart') this.replaceSupervisor();
    if (this.turn && !(await this.isStillAgentsTurn())) await this.stop();
    return outcome;
  }

  private async isStillAgentsTurn(): Promise<boolean> {
    const run = await this.read();
    return run.state.status === 'working' && (this.supervisor.session?.isCurrent(run) ?? false);
  }

  private async endTurn(): Promise<void> {
    const { turn } = this;
    this.model.add({ say: 'That is all from me.' });
    this.turn = undefined;
    await this.withTimeout(turn?.done ?? Promise.resolve());
  }

  private async stop(): Promise<void> {
    const { turn } = this;
    this.turn = undefined;
    turn?.stop.abort();
    await turn?.done.catch(() => {});
    await this.supervisor.close();
  }

  private duringTurn<T>(awaited: Promise<T>): Promise<T> {
    const early = Promise.resolve(this.turn?.done).then(() => {
      throw this.failure('ended its turn in the middle of the script.');
    });
    return this.withTimeout(Promise.race([awaited, early]));
  }

  private async withTimeout<T>(awaited: Promise<T>): Promise<T> {
    const over = new AbortController();
    const { broken } = this.model;
    const giveUp = async (): Promise<never> => {
      const late = sleep(TIMEOUT_SECONDS * 1000, undefined, over);
      if (!broken.aborted) await Promise.race([late, once(broken, 'abort', over)]);
      late.catch(() => {});
      const why = broken.aborted ? messageOf(broken.reason) : `It did nothing for ${TIMEOUT_SECONDS} s.`;
      throw this.failure(`diverged from the script. ${why}`);
    };
    return Promise.race([awaited, giveUp()]).finally(() => over.abort());
  }

  private failure(what: string): AgentFailure {
    return new AgentFailure('program', `${this.program.title} ${what}`);
  }

  private read(): Promise<Run> {
    return this.environment.runtime.handle(this.id).open();
  }

  private replaceSupervisor(): void {
    [this.usedBefore, this.supervisor] = [this.usage, this.newSupervisor()];
  }

  private newSupervisor(): Supervisor {
    const emit = (event: SupervisorEvent): void => {
      if (event.type === 'verdict') this.verdict = event.result;
      if (event.type === 'result') this.reports.get(event.id)?.(event.failed);
    };
    const limits = { turns: Number.POSITIVE_INFINITY };
    return new Supervisor(this.environment.runtime, this.id, { resolveAgent: async () => this.agent, limits, emit });
  }
}
