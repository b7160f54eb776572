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

/** The project's programs and limits, with the flags laid over them. */
export function supervision(
  root: string,
  options: OptionsOf<'run' | 'test'>,
  roles?: string[],
): Pick<SupervisorOptions, 'resolveAgent' | 'limits' | 'allowedEnv'> {
  const settings = projectAgentSettings(root, roles);
  const { turns, seconds, tokens, cost, reminders } = settings.limits;
  const { maxTurns = turns, maxSeconds = seconds, maxTokens = tokens, maxCost = cost } = options;
  return {
    resolveAgent: agentResolver(
      root,
      settings,
      { agent: options.agent, model: options.model, path: options.agentPath },
      process.env,
    ),
    limits: { turns: maxTurns, seconds: maxSeconds, tokens: maxTokens, cost: maxCost, reminders },
    allowedEnv: settings.agent_env,
  };
}

/** Aborted, with the exit code as its reason, by the first signal. A second one ends the process at once. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const name of SIGNALS) {
    const code = 128 + constants.signals[name];
    process.on(name, () => (controller.signal.aborted ? process.exit(code) : controller.abort(code)));
  }
  return controller.signal;
}

export function hasTerminal(out: Output): boolean {
  return Boolean(process.stdin.isTTY && process.stdout.isTTY) && !out.json;
}

export function terminalReviewer(runtime: Runtime, id: string, by: Person, out: Output): ReviewHandler {
  return reviewLoop(runtime, id, by, {
    show: (run, evidence) => out.say(waitingView(run, evidence, runtime.root)),
    ask: async (run, overtaken) =>
      (await import('../../review/prompt/terminal.js')).askAtTerminal(run, process.stdout, overtaken),
    complain: (reason) => out.warn([[styled('red', 'Refused: '), reason]]),
  });
}
