import type { AgentResolver } from '../../agents/resolve-agent.js';
import { type ReviewHandler, Supervisor, type SupervisorEvent } from '../../agents/supervisor/supervisor.js';
import type { UsageLimits } from '../../agents/supervisor/usage-meter.js';
import type { Usage } from '../../base/usage.js';
import type { ReviewerCommand } from '../../engine/commands.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { RunSummary } from '../../runtime/views/summary.js';
import type { ScenarioEnvironment } from '../run/environment.js';
import { mismatches } from '../run/expectations.js';
import type { Failure, StepRunner } from '../run/step-runner.js';
import { RUN, type ScenarioStep } from '../scenario.js';

const OWN_JUDGEMENT = 'No reviewer is available. Use your best judgement, and write down what you assumed.';

/** The agent, reviewer and limits of a live run. */
export interface LiveOptions {
  resolveAgent: AgentResolver;
  /** Default: one that approves, and takes the recommended options. */
  reviewer?(runtime: Runtime): ReviewHandler;
  limits?: UsageLimits;
  allowedEnv?: string[];
  signal?: AbortSignal;
  emit?(event: SupervisorEvent, runtime: Runtime): void;
}

/** Gives a scenario's task to a real agent. Of the scenario's steps, only the results of commands are used. */
export async function playLive(
  environment: ScenarioEnvironment,
  runner: StepRunner,
  options: LiveOptions,
): Promise<{ failure?: Failure; usage?: Usage }> {
  const { runtime } = environment;
  const { scenario } = runner;
  const last = scenario.steps.at(-1) as ScenarioStep<'expect'>;
  // When a child ends is up to the agents, so only what is expected of the top run is checked.
  const { status, phase, decisions, artifacts } = last.value.in === undefined ? last.value : {};
  const expected = { status, decisions, artifacts };
  const script = (): void => {
    for (const step of scenario.steps) if (step.kind === 'command') environment.scriptCommand(step.value);
  };

  script();
  const startFailure = await runner.begin();
  // Starting applied the scenario's first command results, so apply its last ones again.
  script();
  if (startFailure || last.value.refused) return { failure: startFailure };
  const start = (await runtime.status(RUN)).seq;
  // A scenario may end before its workflow does, and the live run then stops there too.
  const isDone = async (): Promise<boolean> =>
    status !== undefined &&
    (await runtime.status(RUN)).seq > start &&
    (await mismatches(environment, [], { ...expected, phase })).length === 0;
  const reviewer = options.reviewer?.(runtime) ?? autoReviewer(runtime, environment.reviewer);
  const emit = (event: SupervisorEvent): void => options.emit?.(event, runtime);

  environment.onCommand = (id, entries) => runner.record(entries, scenario.source, id);
  const supervisor = new Supervisor(runtime, RUN, { ...options, reviewer, isDone, emit });
  const { usage, ...stop } = await supervisor.supervise();
  const cutShort = 'message' in stop ? stop.message : stop.reason === 'interrupted' ? 'an interruption' : undefined;
  return { usage, failure: await runner.judge({ ...last, value: expected }, cutShort) };
}

function autoReviewer(runtime: Runtime, name: string): ReviewHandler {
  return async (_, id) => {
    const { outcome, entries } = await runtime.execute(id, defaultResponse(await runtime.status(id), name));
    const hasMoved = outcome === 'accepted' || entries.some(({ event }) => event.startsWith('review.'));
    return hasMoved ? 'go_on' : 'leave';
  };
}

function defaultResponse({ review, widget }: RunSummary, name: string): ReviewerCommand {
  const by = { name, atTerminal: true };
  if (review) return { kind: 'approve', by };
  if (!widget) return { kind: 'reply', by, text: OWN_JUDGEMENT };
  if (widget.widget === 'artifact-gate') return { kind: 'answer', by, answer: { confirm: true } };
  if (!widget.options) return { kind: 'answer', by, answer: { other: OWN_JUDGEMENT } };
  const recommended = widget.options.filter((option) => option.recommended);
  const picked = recommended.length > 0 || widget.allow_empty ? recommended : widget.options.slice(0, 1);
  const choose = picked.map(({ id }) => id).slice(0, widget.widget === 'select' ? 1 : undefined);
  return { kind: 'answer', by, answer: { choose } };
}
