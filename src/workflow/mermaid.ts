import { callsOf, isChildArtifact } from './children.js';
import { describeCondition } from './condition.js';
import { artifactsOf, type Phase, positionOf, type Workflow } from './workflow.js';

/** The label on a graph's forward arrow, for each value of `advance`. */
export const ADVANCE = { review: 'a person approves', auto: 'auto', auto_if_empty: 'auto if empty' } as const;

/** A flowchart of the phases: solid arrows forward, dotted ones back. A phase with children is a box around their phases. */
export function toMermaid(workflow: Workflow): string {
  const [nodes, arrows] = drawPhases(workflow, 'p', true);
  return ['flowchart TD', ...indented([...nodes, `p${workflow.phases.length}(["complete"])`, ...arrows])].join('\n');
}

const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);
const labelOf = (lines: string[]): string => `["${lines.filter(Boolean).map(literal).join('<br>')}"]`;
const box = (id: string, title: string[], lines: string[]): string[] => [
  `subgraph ${id}${labelOf([title.filter(Boolean).join(', ')])}`,
  ...indented(lines),
  'end',
];

/** `prefix` begins the id of each node. A child has no node for its end. */
function drawPhases(workflow: Workflow, prefix: string, hasEnd: boolean): [nodes: string[], arrows: string[]] {
  const node = (id: string): string => `${prefix}${positionOf(workflow, id)}`;
  const nodes = workflow.phases.flatMap((phase) => {
    const children = callsOf(phase).flatMap(({ name, workflow: child, when }, index) => {
      const id = `${node(phase.id)}c${index}`;
      const { items, concurrency } = phase.for_each ?? {};
      const title = name ?? `for each item of ${items}, ${concurrency} at a time`;
      return box(
        id,
        [title, when ? `only when ${describeCondition(when)}` : ''],
        drawPhases(child, `${id}p`, false).flat(),
      );
    });
    const lines = caption(workflow, phase);
    return children.length > 0 ? box(node(phase.id), lines, children) : `${node(phase.id)}${labelOf(lines)}`;
  });
  const forward = workflow.phases
    .slice(0, hasEnd ? undefined : -1)
    .map((phase, index) => `${prefix}${index} -->|"${ADVANCE[phase.advance]}"| ${prefix}${index + 1}`);
  const back = workflow.phases.flatMap(({ id, on_changes, on_blocked, review_rounds, keep_drafts }) => {
    const drafts = keep_drafts ? ', keeps drafts' : '';
    const changes = `changes requested${review_rounds ? `, halts at ${review_rounds}` : ''}${drafts}`;
    return [
      ...(on_changes === id && !review_rounds ? [] : [`${node(id)} -.->|"${changes}"| ${node(on_changes)}`]),
      ...(on_blocked
        ? [`${node(id)} -.->|"blocked, halts at ${on_blocked.attempts}${drafts}"| ${node(on_blocked.reopen)}`]
        : []),
    ];
  });
  return [nodes, [...forward, ...back]];
}

function caption(workflow: Workflow, phase: Phase): string[] {
  const tiers = (what: string, key: 'skip' | 'auto_approve'): string => {
    const names = Object.keys(workflow.tiers).filter((name) => workflow.tiers[name]?.[key].includes(phase.id));
    return names.length > 0 ? `${what} in tier ${names.join(', ')}` : '';
  };
  return [
    phase.name === phase.id ? phase.id : `${phase.name} (${phase.id})`,
    artifactsOf(phase)
      .filter((name) => !isChildArtifact(phase, name))
      .join(', '),
    phase.appends ? `appends to ${phase.appends.join(', ')}` : '',
    phase.when ? `only when ${describeCondition(phase.when)}` : '',
    phase.review_if ? `a person reviews if ${describeCondition(phase.review_if)}` : '',
    tiers('skipped', 'skip'),
    tiers('auto', 'auto_approve'),
    phase.skippable ? 'skippable' : '',
  ].filter(Boolean);
}

/** Mermaid reads quotes, markup and `%%` inside a label; its numeric entities keep them text. */
function literal(text: string): string {
  return text.replace(/[^\p{L}\p{N} .,/()_-]/gu, (character) => `#${character.codePointAt(0)};`);
}
