import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { formatUsage } from '../../../base/text/format-usage.js';
import { isOpen } from '../../../engine/state.js';
import type { RunView } from '../../server/run-view.js';
import { showHidden } from '../documents/code.js';
import { postCommand, type SendAction } from '../shared/api.js';
import {
  Badge,
  Button,
  type Confirmation,
  ConfirmDialog,
  ConnectionNotice,
  PageTitle,
  STATUS_LABELS,
} from '../shared/components.js';
import { Blockers, Controls, Decisions, previewReopen } from './controls.js';
import { PhaseGraph } from './graph.js';
import { History } from './history.js';
import { Review } from './review.js';
import { Denials, Permissions } from './sandbox.js';
import { useRun } from './use-run.js';
import { ReplyForm, WidgetDisplay, WidgetForm } from './widget.js';

function headingOf({ status, phases, phase }: RunView): string {
  const name = phases.find(({ id }) => id === phase)?.name;
  return {
    awaiting_review: `Review: ${name}`,
    awaiting_input: 'The agent asks',
    working: `At work: ${name}`,
    halted: `Halted: ${name}`,
    complete: 'The run is complete',
    cancelled: 'The run was cancelled',
  }[status];
}

/** The page of one run. */
export function RunPage({ id }: { id: string }): VNode {
  const { run, newer, showNewer, refresh, entries, activity, error, connection } = useRun(id);
  const [confirmation, confirm] = useState<Confirmation>();
  const [refusal, setRefusal] = useState('');
  const isBusy = useRef(false);
  const heading = useRef<HTMLHeadingElement>(null);
  // The focused control may have been removed, so move the focus to the heading.
  useEffect(() => {
    if (document.activeElement === document.body) heading.current?.focus();
  }, [run?.status, run?.phase, run?.widget?.id]);
  if (!run)
    return error ? (
      <div>
        <PageTitle tab={id}>{id}</PageTitle>
        <p class="notice bad pre-wrap">{error}</p>
      </div>
    ) : (
      <p class="dim">Loading…</p>
    );

  const send: SendAction = async (command) => {
    if (isBusy.current) return false;
    isBusy.current = true;
    const { outcome, reasons } = await postCommand(id, command, run.seq).catch(({ message }: Error) => ({
      outcome: 'failed',
      reasons: [message],
    }));
    isBusy.current = false;
    setRefusal(reasons.join('\n'));
    refresh();
    return outcome === 'accepted';
  };
  const [title = '', ...more] = run.task.trim().split('\n');
  const { review, widget, question } = run;
  const latest = activity?.events.findLast(({ kind }) => kind === 'tool');
  return (
    <div class="run">
      <div class="about">
        <ConnectionNotice connection={connection} hasEnded={!isOpen(run.status)} />
        <PageTitle tab={`${STATUS_LABELS[run.status]}: ${id}`}>{showHidden(title.slice(0, 300))}</PageTitle>
        <p class="facts">
          <span role="status">
            <Badge status={run.status} />
          </span>
          <span>
            {run.workflow}
            {run.tier !== null && `, tier ${run.tier}`}
          </span>
          {run.sandbox === 'off' && <span class="badge halted">Sandbox off</span>}
          {run.worktree && <code>{run.worktree.branch}</code>}
          {activity && <span>{formatUsage(activity.usage)}</span>}
        </p>
        {(more.length > 0 || title.length > 300) && (
          <details>
            <summary>The whole task</summary>
            <p class="pre-wrap">{showHidden(run.task)}</p>
          </details>
        )}
      </div>
      <div class="side">
        <PhaseGraph
          run={run}
          entries={entries}
          onReopen={(phase) => previewReopen(run, phase, send).then(confirm, ({ message }) => setRefusal(message))}
        />
        <Controls run={run} send={send} confirm={confirm} />
        <Permissions run={run} send={send} />
      </div>
      <section class="now">
        <h2 ref={heading} tabIndex={-1}>
          {headingOf(run)}
        </h2>
        {error && connection === 'live' && <p class="notice bad pre-wrap">{error}</p>}
        {newer && (
          <div class="notice" role="alert">
            <b>There is a newer version.</b> What you see can no longer be approved.{' '}
            <Button onClick={showNewer}>Show it</Button>
          </div>
        )}
        <Blockers run={run} send={send} />
        <Denials run={run} send={send} />
        {run.shown.map((one) => (
          <WidgetDisplay key={one.id} run={id} widget={one} />
        ))}
        {review && <Review key={run.phase} run={run} review={review} send={send} />}
        {widget && <WidgetForm key={widget.id} run={run} widget={widget} send={send} />}
        {question !== undefined && <ReplyForm key={question} question={question} send={send} />}
        {run.status === 'halted' && (
          <p class="empty">It has used up its attempts. Reopen a phase, such as {run.retry}, to go on.</p>
        )}
        {run.status === 'complete' && (
          <p class="empty">
            Its artifacts are in <code>{run.artifacts_dir}</code>, and under Files below.
          </p>
        )}
        {run.status === 'working' && (
          <p class="empty">
            Nothing waits for you.{' '}
            {latest ? (
              <>
                The agent last did: <code>{showHidden(latest.text)}</code>
              </>
            ) : (
              <>
                An agent works on it with <code>runthrough run {id}</code>.
              </>
            )}
          </p>
        )}
      </section>
      <div class="rest">
        <Decisions run={run} send={send} confirm={confirm} />
        <History run={run} entries={entries} activity={activity} />
      </div>
      <div class="toast" role="alert">
        {refusal && (
          <div class="notice bad">
            <span class="pre-wrap">{showHidden(refusal)}</span>
            <Button onClick={() => setRefusal('')}>Dismiss</Button>
          </div>
        )}
      </div>
      {confirmation && <ConfirmDialog confirmation={confirmation} onClose={() => confirm(undefined)} />}
    </div>
  );
}
