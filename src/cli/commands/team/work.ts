import type { SupervisorEvent } from '../../../agents/supervisor/supervisor.js';
import { messageOf, RunthroughError } from '../../../base/errors.js';
import { plural } from '../../../base/text/plural.js';
import { firstLine } from '../../../base/text/printable.js';
import { notFromAgent } from '../../../runtime/guard/process-origin.js';
import type { Runtime } from '../../../runtime/runtime.js';
import { NEEDS_WSL } from '../../../sandbox/bubblewrap/availability.js';
import { IssueIntake, originRepository } from '../../../workers/intake.js';
import { repeat } from '../../../workers/repeat.js';
import { QueueWorker, type WorkerOptions } from '../../../workers/worker.js';
import { projectReviewers } from '../../../workflow/load/project-file.js';
import type { Invocation, OptionsOf } from '../../invocation.js';
import { styled } from '../../output.js';
import { lookAfterRuns } from '../../shared/look-after-runs.js';
import { freshRuntime, projectRuntime } from '../../shared/open-run.js';
import { ServiceLog } from '../../shared/service-log.js';
import { abortOnSignal, supervisorOptions } from '../../shared/supervision.js';
import { loadWorkflowArgument } from '../../shared/workflow-argument.js';

const LEASE_SECONDS = { least: 3, most: 3600 };

const usage = (message: string): RunthroughError => new RunthroughError('usage', message);

/** Works on queued runs until a signal arrives. It then saves their work, and hands them back. */
export async function work({ options, out }: Invocation<'work'>): Promise<void> {
  if (process.platform === 'win32') throw usage(NEEDS_WSL);
  const { concurrency = 2, untilIdle = false, poll = 15, lease } = options;
  if (lease !== undefined && (lease < LEASE_SECONDS.least || lease > LEASE_SECONDS.most))
    throw usage(`Give --lease a number of seconds from ${LEASE_SECONDS.least} to ${LEASE_SECONDS.most}.`);
  const [runtime, log] = [projectRuntime(), new ServiceLog(out)];
  const origin = runtime.agentOrigin();
  if (origin) throw usage(notFromAgent(origin));
  const { shared } = runtime;
  const login = await shared?.login();
  const supervision = (): ReturnType<WorkerOptions['supervision']> => withDailyLimits(runtime, options);
  await checkAgent(supervision());
  const intake = await intakeOf(runtime, options, log);
  if (shared) {
    shared.leaseSeconds = lease ?? shared.leaseSeconds;
    // An agent need not be stopped for an outage that is over well before its lease is.
    shared.database.patienceMs = shared.leaseSeconds * 500;
  }
  // Each agent listens for this process's signals.
  process.setMaxListeners(0);
  const ended = new AbortController();
  const signal = AbortSignal.any([abortOnSignal(), ended.signal]);
  if (untilIdle) await intake?.poll(signal);
  const background = Promise.all([
    lookAfterRuns(runtime, { signal, log, pollSeconds: login?.kind === 'worker' ? undefined : poll }),
    intake &&
      !untilIdle &&
      repeat(
        poll,
        signal,
        (error) => log.warn(messageOf(error)),
        () => intake.poll(signal),
      ),
  ]);
  const where = shared ? `in the store at ${shared.database.location}, as ${login?.name}` : "in this project's files";
  await new QueueWorker({
    ...{ concurrency, untilIdle, signal, supervision, warn: log.warn },
    newRuntime: () => freshRuntime(runtime),
    onReady: () => out.print([`Working on ${plural(concurrency, 'queued run')} at a time, ${where}.`]),
    emit: (run, event) => show(log, run, event),
  })
    .run()
    .finally(() => ended.abort());
  await background;
  out.data({ stopped: signal.reason === ended.signal.reason ? 'idle' : 'signal' });
  out.print([
    signal.reason === ended.signal.reason ? 'No queued run has work.' : 'Stopped. Its runs are back in the queue.',
  ]);
}

function withDailyLimits({ root }: Runtime, options: OptionsOf<'work'>): ReturnType<WorkerOptions['supervision']> {
  const { limits, ...rest } = supervisorOptions(root, options);
  const { dailyTokens = limits?.daily_tokens, dailyCost = limits?.daily_cost } = options;
  return { ...rest, limits: { ...limits, daily_tokens: dailyTokens, daily_cost: dailyCost } };
}

/** A worker that cannot run its agent, or keep to its limits, would stop every run that it took. */
async function checkAgent({ resolveAgent, limits }: ReturnType<WorkerOptions['supervision']>): Promise<void> {
  const { name, reports } = await resolveAgent('agent');
  for (const kind of ['cost', 'tokens'] as const)
    if ((limits?.[kind] ?? limits?.[`daily_${kind}`]) !== undefined && !reports.includes(kind))
      throw usage(
        `${name} does not report its ${kind} as it works. Limit its ${reports[0] ?? 'turns or seconds'} instead.`,
      );
}

async function intakeOf(
  runtime: Runtime,
  options: OptionsOf<'work'>,
  log: ServiceLog,
): Promise<IssueIntake | undefined> {
  const { issues: label, repository, workflow, tier } = options;
  if (label === undefined) {
    if ((repository ?? workflow ?? tier) !== undefined)
      throw usage('--repository, --workflow and --tier go with --issues LABEL.');
    return undefined;
  }
  if (label.trim() === '' || label.includes(',')) throw usage('Give --issues one label, with no comma in it.');
  if (repository !== undefined && !/^\w[\w-]*\/(?!\.\.?$)[\w.-]+$/.test(repository))
    throw usage('Give --repository as owner/name.');
  if (projectReviewers(runtime.root).length === 0)
    throw usage('Only a reviewer\'s label counts. List GitHub logins under "reviewers" in runthrough.yaml.');
  const quiet = { warn: () => {} };
  const loadWorkflow = async () => (await loadWorkflowArgument(workflow ?? 'delivery', quiet)).workflow;
  await loadWorkflow();
  return new IssueIntake(() => freshRuntime(runtime), {
    ...{ label, tier, loadWorkflow, warn: log.warn, repository: repository ?? (await originRepository(runtime)) },
    onQueued: (run, labeller) => log.print(run, [`Queued, since ${labeller} labelled its issue`]),
  });
}

function show(log: ServiceLog, run: string, event: SupervisorEvent): void {
  if (event.type === 'entry') log.entries(run, [event.entry]);
  if (event.type === 'session') log.print(run, [styled('cyan', `${event.agent} works on ${event.phase}`)]);
  if (event.type === 'sleeping')
    log.print(
      run,
      event.message.split('\n').map((line) => styled('yellow', firstLine(line, 300))),
    );
  if (event.type === 'hook_failed') log.warn(`${run}: ${firstLine(event.text, 300)}`);
}
