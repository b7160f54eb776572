import type { VNode } from 'preact';
import type { PhaseSummary } from '../../../runtime/views/summary.js';
import type { RunView } from '../../server/run-view.js';
import type { TimelineEntry } from '../../server/timeline.js';
import { Button } from '../shared/components.js';
import { ChildMarks, childrenOf } from './children.js';

/** The height of a phase, as in the style sheet. */
const ROW = 48;
const WIDTH = 30;
const SYMBOLS = { approved: '✓', skipped: '–', to_skip: '–', current: '', ahead: '' };

const CHILDREN = { parallel: 'Children side by side', for_each: 'A child for each item' };

function describeState({ state, by, children }: PhaseSummary, current: string): string {
  if (state === 'approved') return by ? `Approved by ${by}` : 'Passed its gate';
  return { current, skipped: 'Skipped', to_skip: 'To be skipped', ahead: children ? CHILDREN[children] : '' }[state];
}

interface PhaseGraphProps {
  run: RunView;
  /** What is said of the current phase. */
  label: string;
  entries: TimelineEntry[];
  onReopen(phase: PhaseSummary): void;
}

/** The phases from top to bottom, with backward arrows: dashed if declared, and solid if the run took them. */
export function PhaseGraph({ run, label, entries, onReopen }: PhaseGraphProps): VNode {
  const { phases, status } = run;
  const positionOf = (id?: string | null): number => phases.findIndex((phase) => phase.id === id);
  const taken = entries
    .filter(({ from, phase }) => from !== undefined && from !== phase)
    .map(({ from, phase }) => [positionOf(from), positionOf(phase)]);
  const declared = phases.flatMap(({ ways_back }, from) => ways_back.map((to) => [from, positionOf(to)]));
  // All arrows to one phase share a lane.
  const targets = [...new Set([...declared, ...taken].map(([, to]) => to))].sort();
  const arc =
    (name: string) =>
    ([from = 0, to = 0]: number[]): VNode => {
      const [start, end, left] = [(from + 0.5) * ROW, (to + 0.5) * ROW, 2 + 6 * (targets.indexOf(to) % 3)];
      return (
        <path
          class={name}
          d={`M${WIDTH} ${start}H${left + 6}q-6 0 -6 -6V${end + 6}q0 -6 6 -6H${WIDTH}m-4 -3l4 3l-4 3`}
        />
      );
    };
  const isOver = status === 'cancelled' || (status === 'complete' && run.parent !== undefined);
  const reached = isOver ? -1 : status === 'complete' ? phases.length : positionOf(run.phase);
  return (
    <nav class="graph" aria-label="Phases">
      <svg width={WIDTH} height={phases.length * ROW} aria-hidden="true">
        {declared.map(arc('declared'))}
        {taken.map(arc('taken'))}
      </svg>
      <ol>
        {phases.map((phase, at) => (
          <li
            key={phase.id}
            class={`${phase.state} ${phase.state === 'current' ? status : ''}`}
            aria-current={phase.state === 'current' ? 'step' : undefined}
          >
            <span class="node" aria-hidden="true">
              {SYMBOLS[phase.state]}
            </span>
            <span class="label">
              <b>{phase.name}</b>
              <small>
                {childrenOf(run, phase.id).length > 0 &&
                !phase.by &&
                !(phase.state === 'current' && status !== 'working') ? (
                  <ChildMarks runs={childrenOf(run, phase.id)} />
                ) : (
                  describeState(phase, label)
                )}
              </small>
              {phase.ways_back.length > 0 && (
                <span class="sr-only">Can go back to {phase.ways_back.join(' or ')}.</span>
              )}
            </span>
            {(at < reached || (at === reached && (status === 'halted' || childrenOf(run, phase.id).length > 0))) && (
              <Button
                class="quiet"
                aria-label={`Reopen ${phase.name}`}
                title={`Reopen ${phase.name}`}
                onClick={() => onReopen(phase)}
              >
                ↺
              </Button>
            )}
          </li>
        ))}
      </ol>
    </nav>
  );
}
