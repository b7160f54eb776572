import { constants } from 'node:os';
import { agentResolver } from '../../agents/resolve-agent.js';
import type { ReviewHandler, SupervisorOptions } from '../../agents/supervisor/supervisor.js';
import { SIGNALS } from '../../base/process/run.js';
import type { Person } from '../../engine/commands.js';
import { reviewLoop } from '../../review/prompt/review-loop.js';
import type { Runtime } from '../../runtime/runtime.js';
import { projectAgentSettings } from '../../workflow/load/project-file.js';
import type { OptionsOf } from '../invocation.js';
import { type Output, styled } from '../output.js';
import { waitingView } from '../views/waiting.js';

/** The supervisor's options from the project's settings, overridden by the command's options. */
export function supervisorOptions(
  root: string,
  options: OptionsOf<'run' | 'test' | 'work'>,
  roles?: string[],
): Pick<SupervisorOptions, 'resolveAgent' | 'limits' | 'allowedEnv'> {
  const settings = projectAgentSettings(root, roles);
  const { turns, seconds, tokens, cost } = settings.limits;
  const { maxTurns = turns, maxSeconds = seconds, maxTokens = tokens, maxCost = cost } = options;
  const overrides = { agent: options.agent, model: options.model, path: options.agentPath };
  return {
    resolveAgent: agentResolver(root, settings, overrides, process.env),
    limits: { ...settings.limits, turns: maxTurns, seconds: maxSeconds, tokens: maxTokens, cost: maxCost },
    allowedEnv: settings.agent_env,
  };
}

/** A signal that the first process signal aborts, with the exit code as its reason. A second one exits at once. */
export function abortOnSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of SIGNALS) {
    const code = 128 + constants.signals[name];
    process.on(name, () => (controller.signal.aborted ? process.exit(code) : controller.abort(code)));
  }
  return controller.signal;
}

/** Whether the user can be prompted. */
export function hasTerminal(out: Output): boolean {
  return Boolean(process.stdin.isTTY && process.stdout.isTTY) && !out.json;
}

/** Shows what a run waits for, and prompts for the answer at the terminal. */
export function terminalReviewer(runtime: Runtime, by: Person, out: Output): ReviewHandler {
  return reviewLoop(runtime, by, {
    show: (run, evidence) => out.print(waitingView(run, evidence, runtime.root)),
    ask: async (run, overtaken) =>
      (await import('../../review/prompt/terminal.js')).askAtTerminal(run, process.stdout, overtaken),
    showError: (reason) => out.warn([[styled('red', 'Refused: '), reason]]),
  });
}
