import { describePath, type ValuePath } from '../input/zod-issues.js';
import { callPath, callsOf } from './children.js';
import { type Condition, leavesOf } from './condition.js';
import type { Phase, Workflow } from './workflow.js';

/** A condition with its place in the workflow, for coverage and mutation. */
export interface ConditionAtPath {
  condition: Condition;
  phase: Phase;
  /** Its path in `workflow.yaml`. */
  path: ValuePath;
  /** Unique in its workflow. */
  name: string;
  /** The condition that it is a part of. */
  parent?: Condition;
}

/** Every written condition of a workflow and each of its parts, in order. */
export function conditionsWithPaths({ phases }: Workflow): ConditionAtPath[] {
  return phases.flatMap((phase, position) => {
    const visit = (condition: Condition, inner: ValuePath, parent?: Condition): ConditionAtPath[] => {
      const name = `${phase.id} ${describePath(inner)}`;
      const own = { condition, phase, parent, path: ['phases', position, ...inner], name };
      if (condition.kind === 'not') return [own, ...visit(condition.of, [...inner, 'not'], condition)];
      const parts = 'of' in condition ? condition.of : [];
      return [own, ...parts.flatMap((part, index) => visit(part, [...inner, condition.kind, index], condition))];
    };
    return [
      ...(phase.when ? visit(phase.when, ['when']) : []),
      ...callsOf(phase).flatMap((call) => (call.when ? visit(call.when, [...callPath(call), 'when']) : [])),
      ...phase.prerequisites
        .filter((condition) => leavesOf(condition).every(({ kind }) => kind !== 'file_lists'))
        .flatMap((condition, index) => visit(condition, ['prerequisites', index])),
      ...(phase.review_if ? visit(phase.review_if, ['review_if']) : []),
    ];
  });
}
