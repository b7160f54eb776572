import { displayPath } from '../../base/fs/paths.js';
import { groupBy } from '../../base/group-by.js';
import type { SourceLocation } from '../../input/problems.js';
import { suiteOf } from '../load/discover.js';
import type { ScenarioResult } from '../play/play-scenario.js';
import type { StepReport } from '../run/run-report.js';
import { describeVisit } from '../trace.js';
import { tally, type WorkflowCoverage } from './coverage.js';
import { ARROW_TIP, graphSvg } from './graph-svg.js';
import { STYLE } from './html-style.js';
import { type EscapedMarkup, markup } from './markup.js';

const SIGNS = { passed: '✓', failed: '✗', skipped: '–' };

/** What the HTML report shows. */
export interface HtmlReport {
  results: ScenarioResult[];
  coverage: WorkflowCoverage[];
  mutation?: { total: number; killed: number; survivors: (SourceLocation & { meaning: string })[] };
}

/** Renders the report as one page that runs no script and loads nothing. */
export function toHtml({ results, coverage, mutation }: HtmlReport): string {
  const counts = (['passed', 'failed', 'skipped'] as const).flatMap((status) => {
    const { length } = results.filter((result) => result.status === status);
    return length > 0 || status === 'passed' ? markup`<span class="${status}">${length} ${status}</span>` : [];
  });
  const { reached, total } = tally(coverage);
  const failed = results.filter(({ status }) => status === 'failed');
  const others = results.filter(({ status }) => status !== 'failed');
  return markup`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Runthrough report</title>
<style>${STYLE}</style>
${ARROW_TIP}
<h1>Runthrough report</h1>
<p>${counts}<span>coverage ${reached} of ${total}</span>${mutation && markup`<span>${mutation.killed} of ${mutation.total} mutants killed</span>`}</p>
${scenarios('Failed', failed)}${coverage.map((one) => workflowSection(one, mutation))}${scenarios(failed.length > 0 ? 'Other scenarios' : 'Scenarios', others)}</html>
`.source;
}

function workflowSection(coverage: WorkflowCoverage, mutation: HtmlReport['mutation']): EscapedMarkup {
  const { file, workflow, goals } = coverage;
  const table = (heads: string[], rows: (string | number | undefined)[][]): EscapedMarkup =>
    rows.length === 0
      ? markup`<p class="passed">None.</p>`
      : markup`<table><tr>${heads.map((head) => markup`<th>${head}`)}${rows.map((row) => markup`\n<tr>${row.map((cell) => markup`<td>${cell}`)}`)}</table>`;
  const missing = goals.filter(({ reached }) => reached === 0).map(({ line, what }) => [line, what]);
  const survivors = mutation?.survivors.filter((one) => one.file === file).map(({ line, meaning }) => [line, meaning]);
  const reached = goals.flatMap(({ line, what, reached }) => (reached > 0 ? [[line, what, reached]] : []));
  return markup`<h2>${workflow.name} <span class="dim">${displayPath(file)}</span></h2>
<section class="sides">${graphSvg(coverage)}<div>
<h3>Not reached</h3>${table(['Line', 'What'], missing)}
${survivors && markup`<h3>Surviving mutants</h3>${table(['Line', 'Meaning'], survivors)}`}
<details${missing.length + (survivors?.length ?? 0) === 0 && markup` open`}><summary>Reached: ${reached.length} of ${goals.length}</summary>${table(['Line', 'What', 'Scenarios'], reached)}</details>
</div></section>
`;
}

function scenarios(heading: string, results: ScenarioResult[]): EscapedMarkup | false {
  const suites = groupBy(results, ({ file }) => suiteOf(file)).map(
    (suite) => markup`<h3 class="dim">${displayPath(suiteOf(suite[0].file))}</h3>\n${suite.map(scenario)}`,
  );
  return results.length > 0 && markup`<h2>${heading}</h2>\n${suites}`;
}

function scenario({ name, status, description, requirement, message, walk, report }: ScenarioResult): EscapedMarkup {
  return markup`<details class="scenario"${status === 'failed' && markup` open`}>
<summary><span class="${status}" title="${status}">${SIGNS[status]}</span> <b>${name}</b> <span class="dim">${walk.map(describeVisit).join(' → ')}</span></summary>
${description && markup`<p>${description}</p>`}${requirement && markup`<p class="dim">Requirement: ${requirement}</p>`}
${message && markup`<pre>${message}</pre>`}<ol>${report?.steps.map(stepItem)}</ol>
</details>
`;
}

function stepItem({ description, outcome, events }: StepReport): EscapedMarkup | false {
  const lines = events.map(
    ({ line, details }) => markup`<div>${line}</div>${details.length > 0 && markup`<pre>${details.join('\n')}</pre>`}`,
  );
  const action = description && markup`<div class="${outcome === 'accepted' ? 'dim' : outcome}">${description}</div>`;
  return (description !== undefined || lines.length > 0) && markup`<li>${action}${lines}\n`;
}
