import type { VNode } from 'preact';
import type { AgentActivity } from '../../server/activity.js';
import type { AgentStatus } from '../../server/agents.js';
import type { RunView } from '../../server/run-view.js';
import { Button, Card } from '../shared/components.js';
import { showHidden } from '../shared/text.js';
import { isBlocked } from './blocked.js';
import { hasOpenChildren } from './children.js';
import { ActivityLines } from './history.js';

const LATEST_EVENTS = 8;

interface AgentPanelProps {
  run: RunView;
  agent: AgentStatus;
  events: AgentActivity['events'];
  onAction(action: 'run' | 'stop'): void;
  onQueue(): void;
}

/** What goes on in a working run: the agent's latest steps, or that nothing does and how to change that. */
export function AgentPanel({
  run,
  agent: { state, canRun, problem },
  events,
  onAction,
  onQueue,
}: AgentPanelProps): VNode {
  const blocked = isBlocked(run) && <p class="padded">The gate cannot pass until the files above are dealt with.</p>;
  if (state === 'none' && run.queued) {
    const hasStopped = run.stopped !== undefined && !run.stopped.resumes_at;
    const button = hasStopped && (
      <Button class="primary small" onClick={onQueue}>
        Queue it again
      </Button>
    );
    const next = hasOpenChildren(run)
      ? 'It goes on once its children have finished.'
      : 'The next free worker takes it.';
    return (
      <Card
        title={hasStopped ? 'The worker has stopped' : 'In the queue'}
        aside={button}
        tone={hasStopped ? 'bad' : undefined}
      >
        <p class="padded pre-wrap">{showHidden(problem ?? next)}</p>
        {blocked}
      </Card>
    );
  }
  if (state === 'none') {
    const button = canRun && (
      <Button class="primary small" onClick={() => onAction('run')}>
        Run the agent
      </Button>
    );
    return (
      <Card title="No agent is running" aside={button} tone={problem ? 'bad' : undefined}>
        {problem && <p class="padded pre-wrap">{showHidden(problem)}</p>}
        {blocked}
        <p class="padded dim">
          {canRun ? (
            'The run goes on from where it is.'
          ) : (
            <>
              To go on, use <code>runthrough run {run.id}</code>, or your own agent.
            </>
          )}
        </p>
      </Card>
    );
  }
  const hasChildren = hasOpenChildren(run);
  const latest = events.filter(({ phase, kind }) => phase === run.phase && kind !== 'session').slice(-LATEST_EVENTS);
  const aside =
    state === 'elsewhere' ? (
      <small>Started outside this page</small>
    ) : (
      <Button class="small" disabled={state === 'stopping'} onClick={() => onAction('stop')}>
        {state === 'stopping' ? 'Stopping…' : 'Stop'}
      </Button>
    );
  return (
    <Card
      title={
        hasChildren
          ? 'Agents work on its children'
          : run.has_agent
            ? 'The agent is working'
            : 'The gate is being tested'
      }
      aside={aside}
    >
      <div class="progress" />
      {blocked}
      {latest.length > 0 ? (
        <ActivityLines events={latest} />
      ) : (
        !hasChildren && <p class="padded dim">Nothing to show yet.</p>
      )}
    </Card>
  );
}
