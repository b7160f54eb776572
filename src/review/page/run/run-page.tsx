import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { formatUsage } from '../../../base/text/format-usage.js';
import type { RunView } from '../../server/run-view.js';
import { visible } from '../documents/code.js';
import { type SendCommand, send } from '../shared/api.js';
import { Badge, type Confirmation, Connection, Dialog, statusInWords, Title } from '../shared/components.js';
import { Controls, Decisions, Obstacles, reopening } from './controls.js';
import { Graph } from './graph.js';
import { History } from './history.js';
import { Review } from './review.js';
import { Allowed, Denials } from './sandbox.js';
import { useRun } from './use-run.js';
import { Asked, Reply, Shown } from './widget.js';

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

export function Run({ id }: { id: string }): VNode {
  const { run, newer, showNewer, refresh, moments, activity, fault, link } = useRun(id);
  const [question, ask] = useState<Confirmation>();
  const [refusal, setRefusal] = useState('');
  const isBusy = useRef(false);
  const heading = useRef<HTMLHeadingElement>(null);
  // What the person last used may be gone, and the focus with it.
  useEffect(() => {
    if (document.activeElement === document.body) heading.current?.focus();
  }, [run?.status, run?.phase, run?.widget?.id]);
  if (!run)
    return fault ? (
      <div>
        <Title tab={id}>{id}</Title>
        <p class="notice bad said">{fault}</p>
      </div>
    ) : (
      <p class="dim">Loading…</p>
    );

  const act: SendCommand = async (order) => {
    if (isBusy.current) return false;
    isBusy.current = true;
    const { outcome, reasons } = await send(id, order, run.seq).catch((error: Error) => ({
      outcome: 'failed',
      reasons: [error.message],
    }));
    isBusy.current = false;
    setRefusal(reasons.join('\n'));
    refresh();
    return outcome === 'accepted';
  };
  const [title = '', ...more] = run.task.trim().split('\n');
  const { review, widget, question: asked } = run;
  const latest = activity?.events.findLast(({ kind }) => kind === 'tool');
  return (
    <div class="run">
      <div class="about">
        <Connection link={link} hasEnded={run.status === 'complete' || run.status === 'cancelled'} />
        <Title tab={`${statusInWords(run.status)}: ${id}`}>{visible(title.slice(0, 300))}</Title>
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
            <p class="said">{visible(run.task)}</p>
          </details>
        )}
      </div>
      <div class="side">
        <Graph
          run={run}
          moments={moments}
          onReopen={(phase) => reopening(run, phase, act).then(ask, (error) => setRefusal(error.message))}
        />
        <Controls run={run} act={act} ask={ask} />
        <Allowed run={run} act={act} />
      </div>
      <section class="now">
        <h2 ref={heading} tabIndex={-1}>
          {headingOf(run)}
        </h2>
        {fault && link === 'live' && <p class="notice bad said">{fault}</p>}
        {newer && (
          <div class="notice" role="alert">
            <b>There is a newer version.</b> What you see can no longer be approved.{' '}
            <button type="button" onClick={showNewer}>
              Show it
            </button>
          </div>
        )}
        <Obstacles run={run} act={act} />
        <Denials run={run} act={act} />
        {run.shown.map((one) => (
          <Shown key={one.id} run={id} widget={one} />
        ))}
        {review && <Review key={run.phase} run={run} review={review} act={act} />}
        {widget && <Asked key={widget.id} run={run} widget={widget} act={act} />}
        {asked !== undefined && <Reply key={asked} question={asked} act={act} />}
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
                The agent last did: <code>{visible(latest.text)}</code>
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
        <Decisions run={run} act={act} ask={ask} />
        <History run={run} moments={moments} activity={activity} />
      </div>
      <div class="toast" role="alert">
        {refusal && (
          <div class="notice bad">
            <span class="said">{visible(refusal)}</span>
            <button type="button" onClick={() => setRefusal('')}>
              Dismiss
            </button>
          </div>
        )}
      </div>
      {question && <Dialog question={question} onClose={() => ask(undefined)} />}
    </div>
  );
}
