import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { plural } from '../../base/text/plural.js';
import type { RunListing } from '../../runtime/runtime.js';
import { useStream } from './shared/api.js';
import { Badge, ConnectionNotice, PageTitle, Timestamp } from './shared/components.js';

const GROUPS: [string, RunListing['status'][]][] = [
  ['Waiting for you', ['awaiting_review', 'awaiting_input', 'halted']],
  ['Damaged', ['damaged']],
  ['From a newer release', ['newer']],
  ['In progress', ['working']],
  ['Ended', ['complete', 'cancelled']],
];
const MAX_ROWS = 100;

const titleOf = (run: RunListing): string => ('task' in run ? run.task : run.error);

/** The list of all runs, grouped by whether they wait for a reviewer. */
export function Inbox(): VNode {
  const [runs, setRuns] = useState<RunListing[]>();
  const [filter, setFilter] = useState('');
  const [error, setError] = useState('');
  const connection = useStream('events', {
    inbox: setRuns,
    fault: ({ message }: { message: string }) => setError(message),
  });
  const matching =
    runs?.filter((run) => `${run.id} ${titleOf(run)}`.toLowerCase().includes(filter.toLowerCase())) ?? [];
  const waiting = runs?.filter(({ status }) => GROUPS[0]?.[1].includes(status)).length ?? 0;
  const summary = waiting > 0 ? `${plural(waiting, 'run')} waiting for you` : 'Nothing waits for you';
  return (
    <div class="inbox">
      <ConnectionNotice connection={connection} />
      <div class="headline">
        <div>
          <PageTitle tab={waiting > 0 ? `(${waiting}) Inbox` : 'Inbox'}>Inbox</PageTitle>
          <p class="dim" role="status">
            {runs ? summary : error || 'Loading…'}
          </p>
        </div>
        <input
          type="search"
          aria-label="Filter by id or task"
          placeholder="Filter"
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
      </div>
      {runs?.length === 0 && (
        <p class="empty">
          This project has no run. Begin one with <code>runthrough start</code>.
        </p>
      )}
      {GROUPS.map(([title, statuses]) => {
        const own = matching.filter(({ status }) => statuses.includes(status));
        if (own.length === 0) return null;
        return (
          <section key={title}>
            <h2>{title}</h2>
            <ul class="card runs">
              {own.slice(0, MAX_ROWS).map((run) => (
                <Row key={run.id} run={run} />
              ))}
            </ul>
            {own.length > MAX_ROWS && <p class="dim">And {own.length - MAX_ROWS} more. Filter to find one.</p>}
          </section>
        );
      })}
    </div>
  );
}

function Row({ run }: { run: RunListing }): VNode {
  return (
    <li>
      <a href={`#/runs/${run.id}`}>
        <span class="task">{titleOf(run)}</span>
        <Badge status={run.status} />
        <span class="dim">
          <code>{run.id}</code>
          {'task' in run && ` · ${run.workflow} · ${run.phase}`}
        </span>
        <span class="dim end">{'at' in run && <Timestamp at={run.at} />}</span>
      </a>
    </li>
  );
}
