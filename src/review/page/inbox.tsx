import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import { plural } from '../../base/text/plural.js';
import { STATUSES } from '../../engine/state.js';
import type { WorkflowChoice } from '../server/agents.js';
import { type InboxRun, waitsForMe, waitsForPerson } from '../server/inbox-run.js';
import type { InboxUpdate } from '../server/updates.js';
import { get, usePolling } from './shared/api.js';
import { Badge, Button, ConnectionNotice, PageTitle, STATUS_LABELS, Timestamp } from './shared/components.js';
import { showHidden } from './shared/text.js';
import { NewRunForm } from './start.js';

const WAITING = 'Waiting for you';
const FOR_OTHERS = 'Waiting for others';
const GROUPS = [WAITING, FOR_OTHERS, 'Damaged', 'From a newer release', 'In progress', 'Ended'];
const FIRST_ROWS = 100;

interface InboxView {
  text: string;
  status: string;
  limit: number;
  scroll: number;
}

const savedView = (): InboxView => ({
  text: '',
  status: '',
  limit: FIRST_ROWS,
  scroll: 0,
  ...JSON.parse(sessionStorage.getItem('inbox') ?? '{}'),
});
const saveView = (change: Partial<InboxView>): void =>
  sessionStorage.setItem('inbox', JSON.stringify({ ...savedView(), ...change }));
const titleOf = (run: InboxRun): string => ('task' in run ? run.task : run.error);

/** A run at the top of its tree, with those of its descendants that have not ended. */
type Tree = InboxRun & { below: InboxRun[] };

function treesOf(runs: InboxRun[]): Tree[] {
  const isChild = (run: InboxRun): boolean => 'parent' in run && run.parent !== undefined;
  const children = runs.filter((run) => isChild(run) && (run.status === 'working' || waitsForPerson(run)));
  return runs.flatMap((run) =>
    isChild(run) ? [] : { ...run, below: children.filter(({ id }) => id.startsWith(`${run.id}.`)) },
  );
}

function groupOf(run: Tree): string {
  if ([run, ...run.below].some(waitsForMe)) return WAITING;
  if ([run, ...run.below].some(waitsForPerson)) return FOR_OTHERS;
  return run.status === 'working' ? 'In progress' : 'task' in run ? 'Ended' : STATUS_LABELS[run.status];
}

/** The list of all runs, grouped by whether they wait for a reviewer. Its filters and scroll position last as long as the tab. */
export function Inbox(): VNode {
  const [{ runs, waiting, tag, canStart, isPaged }, setInbox] = useState<Partial<InboxUpdate>>({});
  const [view, setView] = useState(savedView);
  const { connection, error } = usePolling(async () => {
    const status = STATUSES.find((one) => one === view.status) ?? '';
    const update = await get<InboxUpdate>(
      `updates?${new URLSearchParams({ tag: tag ?? '', limit: String(view.limit), text: view.text, status })}`,
    );
    if (update.runs) setInbox(update);
  });
  const change = (part: Partial<InboxView>): void => {
    saveView(part);
    setView({ ...view, ...part });
  };
  const [workflows, setWorkflows] = useState<WorkflowChoice[]>();
  useEffect(() => {
    if (canStart) get<WorkflowChoice[]>('workflows').then(setWorkflows, () => setWorkflows([]));
  }, [canStart]);
  const isLoaded = runs !== undefined && (!canStart || workflows !== undefined);
  useLayoutEffect(() => {
    if (!isLoaded) return;
    scrollTo(0, view.scroll);
    const remember = (): void => saveView({ scroll: scrollY });
    addEventListener('scroll', remember);
    return () => removeEventListener('scroll', remember);
  }, [isLoaded]);

  const matching = treesOf(runs ?? []).filter((tree) =>
    [tree, ...tree.below].some(
      (run) =>
        `${run.id} ${titleOf(run)}`.toLowerCase().includes(view.text.trim().toLowerCase()) &&
        ['', run.needs_reviewer ?? run.status, groupOf(tree)].includes(view.status),
    ),
  );
  const count = isPaged && waiting && waiting > view.limit ? `Over ${view.limit} runs` : plural(waiting ?? 0, 'run');
  const summary = waiting ? `${count} waiting for you` : 'Nothing waits for you';
  const hasRuns = runs !== undefined && (runs.length > 0 || (isPaged && view.text + view.status !== ''));
  return (
    <div class="inbox">
      <ConnectionNotice connection={connection} />
      <div>
        <PageTitle tab="Inbox" waiting={waiting}>
          Inbox
        </PageTitle>
        <p class="dim" role="status">
          {error || (runs ? summary : 'Loading…')}
        </p>
      </div>
      {workflows && <NewRunForm workflows={workflows} />}
      {runs && !hasRuns && (
        <p class="empty">
          This project has no run.{' '}
          {!canStart && (
            <>
              Begin one with <code>runthrough start</code>, or here after <code>runthrough review --run-agents</code>.
            </>
          )}
        </p>
      )}
      {hasRuns ? <Filters view={view} onChange={change} /> : null}
      {hasRuns && matching.length === 0 ? (
        <p class="empty">
          No run matches. <Button onClick={() => change({ text: '', status: '' })}>Clear the filters</Button>
        </p>
      ) : null}
      {GROUPS.map((title) => {
        const own = matching.filter((run) => groupOf(run) === title);
        if (own.length === 0) return null;
        return (
          <section key={title}>
            <h2>{title}</h2>
            <ul class="card runs">
              {own.slice(0, view.limit).map((run) => (
                <Row key={run.id} run={run} below={run.below} />
              ))}
            </ul>
            {(isPaged ? own.flatMap(({ below }) => [below, ...below]) : own).length > view.limit && (
              <Button onClick={() => change({ limit: view.limit * 5 })}>
                {isPaged ? 'Show more' : `Show more of the ${own.length.toLocaleString('en')}`}
              </Button>
            )}
          </section>
        );
      })}
    </div>
  );
}

function Filters({ view, onChange }: { view: InboxView; onChange(part: Partial<InboxView>): void }): VNode {
  return (
    <div class="filters">
      <input
        type="search"
        aria-label="Filter by id or task"
        placeholder="Filter"
        value={view.text}
        onInput={(event) => onChange({ text: event.currentTarget.value })}
      />
      <select
        aria-label="Filter by status"
        value={view.status}
        onChange={(event) => onChange({ status: event.currentTarget.value })}
      >
        <option value="">Any status</option>
        <option>{WAITING}</option>
        {Object.entries(STATUS_LABELS)
          .filter(([status]) => status !== 'queued')
          .map(([status, label]) => (
            <option key={status} value={status}>
              {label}
            </option>
          ))}
      </select>
    </div>
  );
}

function Row({ run, parent, below = [] }: { run: InboxRun; parent?: InboxRun; below?: InboxRun[] }): VNode {
  const isSameTask = parent && titleOf(parent) === titleOf(run);
  return (
    <li>
      <a href={`#/runs/${run.id}`}>
        <span class="task">{showHidden(isSameTask ? run.id.slice(parent.id.length + 1) : titleOf(run))}</span>
        <Badge status={run.needs_reviewer ?? run.status} />
        <span class="dim">
          <code>{run.id}</code>
          {'task' in run && ` · ${run.workflow} · ${run.phase}`}
          {'approvals' in run &&
            run.approvals &&
            run.approvals.needed > 1 &&
            ` · ${run.approvals.given.length} of ${run.approvals.needed} approvals`}
        </span>
        <span class="dim end">{'at' in run && <Timestamp at={run.at} />}</span>
      </a>
      {below.length > 0 && (
        <ul class="runs">
          {below.map((child) => (
            <Row key={child.id} run={child} parent={run} />
          ))}
        </ul>
      )}
    </li>
  );
}
