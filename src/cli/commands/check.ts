import { checkWorkflow, type WorkflowFinding } from '../../analysis/check.js';
import type { GeneratedScenario } from '../../analysis/generate/walk-writer.js';
import { displayPath, realTarget } from '../../base/fs/paths.js';
import { memoize } from '../../base/memoize.js';
import { plural } from '../../base/text/plural.js';
import { describeProblems } from '../../input/problems.js';
import { annotationOf, type CiAnnotation } from '../../scenario/reporters/annotations.js';
import { workflowTree } from '../../workflow/children.js';
import { EXIT, type Invocation } from '../invocation.js';
import { type OutputLine, styled } from '../output.js';
import { withAnnotations } from '../shared/annotations.js';
import { tuneForSearch } from '../shared/v8-flags.js';
import { loadWorkflowArgument } from '../shared/workflow-argument.js';
import { writtenLines } from '../views/metrics.js';

type Finding = Omit<WorkflowFinding, 'pathSteps' | 'title' | 'workflowFile'> & Partial<GeneratedScenario>;

/** Validates a workflow and explores its states. It fails if any finding is an error. */
export function check(invocation: Invocation<'check'>): Promise<number> {
  return withAnnotations(invocation, (annotations) => explore(invocation, annotations));
}

async function explore({ args, options, out }: Invocation<'check'>, annotations: CiAnnotation[]): Promise<number> {
  const loaded = await loadWorkflowArgument(args[0], out);
  const { file, workflow, warnings } = loaded;
  const { name, phases, tiers, invariants } = workflow;
  let seen = 0;
  const onProgress = (): void => out.progress(`Exploring: ${++seen} states`);
  tuneForSearch();
  const { findings: found, ...exploration } = checkWorkflow(loaded, { maxStates: options.maxStates, onProgress });
  const writerFor = memoize(async (one: string) =>
    (await import('../../analysis/generate/walk-writer.js')).WalkWriter.open(realTarget(one)),
  );

  const findings: Finding[] = [];
  for (const { pathSteps, title, workflowFile, ...finding } of found) {
    const description = `A shortest walk for this finding: ${finding.message}`;
    const writer = options.out !== undefined && pathSteps.length > 0 ? await writerFor(workflowFile) : undefined;
    const written = await writer?.write({ pathSteps, title, description }, options.out ?? '');
    const severity = options.strict ? 'error' : finding.severity;
    findings.push({ ...finding, severity, ...written });
    annotations.push({ ...annotationOf(finding, title), level: severity });
    out.print([...findingLines({ ...finding, severity }), ...(written ? writtenLines(written, '  ') : []), '']);
  }
  const errors = findings.filter(({ severity }) => severity === 'error').length;
  const proved = exploration.proved && errors === 0;
  out.data({ valid: true, name, file, warnings, ...exploration, proved, findings });

  const counts = [plural(errors, 'error'), plural(findings.length - errors, 'warning')];
  const tally = counts.filter((count) => !count.startsWith('0'));
  const below = new Set(workflowTree(workflow).map(({ source }) => source)).size - 1;
  const sizes = [
    plural(phases.length, 'phase'),
    plural(Object.keys(tiers).length, 'tier'),
    plural(invariants.length, 'invariant'),
    ...(below > 0 ? [plural(below, 'child workflow')] : []),
  ];
  const sign = errors > 0 ? styled('red', '✗ ') : proved ? styled('green', '✓ ') : styled('yellow', '! ');
  const states = plural(exploration.states, 'state');
  const verdict = exploration.bounded
    ? 'It is not proved: the search stopped at its bound'
    : `${proved ? 'Proved over' : 'Explored'} ${states}`;
  const headline = `${name} ${errors > 0 ? 'fails the check' : 'is valid'}: ${sizes.join(', ')}.`;
  out.print([
    [sign, headline, styled('dim', `  ${displayPath(file)}`)],
    `  ${verdict}${tally.length > 0 ? `, with ${tally.join(' and ')}` : ''}.`,
  ]);
  return errors > 0 ? EXIT.failed : EXIT.done;
}

function findingLines(finding: Finding): OutputLine[] {
  const { severity, walk } = finding;
  return [
    [severity === 'error' ? styled('red', 'Error: ') : styled('yellow', 'Warning: '), describeProblems([finding])],
    ...(walk.length > 0 ? [styled('dim', `  Walk: ${walk.join(' → ')}`)] : []),
  ];
}
