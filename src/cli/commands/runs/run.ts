import { setTimeout as sleep } from 'node:timers/promises';
import { type StopReason, Supervisor } from '../../../agents/supervisor/supervisor.js';
import { RunthroughError } from '../../../base/errors.js';
import { formatUsage } from '../../../base/usage.js';
import { NEEDS_WSL } from '../../../sandbox/bubblewrap/availability.js';
import { workflowTree } from '../../../workflow/children.js';
import { EXIT, type Invocation } from '../../invocation.js';
import { styled } from '../../output.js';
import { TicketFollower } from '../../shared/follow-ticket.js';
import { openRun } from '../../shared/open-run.js';
import { openPage } from '../../shared/review-page.js';
import { abortOnSignal, hasTerminal, supervisorOptions, terminalReviewer } from '../../shared/supervision.js';
import { ActivityPrinter } from '../../views/activity.js';
import { nextStepLines } from '../../views/status.js';

const PAGE_GRACE_MS = 2000;
const EXITS: Partial<Record<StopReason['reason'], number>> = { complete: EXIT.done, waiting: EXIT.waiting };

/** Supervises an agent until the run ends, waits for a person or reaches a limit. */
export async function run({ args, options, out }: Invocation<'run'>): Promise<number> {
  if (process.platform === 'win32') throw new RunthroughError('usage', NEEDS_WSL);
  const { runtime, id } = await openRun(args[0]);
  const roles = workflowTree((await runtime.handle(id).view()).run.workflow).flatMap(({ phases }) =>
    phases.map(({ role }) => role),
  );
  const signal = abortOnSignal();
  const page = options.page ? await openPage(runtime, options, out, id) : undefined;
  const reviewer =
    hasTerminal(out) && !page ? terminalReviewer(runtime, await runtime.personAtTerminal(), out) : undefined;
  const ticket = new TicketFollower(runtime, id, options.poll ?? 15, signal, {
    print: (lines) => out.print(lines),
    warn: (text) => out.warn([[styled('yellow', 'GitHub: '), text]]),
  });
  const activity = new ActivityPrinter(out, id);
  const supervisor = new Supervisor(runtime, id, {
    ...supervisorOptions(runtime.root, options, roles),
    reviewer: reviewer && activity.holdDuring(reviewer),
    wait: options.wait || page !== undefined,
    signal: AbortSignal.any([signal, ticket.failed]),
    emit: (event) => activity.show(event, runtime),
  });
  let outcome: Awaited<ReturnType<Supervisor['supervise']>>;
  do {
    outcome = await ticket.during(() => supervisor.supervise());
    await activity.flush();
  } while (await ticket.untilSettled(outcome.reason === 'complete', options.wait === true));
  const { usage, ...own } = outcome;
  const { permanentError: message } = ticket;
  const stop: StopReason =
    message && ticket.failed.aborted
      ? { reason: 'failed', message }
      : signal.aborted && own.reason === 'complete' && options.wait
        ? { reason: 'interrupted' }
        : own;
  // An open page needs a moment to fetch the run's final state.
  if (page) await sleep(PAGE_GRACE_MS).then(page.close);

  const summary = await runtime.status(id);
  out.data({ ...summary, stopped: stop, usage, total_usage: summary.usage });
  if (usage.turns > 0) out.print(['', styled('dim', `In all: ${formatUsage(usage)}`)]);
  if ('message' in stop) out.warn([[styled('red', 'Stopped: '), stop.message]]);
  if (stop.reason === 'interrupted') out.warn([styled('yellow', 'Interrupted. Nothing is lost.')]);
  out.print(nextStepLines(summary, runtime));
  return stop.reason === 'interrupted' ? Number(signal.reason) : (EXITS[stop.reason] ?? EXIT.failed);
}
