import type { VNode } from 'preact';
import type { PhaseSummary } from '../../../runtime/views/summary.js';
import type { RunPosition, RunView } from '../../server/run-view.js';
import { statusInWords } from '../shared/components.js';

/** The height of a phase, as in the style sheet. */
const ROW = 48;
const WIDTH = 30;
const SIGNS = { approved: '✓', skipped: '–', to_skip: '–', current: '', ahead: '' };

function standing({ state, by }: PhaseSummary, { status }: RunView): string {
  if (state === 'approved') return by ? `Approved by ${by}` : 'Passed its gate';
  return { current: statusInWords(status), skipped: 'Skipped', to_skip: 'To be skipped', ahead: '' }[state];
}

/** The phases from top to bottom. A way back that the workflow has is dashed, and one that the run took is whole. */
export function Graph({
  run,
  moments,
  onReopen,
}: {
  run: RunView;
  moments: RunPosition[];
  onReopen(phase: PhaseSummary): void;
}): VNode {
  const { phases, status } = run;
  const placeOf = (id?: string | null): number => phases.findIndex((phase) => phase.id === id);
  const taken = moments
    .filter(({ from, phase }) => from !== undefined && from !== phase)
    .map(({ from, phase }) => [placeOf(from), placeOf(phase)]);
  const declared = phases.flatMap(({ ways_back }, from) => ways_back.map((to) => [from, placeOf(to)]));
  // All ways to one phase share a lane.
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
  const reached = status === 'complete' ? phases.length : status === 'cancelled' ? -1 : placeOf(run.phase);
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
              {SIGNS[phase.state]}
            </span>
            <span class="words">
              <b>{phase.name}</b>
              <small>{standing(phase, run)}</small>
              {phase.ways_back.length > 0 && <span class="unseen">Can go back to {phase.ways_back.join(' or ')}.</span>}
            </span>
            {(at < reached || (at === reached && status === 'halted')) && (
              <button
                type="button"
                class="quiet"
                aria-label={`Reopen ${phase.name}`}
                title={`Reopen ${phase.name}`}
                onClick={() => onReopen(phase)}
              >
                ↺
              </button>
            )}
          </li>
        ))}
      </ol>
    </nav>
  );
}
