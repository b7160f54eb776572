import type { SourceLocation } from '../../input/problems.js';
import { YamlFile } from '../../input/yaml/file.js';
import type { ValuePath } from '../../input/zod-issues.js';
import { describeCondition } from '../../workflow/condition.js';
import { conditionsWithPaths } from '../../workflow/condition-paths.js';
import type { Workflow } from '../../workflow/workflow.js';
import { workflowFor } from '../load/load.js';
import { coverageKey, type ScenarioReport } from '../run/run-report.js';

/** Something in a workflow that a scenario can reach. */
export interface CoverageGoal extends SourceLocation {
  kind: 'phase' | 'condition' | 'tier' | 'way_back';
  /** The phase that it belongs to. */
  phase?: string;
  /** For a reopening: what causes it. */
  via?: 'changes' | 'blocked' | 'halted';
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

/** The coverage of each workflow that these scenarios were played on. */
export async function coverageOf(reports: ScenarioReport[]): Promise<WorkflowCoverage[]> {
  const all: WorkflowCoverage[] = [];
  for (const file of new Set(reports.map(({ workflowFile }) => workflowFile))) {
    const counts = new Map<string, number>();
    for (const name of reports.flatMap(({ workflowFile, covered }) => (workflowFile === file ? covered : [])))
      counts.set(name, (counts.get(name) ?? 0) + 1);
    const { workflow } = await workflowFor(file, undefined, {});
    const yaml = new YamlFile(file);
    const goals = goalsOf(workflow).map(({ at, name, ...goal }) => ({
      ...yaml.place(at),
      ...goal,
      reached: counts.get(name) ?? 0,
    }));
    all.push({ file, workflow, goals: goals.sort((a, b) => (a.line ?? 0) - (b.line ?? 0)) });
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
  const phases = workflow.phases.flatMap(({ id: phase, on_changes, on_blocked }, position): GoalSpec[] => {
    const at = ['phases', position];
    const back = (key: string, via: 'changes' | 'blocked' | 'halted', what: string): GoalSpec => ({
      kind: 'way_back',
      phase,
      via,
      at: [...at, key],
      name: coverageKey.wayBack(phase, via),
      what,
    });
    return [
      { kind: 'phase', phase, at, name: coverageKey.phase(phase), what: `the phase ${phase}` },
      ...(on_changes === phase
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
