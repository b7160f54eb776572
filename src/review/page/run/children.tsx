import type { VNode } from 'preact';
import { plural } from '../../../base/text/plural.js';
import type { ChildSummary } from '../../../runtime/facts/child-summaries.js';
import type { RunView } from '../../server/run-view.js';
import { Badge, Card, type ShownStatus, STATUS_LABELS } from '../shared/components.js';
import { showHidden } from '../shared/text.js';

/** More children than this are drawn as a count. */
const MOST_MARKS = 8;

const statusOf = ({ status, stopped }: ChildSummary): ShownStatus => (stopped ? 'stopped' : status);

/** The children that one phase has started. */
export const childrenOf = ({ children = [] }: RunView, phase: string | null): ChildSummary[] =>
  children.filter(({ parent_phase }) => parent_phase === phase);

/** Whether the run waits for a child. Those have ledgers of their own, so the page has to look again from time to time. */
export const hasOpenChildren = (run: RunView): boolean =>
  run.status === 'working' && childrenOf(run, run.phase).some(({ status }) => status !== 'complete');

/** A phase's children in the graph: a mark for each, side by side. */
export function ChildMarks({ runs }: { runs: ChildSummary[] }): VNode {
  const done = runs.filter(({ status }) => status === 'complete').length;
  return (
    <span class="marks">
      {runs.length <= MOST_MARKS &&
        runs.map((child) => (
          <i key={child.id} class={statusOf(child)} title={`${child.name}: ${STATUS_LABELS[statusOf(child)]}`} />
        ))}
      {done} of {runs.length} done
    </span>
  );
}

/** A card for each phase that has children, latest first, with a link to each child. */
export function Children({ run }: { run: RunView }): VNode {
  const phases = run.phases.filter(({ id }) => childrenOf(run, id).length > 0).reverse();
  return (
    <>
      {phases.map(({ id, name }) => (
        <Card key={id} title={`${name}: ${plural(childrenOf(run, id).length, 'child run')}`}>
          <ChildList runs={childrenOf(run, id)} />
        </Card>
      ))}
    </>
  );
}

function ChildList({ runs }: { runs: ChildSummary[] }): VNode {
  return (
    <ul class="runs">
      {runs.map((child) => (
        <li key={child.id}>
          <a href={child.phase === null ? undefined : `#/runs/${child.id}`}>
            <span class="task">{showHidden(child.item ?? child.name)}</span>
            <Badge status={statusOf(child)} />
            <span class="dim">
              <code>{child.id}</code>
              {child.phase !== null && ` · ${child.phase}`}
              {child.error && ` · ${showHidden(child.error)}`}
            </span>
          </a>
          {child.children && child.status !== 'complete' && <ChildList runs={child.children} />}
        </li>
      ))}
    </ul>
  );
}
