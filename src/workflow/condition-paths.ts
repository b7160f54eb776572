import { describePath, type ValuePath } from '../input/zod-issues.js';
import type { Condition } from './condition.js';
import type { Phase, Workflow } from './workflow.js';

export interface ConditionAtPath {
  condition: Condition;
  phase: Phase;
  /** In `workflow.yaml`. */
  path: ValuePath;
  /** Unique in its workflow. */
  name: string;
  /** The condition that it is a part of. */
  parent?: Condition;
}

/** Every condition of a workflow and each of its parts, in the order in which they are written. */
export function conditionsWithPaths({ phases }: Workflow): ConditionAtPath[] {
  return phases.flatMap((phase, position) => {
    const place = (condition: Condition, inner: ValuePath, parent?: Condition): ConditionAtPath[] => {
      const own = {
        condition,
        phase,
        parent,
        path: ['phases', position, ...inner],
        name: `${phase.id} ${describePath(inner)}`,
      };
      if (condition.kind === 'not') return [own, ...place(condition.of, [...inner, 'not'], condition)];
      const parts = 'of' in condition ? condition.of : [];
      return [own, ...parts.flatMap((part, index) => place(part, [...inner, condition.kind, index], condition))];
    };
    return [
      ...(phase.when ? place(phase.when, ['when']) : []),
      ...phase.prerequisites.flatMap((condition, index) => place(condition, ['prerequisites', index])),
      ...(phase.review_if ? place(phase.review_if, ['review_if']) : []),
    ];
  });
}
