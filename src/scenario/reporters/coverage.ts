import type { SourceLocation } from '../../input/problems.js';
import type { ValuePath } from '../../input/zod-issues.js';
import { callPath, callsOf } from '../../workflow/children.js';
import { describeCondition } from '../../workflow/condition.js';
import { conditionsWithPaths } from '../../workflow/condition-paths.js';
import { openWorkflow } from '../../workflow/load/extends.js';
import type { Workflow } from '../../workflow/workflow.js';
import { workflowsUnder } from '../load/load.js';
import { coverageKey, type ScenarioReport } from '../run/run-report.js';

/** Something in a workflow that a scenario can reach. */
export interface CoverageGoal extends SourceLocation {
  kind: 'phase' | 'condition' | 'tier' | 'way_back' | 'child' | 'append';
  /** The phase that it belongs to. */
  phase?: string;
  /** For a reopening: what causes it. */
  via?: 'changes' | 'blocked' | 'halted' | 'rounds';
  what: string;
  /** How many scenarios reached it. */
  reached: number;
}

/** Every coverage goal of one workflow, in the order of its file. */
export interface WorkflowCoverage {
  file: string;
  workflow: Workflow;
  goals: CoverageGoal[];
}

/** Coverage totals, as `--json` prints them. */
export interface CoverageTotals {
  total: number;
  reached: number;
  missing: Omit<CoverageGoal, 'reached'>[];
}

/** The coverage of each workflow that these scenarios were played on, and of its children's. */
export async function coverageOf(reports: ScenarioReport[]): Promise<WorkflowCoverage[]> {
  const all: WorkflowCoverage[] = [];
  for (const { file, workflow } of await workflowsUnder(reports.map(({ workflowFile }) => workflowFile))) {
    const counts = new Map<string, number>();
    for (const name of reports.flatMap(({ covered }) => covered[file] ?? []))
      counts.set(name, (counts.get(name) ?? 0) + 1);
    const yaml = openWorkflow(file);
    const goals = goalsOf(workflow).map(({ at, name, ...goal }) => ({
      ...yaml.place(at),
      ...goal,
      reached: counts.get(name) ?? 0,
    }));
    all.push({
      file,
      workflow,
      goals: goals.sort((a, b) => a.file.localeCompare(b.file) || (a.line ?? 0) - (b.line ?? 0)),
    });
  }
  return all;
}

/** Adds up the coverage of several workflows. */
export function tally(workflows: WorkflowCoverage[]): CoverageTotals {
  const goals = workflows.flatMap((one) => one.goals);
  const missing = goals.flatMap(({ reached, ...goal }) => (reached === 0 ? goal : []));
  return { total: goals.length, reached: goals.length - missing.length, missing };
}

type GoalSpec = Pick<CoverageGoal, 'kind' | 'phase' | 'via' | 'what'> & { at: ValuePath; name: string };

function goalsOf(workflow: Workflow): GoalSpec[] {
  const tiers = Object.keys(workflow.tiers).map(
    (tier): GoalSpec => ({ kind: 'tier', at: ['tiers', tier], name: coverageKey.tier(tier), what: `tier ${tier}` }),
  );
  const phases = workflow.phases.flatMap((one, position): GoalSpec[] => {
    const { id: phase, on_changes, on_blocked, review_rounds, appends = [] } = one;
    const at = ['phases', position];
    const back = (key: string, via: NonNullable<CoverageGoal['via']>, what: string): GoalSpec => ({
      kind: 'way_back',
      phase,
      via,
      at: [...at, key],
      name: coverageKey.wayBack(phase, via),
      what,
    });
    return [
      { kind: 'phase', phase, at, name: coverageKey.phase(phase), what: `the phase ${phase}` },
      ...callsOf(one).map((call): GoalSpec => {
        const what =
          call.name === undefined
            ? `a child for an item, at ${phase}`
            : `the child ${call.name} of ${phase}, to its end`;
        return {
          kind: 'child',
          phase,
          at: [...at, ...callPath(call)],
          name: coverageKey.child(phase, call.name),
          what,
        };
      }),
      ...appends.map((path, index): GoalSpec => {
        return {
          kind: 'append',
          phase,
          at: [...at, 'appends', index],
          name: coverageKey.appended(phase, path),
          what: `${phase} appending to ${path}`,
        };
      }),
      ...(review_rounds
        ? [back('review_rounds', 'rounds', `the halt at ${phase}, on request for changes ${review_rounds}`)]
        : []),
      ...(on_changes === phase || review_rounds === 1
        ? []
        : [back('on_changes', 'changes', `going back from ${phase} to ${on_changes}, on a request for changes`)]),
      ...(on_blocked && on_blocked.attempts > 1
        ? [back('on_blocked', 'blocked', `going back from ${phase} to ${on_blocked.reopen}, on a blocked claim`)]
        : []),
      ...(on_blocked ? [back('on_blocked', 'halted', `the halt at ${phase}, on attempt ${on_blocked.attempts}`)] : []),
    ];
  });
  // A `not` needs no goal of its own, since it is true exactly when its operand is false.
  const conditions = conditionsWithPaths(workflow).filter(({ condition }) => condition.kind !== 'not');
  const outcomes = conditions.flatMap(({ condition, phase: { id: phase }, path, name }) =>
    [true, false].map(
      (holds): GoalSpec => ({
        kind: 'condition',
        phase,
        at: path,
        name: coverageKey.condition(name, holds),
        what: `${holds} ${path.includes('when') ? 'on entry to' : 'at'} ${phase}: ${describeCondition(condition)}`,
      }),
    ),
  );
  return [...tiers, ...phases, ...outcomes];
}
