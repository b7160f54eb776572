import type { PiApi, PiContext } from '../agents/pi/api.js';
import { InProcessPi } from '../agents/pi/in-process.js';
import { Supervisor, type SupervisorEvent } from '../agents/supervisor/supervisor.js';
import { messageOf, RunthroughError, toUserError } from '../base/errors.js';
import { projectRoot } from '../base/fs/paths.js';
import { printable } from '../base/text/printable.js';
import { waitsForAnswer } from '../engine/widget.js';
import { ticketTracker } from '../github/index.js';
import { type PiDialogs, piReviewUi } from '../review/prompt/pi-dialogs.js';
import { reviewLoop } from '../review/prompt/review-loop.js';
import { chooseRun } from '../runtime/choose-run.js';
import { loadWorkflow } from '../runtime/load-workflow.js';
import { Runtime } from '../runtime/runtime.js';
import { describeEntry } from '../runtime/views/describe-entry.js';
import { projectAgentSettings } from '../workflow/load/project-file.js';

type Context = PiContext & { ui: PiDialogs };

/** Adds commands to a user's own Pi, interactive or over RPC, that start, resume and stop a run. */
export default function runthrough(pi: PiApi<Context>): void {
  const inProcessPi = new InProcessPi(pi);
  let running: { stop: AbortController; done: Promise<void> } | undefined;

  const command = (
    name: string,
    description: string,
    find: (runtime: Runtime, args: string, cwd: string) => Promise<string>,
  ): void =>
    pi.registerCommand(name, {
      description,
      async handler(args, context) {
        if (running) return context.ui.notify('A run is under way here. Stop it with /runthrough-stop.', 'warning');
        const stop = new AbortController();
        const work = async (): Promise<void> => {
          // Pi marks its own process as an agent's, but the answers in its dialogs come from the user.
          const env = { ...process.env, PI_CODING_AGENT: undefined, AI_AGENT: undefined };
          const runtime = new Runtime({ root: projectRoot(context.cwd), env, ticketTracker });
          await supervise(runtime, await find(runtime, args.trim(), context.cwd), inProcessPi, context, stop.signal);
        };
        const done = work()
          .catch((error) => {
            const message = messageOf(toUserError(error)).replace('"runthrough start"', '/runthrough-start');
            context.ui.notify(printable(message), 'error');
          })
          .finally(() => {
            running = undefined;
          });
        running = { stop, done };
        // With no screen, Pi would exit as soon as the command returns.
        if (!context.hasUI) await done;
      },
    });
  const stop = async (): Promise<void> => {
    running?.stop.abort();
    await running?.done;
  };

  command('runthrough-start', 'Start a run: WORKFLOW TASK', start);
  command('runthrough-resume', 'Go on with a run: [RUN]', async (runtime, id, cwd) => id || chooseRun(runtime, cwd));
  pi.registerCommand('runthrough-stop', { description: 'Stop working on the run; it stays open', handler: stop });
  pi.on('session_shutdown', stop);
  pi.on('input', ({ source }) => void (source !== 'extension' && !running && inProcessPi.release()));
}

async function start(runtime: Runtime, args: string): Promise<string> {
  const [, name, task] = /^(\S+)\s+(.+)$/s.exec(args) ?? [];
  if (name === undefined || task === undefined) {
    throw new RunthroughError('usage', 'Give a workflow and a task: /runthrough-start delivery Add a --quiet flag');
  }
  const { workflow } = await loadWorkflow(name, { root: runtime.root });
  const { id, outcome, reasons } = await runtime.start(workflow, { task, by: await runtime.personAtTerminal() });
  if (outcome === 'refused') throw new RunthroughError('usage', reasons.join('\n'));
  return id;
}

async function supervise(
  runtime: Runtime,
  id: string,
  inProcessPi: InProcessPi,
  context: Context,
  signal: AbortSignal,
): Promise<void> {
  const { ui, hasUI } = context;
  const { limits, agent_env: allowedEnv } = projectAgentSettings(runtime.root);
  const isRpc = process.argv.some((arg, index) => arg === '--mode' && process.argv[index + 1] === 'rpc');
  const reviewUi = piReviewUi(ui, isRpc);
  const reviewer = hasUI ? reviewLoop(runtime, await runtime.personAtTerminal(), reviewUi) : undefined;
  const emit = (event: SupervisorEvent): void => {
    if (event.type === 'sleeping') ui.notify(printable(event.message), 'warning');
    if (event.type !== 'entry') return;
    const { entry, child } = event;
    if (entry.event !== 'widget.presented') {
      const { line, details } = describeEntry(entry);
      ui.notify(printable([child ? `${child}: ${line}` : line, ...details].join('\n')), 'info');
    } else if (!waitsForAnswer(entry.widget)) {
      const text = runtime.artifact(child ?? id, entry.widget.artifact ?? '').catch(() => undefined);
      void text.then((content) => reviewUi.display(entry.widget, content));
    }
  };
  const resolveAgent = async () => inProcessPi.agent(context);
  const stop = await new Supervisor(runtime, id, {
    resolveAgent,
    reviewer,
    waitsForReset: hasUI,
    // This Pi has one session, so children take turns in it.
    limits: { ...limits, children: 1 },
    allowedEnv,
    signal,
    emit,
  }).supervise();
  const { status, phase } = await runtime.status(id);
  const why = 'message' in stop ? `${stop.message} ` : '';
  const next =
    status === 'complete' || status === 'cancelled' ? '.' : `, at ${phase}. Go on with /runthrough-resume ${id}`;
  ui.notify(printable(`${why}${id} is ${status}${next}`), why ? 'warning' : 'info');
}
