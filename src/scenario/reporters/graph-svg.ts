import { firstLine } from '../../base/text/printable.js';
import { ADVANCE } from '../../workflow/mermaid.js';
import { type Phase, positionOf } from '../../workflow/workflow.js';
import type { CoverageGoal, WorkflowCoverage } from './coverage.js';
import { type EscapedMarkup, markup } from './markup.js';

const BOX = { width: 270, height: 44 };
const ROW = 66;
/** Arrows to earlier phases run to the right of the boxes, each in a lane of this width. */
const LANE = 14;

/** The phases from top to bottom, marked by how much of each the scenarios reached. */
export function graphSvg({ workflow, goals }: WorkflowCoverage): EscapedMarkup {
  const { phases } = workflow;
  const ways = phases.flatMap(({ id, on_changes, on_blocked }) => {
    const goal = (via: CoverageGoal['via']): CoverageGoal | undefined =>
      goals.find((one) => one.phase === id && one.via === via);
    const both = [
      { to: on_changes, goal: goal('changes') },
      { to: on_blocked?.reopen, goal: goal('blocked') },
    ];
    return both.flatMap(({ to, goal }) =>
      goal ? { from: positionOf(workflow, id), to: positionOf(workflow, to), goal } : [],
    );
  });
  const arrows = ways.map(({ from, to, goal }, lane) => {
    const [start, end] = [from * ROW + BOX.height / 2 + (goal.via === 'changes' ? 6 : 14), to * ROW + 12];
    const path = `M${BOX.width} ${start}h${(lane + 1.5) * LANE}V${end}H${BOX.width + 2}`;
    return markup`<path class="back ${goal.reached > 0 ? 'full' : 'none'}" d="${path}" marker-end="url(#tip)"><title>${goal.what}</title></path>`;
  });
  const boxes = phases.map((phase, position) => box(phase, position * ROW, goals));
  const [width, height] = [BOX.width + (ways.length + 1) * LANE + 6, phases.length * ROW + 34];
  const end = phases.length * ROW;
  return markup`<svg role="img" aria-label="The phases of ${workflow.name}" width="${width}" height="${height}" viewBox="-2 -2 ${width} ${height}">
${boxes}${arrows}
<rect y="${end}" width="${BOX.width}" height="28" rx="14"/><text x="${BOX.width / 2}" y="${end + 19}" text-anchor="middle">complete</text>
</svg>`;
}

/** The arrowhead that every graph on a page shares. */
export const ARROW_TIP = markup`<svg width="0" height="0" aria-hidden="true"><marker id="tip" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="6" markerHeight="6" orient="auto"><path d="M0 0L8 4L0 8z"/></marker></svg>`;

function box({ id, name, advance }: Phase, top: number, allGoals: CoverageGoal[]): EscapedMarkup {
  const goals = allGoals.filter((goal) => goal.phase === id);
  const reached = goals.filter((goal) => goal.reached > 0).length;
  const share = reached === goals.length ? 'full' : reached > 0 ? 'part' : 'none';
  return markup`<g class="${share}"><title>${name}</title><rect y="${top}" width="${BOX.width}" height="${BOX.height}" rx="6"/>
<text x="10" y="${top + 18}">${firstLine(id, 26)}</text><text class="dim" x="10" y="${top + 35}">${ADVANCE[advance]} · ${reached} of ${goals.length} reached</text></g>
<path d="M${BOX.width / 2} ${top + BOX.height}V${top + ROW - 2}" marker-end="url(#tip)"/>
`;
}
