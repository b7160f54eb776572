import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { plural } from '../../base/text/plural.js';
import type { RunListing } from '../../runtime/runtime.js';
import { useStream } from './shared/api.js';
import { Badge, Connection, Title, When } from './shared/components.js';

const GROUPS: [string, RunListing['status'][]][] = [
  ['Waiting for you', ['awaiting_review', 'awaiting_input', 'halted']],
  ['Damaged', ['damaged']],
  ['Of a newer release', ['newer']],
  ['In progress', ['working']],
  ['Ended', ['complete', 'cancelled']],
];
const MOST_SHOWN = 100;

const wordsOf = (run: RunListing): string => ('task' in run ? run.task : run.error);

export function Inbox(): VNode {
  const [runs, setRuns] = useState<RunListing[]>();
  const [filter, setFilter] = useState('');
  const [fault, setFault] = useState('');
  const link = useStream('events', { inbox: setRuns, fault: ({ message }: { message: string }) => setFault(message) });
  const matching =
    runs?.filter((run) => `${run.id} ${wordsOf(run)}`.toLowerCase().includes(filter.toLowerCase())) ?? [];
  const waiting = runs?.filter(({ status }) => GROUPS[0]?.[1].includes(status)).length ?? 0;
  return (
    <div class="inbox">
      <Connection link={link} />
      <div class="headline">
        <div>
          <Title tab={waiting > 0 ? `(${waiting}) Inbox` : 'Inbox'}>Inbox</Title>
          <p class="dim" role="status">
            {runs
              ? waiting > 0
                ? `${plural(waiting, 'run')} waiting for you`
                : 'Nothing waits for you'
              : fault || 'Loading…'}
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
        return (
          own.length > 0 && (
            <section key={title}>
              <h2>{title}</h2>
              <ul class="runs">
                {own.slice(0, MOST_SHOWN).map((run) => (
                  <Row key={run.id} run={run} />
                ))}
              </ul>
              {own.length > MOST_SHOWN && <p class="dim">And {own.length - MOST_SHOWN} more. Filter to find one.</p>}
            </section>
          )
        );
      })}
    </div>
  );
}

function Row({ run }: { run: RunListing }): VNode {
  return (
    <li>
      <a href={`#/runs/${run.id}`}>
        <span class="task">{wordsOf(run)}</span>
        <Badge status={run.status} />
        <span class="dim">
          <code>{run.id}</code>
          {'task' in run && ` · ${run.workflow} · ${run.phase}`}
        </span>
        <span class="dim end">{'at' in run && <When at={run.at} />}</span>
      </a>
    </li>
  );
}
