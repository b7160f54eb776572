// Sends a notification to the webhook or the command in `runthrough.yaml`.
import { Readable } from 'node:stream';
import { messageOf } from '../../base/errors.js';
import { removeFolder, temporaryFolder } from '../../base/fs/files.js';
import { fetchFrom } from '../../base/http/proxied-fetch.js';
import { field } from '../../base/json.js';
import { runProcess } from '../../base/process/run.js';
import { withTrustedPath } from '../../base/process/which.js';
import { MASK } from '../../base/text/secrets.js';
import type { Project } from '../../checkout/project.js';
import type { Run, TrackerReport } from '../../engine/commands.js';
import { projectNotifySettings } from '../../workflow/load/project-file.js';
import { maskerOf } from '../guard/project-access.js';
import type { RunStorage } from '../run-storage.js';
import { notificationOf, type RunNotification, slackBody } from './notification.js';

const SECONDS = 10;

/** Sends a run's pending notification, and reports how that went. */
type Notify = (run: Run) => Promise<TrackerReport>;

/** Undefined if notifications have been turned off, or if they are left to the team's machines that know the webhook. */
export async function notifierOf({ project, machine, store }: RunStorage): Promise<Notify | undefined> {
  const settings = projectNotifySettings(project.home);
  const { webhook, command = [], page } = settings ?? {};
  if (!settings || (webhook && !project.env[webhook] && machine !== store)) return undefined;
  return async (run) => {
    const mask = await maskerOf(project);
    const notification = notificationOf(run, mask, page);
    const result = await (webhook
      ? post(project.env, webhook, notification)
      : runCommand(project, command, notification)
    ).then(
      () => ({ post: run.state.notification?.seq ?? 0 }),
      (error) => ({ error: mask(messageOf(error)).slice(0, 1000) }),
    );
    return { kind: 'effect', hook: 'notification', result };
  };
}

async function post(env: NodeJS.ProcessEnv, variable: string, notification: RunNotification): Promise<void> {
  const url = env[variable]?.trim() ?? '';
  if (!/^https?:\/\//.test(url) || !URL.canParse(url)) throw new Error(`Set ${variable} to the webhook's URL.`);
  const response = await fetchFrom(env)(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'idempotency-key': notification.id },
    body: JSON.stringify(slackBody(notification)),
    redirect: 'error',
    signal: AbortSignal.timeout(SECONDS * 1000),
  }).catch((error) => {
    throw new Error(
      `The webhook cannot be reached: ${messageOf(field(error, 'cause') ?? error).replaceAll(url, MASK)}.`,
    );
  });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`The webhook answered ${response.status}. Check ${variable}.`);
}

/** It runs with the person's rights, and so in an empty folder, where no relative path leads to an agent's file. */
async function runCommand({ home, env }: Project, argv: string[], notification: RunNotification): Promise<void> {
  const { headline, details, url } = notification;
  const cwd = temporaryFolder('notify');
  const result = await runProcess({
    ...{ argv, cwd, tempDirs: [cwd], timeoutSeconds: SECONDS },
    env: { ...withTrustedPath(env, home), RUNTHROUGH_MESSAGE: [headline, ...details, url ?? []].flat().join('\n') },
    stdin: Readable.from([`${JSON.stringify(notification)}\n`]),
  }).finally(() => removeFolder(cwd));
  if ('exit' in result && result.exit === 0) return;
  throw new Error(
    `The command ${argv[0]} ${'error' in result ? result.error : `exited ${result.exit}`}. ${result.output.slice(-500)}`.trim(),
  );
}
