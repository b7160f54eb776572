// What a notification says. It goes to a channel that many read, so it has no reasons, artifacts or private questions.
import { firstLine, printable } from '../../base/text/printable.js';
import type { SecretMasker } from '../../base/text/secrets.js';
import type { Run } from '../../engine/commands.js';
import type { NotificationKind } from '../../engine/entries.js';
import { approvalsOf } from '../../engine/rules/approvals.js';
import { isPrivatePhase } from '../../workflow/privacy.js';
import { phaseOf } from '../../workflow/workflow.js';

/** The facts of a notification. `id` is the same if it is sent again after a crash. */
export interface RunNotification {
  id: string;
  event: NotificationKind;
  run: string;
  phase?: string;
  /** One sentence of Runthrough's own. */
  headline: string;
  /** The first line of the task, and of the agent's question. People and agents wrote these. */
  details: string[];
  url?: string;
}

function headlineOf({ state }: Run): string {
  const { id, status, phase, stopped } = state;
  const approvals = approvalsOf(state);
  const left =
    approvals && approvals.needed > 1 ? ` It has ${approvals.given.length} of ${approvals.needed} approvals.` : '';
  if (stopped) return `${id} has stopped in ${phase}${stopped.reason === 'limit' ? ', at a limit on its spend' : ''}.`;
  if (status === 'awaiting_review') return `${id} waits for a review of ${phase}.${left}`;
  if (status === 'awaiting_input') return `${id} has a question in ${phase}.`;
  return status === 'halted' ? `${id} has halted in ${phase}.` : `${id} is complete.`;
}

/** A run's pending notification. `page` is the address of the review page, if it has a fixed one. */
export function notificationOf(run: Run, mask: SecretMasker, page?: string): RunNotification {
  const { workflow, state } = run;
  const { id, phase, task, question, widget, startedAt, notification } = state;
  const asked = question?.text ?? widget?.title;
  const texts = [task, ...(asked && !isPrivatePhase(phaseOf(workflow, phase)) ? [asked] : [])];
  return {
    ...{ id: `${id}:${startedAt}:${notification?.seq}`, event: notification?.kind ?? 'waits', run: id, phase },
    headline: headlineOf(run),
    details: texts.map((text) => firstLine(printable(mask(text)), 200)),
    url: page && `${page.replace(/\/?(#.*)?$/, '/')}#/runs/${id}`,
  };
}

/** Slack reads these three as mentions and links. */
const escaped = (text: string): string => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** The body for a Slack webhook. Others' words are only in a plain text block, where Slack formats nothing and mentions nobody. */
export function slackBody({ headline, details, url, ...facts }: RunNotification): object {
  const text = `${escaped(headline)}${url ? ` <${escaped(url)}|Open it>` : ''}`;
  return {
    text,
    blocks: [
      { type: 'section', text: { type: 'mrkdwn', text, verbatim: true } },
      { type: 'section', text: { type: 'plain_text', text: escaped(details.join('\n')) || ' ', emoji: false } },
    ],
    unfurl_links: false,
    metadata: { event_type: 'runthrough_run', event_payload: { ...facts, url } },
  };
}
