import { describeCondition } from './condition.js';
import { artifactsOf, type Phase, positionOf, type Workflow } from './workflow.js';

/** The label on a graph's forward arrow, for each value of `advance`. */
export const ADVANCE = { review: 'a person approves', auto: 'auto', auto_if_empty: 'auto if empty' } as const;

/** A flowchart of the phases: solid arrows forward, dotted ones back. */
export function toMermaid(workflow: Workflow): string {
  const node = (id: string): string => `p${positionOf(workflow, id)}`;
  const end = `p${workflow.phases.length}`;
  const label = (phase: Phase): string => caption(workflow, phase).map(literal).join('<br>');
  const nodes = workflow.phases.map((phase) => `${node(phase.id)}["${label(phase)}"]`);
  const forward = workflow.phases.map((phase, index) => `p${index} -->|"${ADVANCE[phase.advance]}"| p${index + 1}`);
  const back = workflow.phases.flatMap(({ id, on_changes, on_blocked }) => [
    ...(on_changes === id ? [] : [`${node(id)} -.->|"changes requested"| ${node(on_changes)}`]),
    ...(on_blocked ? [`${node(id)} -.->|"blocked, halts at ${on_blocked.attempts}"| ${node(on_blocked.reopen)}`] : []),
  ]);
  const lines = [...nodes, `${end}(["complete"])`, ...forward, ...back];
  return ['flowchart TD', ...lines].join('\n  ');
}

function caption(workflow: Workflow, phase: Phase): string[] {
  const tiers = (what: string, key: 'skip' | 'auto_approve'): string => {
    const names = Object.keys(workflow.tiers).filter((name) => workflow.tiers[name]?.[key].includes(phase.id));
    return names.length > 0 ? `${what} in tier ${names.join(', ')}` : '';
  };
  return [
    phase.name === phase.id ? phase.id : `${phase.name} (${phase.id})`,
    artifactsOf(phase).join(', '),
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
