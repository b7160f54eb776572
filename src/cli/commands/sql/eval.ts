import { resolve } from 'node:path';
import { Supervisor, type SupervisorOptions } from '../../../agents/supervisor/supervisor.js';
import { RunthroughError } from '../../../base/errors.js';
import { removeFolder, temporaryFolder } from '../../../base/fs/files.js';
import { projectRoot } from '../../../base/fs/paths.js';
import { firstLine } from '../../../base/text/printable.js';
import { formatUsage, type Usage } from '../../../base/usage.js';
import { InvalidInput } from '../../../input/problems.js';
import { Runtime } from '../../../runtime/runtime.js';
import { QueryError, type ResultSet } from '../../../sql/db/database.js';
import { FILES } from '../../../sql/flow/context.js';
import { agreeableAnswer, readQuestions, rowDifference } from '../../../sql/workspace/evaluation.js';
import type { Workspace } from '../../../sql/workspace/workspace.js';
import type { Workflow } from '../../../workflow/workflow.js';
import { EXIT, type Invocation } from '../../invocation.js';
import { failure, quoted, styled, success } from '../../output.js';
import { sqlWorkflow } from '../../shared/sql-question.js';
import { contextOf, defaultWorkspaceFile, inWorkspace, progressBar } from '../../shared/sql-workspace.js';
import { abortOnSignal, supervisorOptions } from '../../shared/supervision.js';

/** What an agent made of one question. `sql` is absent if it got no query past the gate, and `reason` says why. */
type Attempt = { sql?: string; reason?: string; interruptions: number; usage: Usage };

const REVIEWER = { name: 'sql-eval', atTerminal: true };
const MAX_INTERRUPTIONS = 20;

/** Has an agent answer each question with no person, and compares its rows with the gold query's. It fails if any differ. */
export const evaluate = inWorkspace(async (workspace, { args: [file], options, out }: Invocation<'sql eval'>) => {
  const questions = readQuestions(file);
  const project = projectRoot('.');
  const settings = { workspace: resolve(options.workspace ?? defaultWorkspaceFile(project)), project };
  const { workflow } = await sqlWorkflow(options.workflow, settings, out);
  const supervision = { ...supervisorOptions(project, options), signal: abortOnSignal() };
  // Every gold query is tried first, so that a mistake in one costs no model calls.
  for (const [at, { sql }] of questions.entries()) await goldRows(workspace, sql, file, at);
  await supervision.resolveAgent(workflow.phases[0]?.role ?? 'agent');
  await workspace.prepare(progressBar(out));

  const results = [];
  for (const [at, { question, sql: gold }] of questions.entries()) {
    const attempt = await answer(workflow, question, supervision);
    if (supervision.signal.aborted) return Number(supervision.signal.reason);
    const compare = async (sql: string): Promise<string | undefined> =>
      rowDifference(await goldRows(workspace, gold, file, at), await workspace.queries.allRows(sql));
    const reason = attempt.sql === undefined ? attempt.reason : await compare(attempt.sql).catch(messageOfQueryError);
    results.push({ question, ok: reason === undefined, ...attempt, reason });
    const title = `${firstLine(question, 100)}  (${formatUsage(attempt.usage)})`;
    out.print(
      reason === undefined
        ? [success(title)]
        : [failure(title), `  ${reason}`, ...(attempt.sql ? quoted(attempt.sql.trim(), '  ', 40) : [])],
    );
  }
  const passed = results.filter(({ ok }) => ok).length;
  out.data({ ok: passed === results.length, passed, total: results.length, results });
  out.print(['', styled('bold', `${passed} of ${results.length} have the gold rows.`)]);
  return passed === results.length ? EXIT.done : EXIT.failed;
});

function messageOfQueryError(error: unknown): string {
  if (error instanceof QueryError) return error.message;
  throw error;
}

function goldRows({ queries }: Workspace, sql: string, file: string, at: number): Promise<ResultSet> {
  return queries.allRows(sql).catch((error) => {
    throw new InvalidInput([
      { file, message: `the query of question ${at + 1} fails: ${messageOfQueryError(error)}`, remedy: 'Fix it.' },
    ]);
  });
}

/** Nobody approves these runs, so they are kept apart from the project's, and deleted. */
async function answer(workflow: Workflow, task: string, supervision: SupervisorOptions): Promise<Attempt> {
  const root = temporaryFolder('eval');
  try {
    const runtime = new Runtime({ root, scratch: true });
    const { id, outcome, reasons } = await runtime.start(workflow, { task, by: REVIEWER, id: 'eval' });
    if (outcome === 'refused') throw new RunthroughError('usage', reasons.join('\n'));
    let interruptions = 0;
    const hasQuery = async (): Promise<boolean> =>
      (await runtime.status(id)).phases.some((phase) => phase.id === 'final_sql' && phase.state === 'approved');
    const reviewer = async (): Promise<'go_on' | 'leave'> => {
      if (++interruptions > MAX_INTERRUPTIONS) return 'leave';
      await runtime.execute(id, { ...agreeableAnswer(await runtime.status(id)), by: REVIEWER });
      return 'go_on';
    };
    const { usage, ...stop } = await new Supervisor(runtime, id, {
      ...supervision,
      reviewer,
      isDone: hasQuery,
    }).supervise();
    if (await hasQuery()) return { sql: (await contextOf(runtime, id)).read(FILES.final), interruptions, usage };
    const { phase, blocked } = await runtime.status(id);
    const why = 'message' in stop ? stop.message : blocked.join(' ') || `The run is ${stop.reason}.`;
    return { reason: `It stopped in ${phase}. ${why}`, interruptions, usage };
  } finally {
    removeFolder(root);
  }
}
