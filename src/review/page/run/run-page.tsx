import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { formatUsage, type Usage } from '../../../base/usage.js';
import { isOpen } from '../../../engine/state.js';
import type { Result } from '../../../runtime/result.js';
import { describeBehind } from '../../../runtime/views/describe-behind.js';
import type { AgentStatus } from '../../server/agents.js';
import type { RunView } from '../../server/run-view.js';
import { post, type SendAction } from '../shared/api.js';
import { Badge, Button, ConnectionNotice, PageTitle, type ShownStatus, STATUS_LABELS } from '../shared/components.js';
import { type Confirmation, ConfirmDialog } from '../shared/forms.js';
import { showHidden } from '../shared/text.js';
import { StartNotices } from '../start.js';
import { AgentPanel } from './agent.js';
import { isBlocked } from './blocked.js';
import { Children } from './children.js';
import { Blockers, Controls, Decisions, previewBack, previewReopen } from './controls.js';
import { PhaseGraph } from './graph.js';
import { History } from './history.js';
import { FOLLOW_UP, RunResult } from './result.js';
import { Review } from './review.js';
import { Denials, Permissions } from './sandbox.js';
import { formKey, openFormKey, UnsentDrafts } from './unsent.js';
import { useRun } from './use-run.js';
import { OpenQuestion, ReplyForm, WidgetDisplay } from './widget.js';

const TITLE_LENGTH = 300;

function statusOf(run: RunView, agent: AgentStatus): RunView['status'] | 'blocked' | 'stopped' {
  if (run.status !== 'working') return run.status;
  return isBlocked(run) ? 'blocked' : agent.problem ? 'stopped' : run.status;
}

function headingOf({ phases, phase }: RunView, status: ReturnType<typeof statusOf>): string {
  const name = phases.find(({ id }) => id === phase)?.name;
  return {
    awaiting_review: `Review: ${name}`,
    awaiting_input: 'The agent asks',
    working: `At work: ${name}`,
    blocked: `Blocked: ${name}`,
    stopped: `Stopped: ${name}`,
    halted: `Halted: ${name}`,
    complete: 'The run is complete',
    cancelled: 'The run was cancelled',
  }[status];
}

/** The page of one run. */
export function RunPage({ id }: { id: string }): VNode {
  const { run, newer, showNewer, refresh, entries, activity, agent, waiting, error, connection } = useRun(id);
  const [confirmation, confirm] = useState<Confirmation>();
  // A refusal is about one state of the run, and goes with it.
  const [refusal, setRefusal] = useState<{ text: string; seq: number }>();
  const isBusy = useRef(false);
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => scrollTo(0, 0), []);
  useEffect(() => setRefusal(undefined), [connection]);
  // The focused control may have been removed, so move the focus to the heading.
  useEffect(() => {
    if (document.activeElement === document.body) heading.current?.focus();
  }, [run?.status, run?.phase, run?.widget?.id, run?.review?.id]);
  if (!run)
    return (
      <div class="inbox">
        <ConnectionNotice connection={connection} />
        {error && <PageTitle tab={id}>{id}</PageTitle>}
        {error ? <p class="notice bad pre-wrap">{error}</p> : <p class="dim">Loading…</p>}
      </div>
    );

  const { seq } = newer ?? run;
  const fail = ({ message }: Error): void => setRefusal({ text: message, seq });
  const send: SendAction = async (command) => {
    if (isBusy.current) return false;
    isBusy.current = true;
    const { outcome, reasons } = await post<Result>(`runs/${id}/commands`, { ...command, seen: run.seq }).catch(
      ({ message }: Error) => ({ outcome: 'failed', reasons: [message] }),
    );
    const finish = (latest: number): void => {
      isBusy.current = false;
      setRefusal(reasons.length > 0 ? { text: reasons.join('\n'), seq: latest } : undefined);
    };
    // Whoever has had the gate tested again wants the review that comes of it.
    refresh(command.kind === 'approve' && command.drifted).then(finish, () => finish(seq));
    return outcome === 'accepted';
  };
  const { review, widget, question } = run;
  const status = statusOf(run, agent);
  const showNewerVersion = (): void => {
    showNewer();
    setRefusal(undefined);
    scrollTo(0, 0);
  };
  const openForms = [openFormKey(run), confirmation?.note?.draft, formKey(run, FOLLOW_UP)];
  return (
    <div class="run">
      <div class="about">
        <ConnectionNotice connection={connection} hasEnded={!isOpen(run.status)} />
        <About
          run={run}
          status={status}
          waiting={waiting}
          usage={run.children ? run.usage : activity?.usage.turns ? activity.usage : undefined}
        />
      </div>
      <div class="side">
        <PhaseGraph
          run={run}
          label={STATUS_LABELS[status]}
          entries={entries}
          onReopen={(phase) => previewReopen(run, phase, send).then(confirm, fail)}
        />
        <Controls run={run} send={send} confirm={confirm} />
        <Permissions run={run} send={send} />
      </div>
      <section class="now">
        <h2 ref={heading} tabIndex={-1}>
          {headingOf(run, status)}
        </h2>
        {error && <p class="notice bad pre-wrap">{error}</p>}
        {newer && (
          <div class="notice" role="alert">
            <b>There is a newer version.</b> What you see can no longer be approved.{' '}
            <Button onClick={showNewerVersion}>Show it</Button>
          </div>
        )}
        {!run.phases.some(({ state }) => state === 'approved') && <StartNotices run={id} />}
        <UnsentDrafts run={run} open={openForms} />
        {run.behind && (
          <p class="notice">
            {showHidden(describeBehind(run.behind))}. To merge: <code>runthrough sync {id}</code>
          </p>
        )}
        <Blockers run={run} send={send} />
        <Denials run={run} send={send} />
        {run.shown.map((one) => (
          <WidgetDisplay key={one.id} run={id} widget={one} />
        ))}
        {review && <Review key={review.id} run={run} review={review} send={send} />}
        {widget && (
          <OpenQuestion
            key={widget.id}
            run={run}
            widget={widget}
            hasAgent={agent.state !== 'none'}
            send={send}
            onBack={() => previewBack(run, send).then(confirm, fail)}
          />
        )}
        {question !== undefined && <ReplyForm key={question} run={run} send={send} />}
        {run.status === 'halted' && (
          <p class="empty">
            It has used up its attempts or its rounds of review. Reopen a phase, such as {run.retry}, to go on.
          </p>
        )}
        {run.status === 'complete' && (
          <RunResult run={run} entries={entries} activity={activity} canStart={agent.canRun} />
        )}
        {run.status === 'working' && (
          <AgentPanel
            run={run}
            agent={agent}
            events={activity?.events ?? []}
            onQueue={() => send({ kind: 'queue' })}
            onAction={(action) => post(`runs/${id}/${action}`).catch(fail)}
          />
        )}
        <Children run={run} />
      </section>
      <div class="rest">
        <Decisions run={run} send={send} confirm={confirm} />
        <History run={run} entries={entries} activity={activity} />
      </div>
      <div class="toast" role="alert">
        {refusal && refusal.seq >= seq && (
          <div class="notice bad">
            <span class="pre-wrap">{showHidden(refusal.text)}</span>
            {newer ? (
              <Button onClick={showNewerVersion}>Show the newer version</Button>
            ) : (
              <Button onClick={() => setRefusal(undefined)}>Dismiss</Button>
            )}
          </div>
        )}
      </div>
      {confirmation && <ConfirmDialog confirmation={confirmation} onClose={() => confirm(undefined)} />}
    </div>
  );
}

function About({
  run,
  status,
  waiting,
  usage,
}: {
  run: RunView;
  status: ShownStatus;
  waiting: number;
  usage?: Usage;
}): VNode {
  const [title = '', ...more] = run.task.trim().split('\n');
  const isCut = title.length > TITLE_LENGTH;
  return (
    <>
      <PageTitle tab={`${STATUS_LABELS[status]}: ${run.id}`} waiting={waiting}>
        {showHidden(isCut ? `${title.slice(0, TITLE_LENGTH)}…` : title)}
      </PageTitle>
      <p class="facts">
        <span role="status">
          <Badge status={status} />
        </span>
        <span>
          {run.workflow}
          {run.tier !== null && `, tier ${run.tier}`}
        </span>
        {run.parent && (
          <span>
            a child of <a href={`#/runs/${run.parent}`}>{run.parent}</a>
          </span>
        )}
        {run.follows && (
          <span>
            a follow-up to <a href={`#/runs/${run.follows}`}>{run.follows}</a>
          </span>
        )}
        {Object.entries(run.inputs ?? {}).map(([name, value]) => (
          <code key={name}>{showHidden(`${name}=${value}`.slice(0, 80))}</code>
        ))}
        {run.sandbox === 'off' && <span class="badge halted">Sandbox off</span>}
        {run.worktree && <code>{run.worktree.branch}</code>}
        {usage && <span>{formatUsage(usage)}</span>}
      </p>
      {(more.length > 0 || isCut) && (
        <details>
          <summary>The whole task</summary>
          <p class="pre-wrap">{showHidden(run.task)}</p>
        </details>
      )}
    </>
  );
}
