import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isFolder, listFolder } from '../../base/fs/files.js';
import { displayPath, findUp, PROJECT_FILE, STATE_DIR } from '../../base/fs/paths.js';
import { inRepository } from '../../base/process/git.js';
import { isProgram, which } from '../../base/process/which.js';
import { plural } from '../../base/text/plural.js';
import { describeProblems } from '../../input/problems.js';
import { loadWorkflow } from '../../runtime/load-workflow.js';
import { Runtime } from '../../runtime/runtime.js';
import { projectNotifySettings } from '../../workflow/load/project-file.js';
import { describeCommand, type Workflow } from '../../workflow/workflow.js';
import { projectWorkflows } from '../shared/project-workflows.js';
import { withWorkspace } from '../shared/sql-workspace.js';
import { type Diagnosis, type DoctorResult, examine, found } from './diagnosis.js';

/** Checks the project's workflows, workspace and runs. It connects only to a shared store, and runs none of their commands. */
export async function examineProject(root: string, env: NodeJS.ProcessEnv): Promise<Diagnosis[]> {
  const own = projectWorkflows(root);
  const all: Diagnosis[] = [];
  let usesSql = existsSync(join(root, 'workspace.yaml'));
  // A project with no workflow of its own most likely uses the shipped delivery workflow.
  for (const name of own.length > 0 || usesSql ? own : ['delivery']) {
    const check = async (): Promise<DoctorResult[]> => {
      const { file, workflow, warnings } = await loadWorkflow(name, { root });
      usesSql ||= workflow.uses.some((use) => use.name === 'sql');
      return [
        found('ok', `${workflow.name} is valid${own.length > 0 ? `, in ${displayPath(file)}` : ''}`),
        // With several workflows, a setting that one does not use may be meant for another.
        ...(own.length === 1 ? warnings : []).map((warning) => found('warning', describeProblems([warning]))),
        ...commandErrors(workflow, root, env).map((error) => found(own.length > 0 ? 'problem' : 'warning', error)),
      ];
    };
    all.push(...(await examine('workflow', check)));
  }
  if (usesSql) all.push(...(await examine('workspace', workspaceFindings)));
  all.push(...(await examine('notify', async () => webhookFindings(root, env))));
  return [...all, ...(await examine('runs', () => runFindings(root)))];
}

function webhookFindings(root: string, env: NodeJS.ProcessEnv): DoctorResult[] {
  const variable = projectNotifySettings(root)?.webhook;
  if (variable === undefined || env[variable]) return [];
  return [found('warning', `${variable} is not set, so this machine sends no notification`)];
}

async function workspaceFindings(): Promise<DoctorResult[]> {
  const file = await withWorkspace({}, async ({ config }) => config.file);
  return [found('ok', `${displayPath(file)} is valid; "sql db check" tries its login`)];
}

function commandErrors({ name, commands }: Workflow, root: string, env: NodeJS.ProcessEnv): string[] {
  return Object.entries(commands).flatMap(([key, { argv, cwd, env: own }]) => {
    const error = whyCannotRun(argv, join(root, cwd), { ...env, ...own });
    const remedy = `If that is not the project's command, set commands.${key} in ${PROJECT_FILE}.`;
    return error ? `${name} runs "${describeCommand({ argv })}" as its command "${key}", but ${error}. ${remedy}` : [];
  });
}

function whyCannotRun([program = '', verb]: string[], cwd: string, env: NodeJS.ProcessEnv): string | undefined {
  if (program === 'runthrough') return undefined;
  if (!isFolder(cwd)) return `there is no folder ${displayPath(cwd)}`;
  if (program.includes('/')) return isProgram(resolve(cwd, program)) ? undefined : `${program} is not a program`;
  if (!which(program, env)) return `there is no ${program} on PATH`;
  const needsManifest = program === 'npm' && (verb === 'test' || verb === 'run');
  return needsManifest && !findUp(cwd, ['package.json']) ? 'there is no package.json' : undefined;
}

async function runFindings(root: string): Promise<DoctorResult[]> {
  const runtime = new Runtime({ root });
  if (runtime.shared) {
    const { name, kind } = await runtime.shared.login();
    return [found('ok', `in the store at ${runtime.shared.database.location}, as the ${kind} ${name}`)];
  }
  const runs = await runtime.list();
  const old = join(root, STATE_DIR, 'runs');
  const leftovers = (inRepository(root, process.env) ? listFolder(old) : []).map(({ name }) =>
    found(
      'warning',
      `${displayPath(join(old, name))} is not used, because the repository has a run of that name. Remove it once you have what you need.`,
    ),
  );
  const errors = runs.flatMap((run) => ('error' in run ? found('problem', run.error) : []));
  return [...(errors.length > 0 ? errors : [found('ok', plural(runs.length, 'run'))]), ...leftovers];
}
