import { dirname, join, resolve } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { projectRoot } from '../../base/fs/paths.js';
import { InvalidInput } from '../../input/problems.js';
import { manifestsUnder, suiteOf } from './discover.js';
import { loadScenario, openManifest, type ScenarioLoadOptions } from './load.js';

/** The files and folders that playing these paths is known to read. A path with no scenario is returned itself. */
export async function inputsOf(paths: string[]): Promise<string[]> {
  const options: ScenarioLoadOptions = { cache: new Map() };
  const found: string[] = [];
  for (const path of paths) {
    try {
      for (const file of manifestsUnder([path])) found.push(suiteOf(file), ...(await namedBy(file, options)));
    } catch (error) {
      if (!(error instanceof RunthroughError)) throw error;
      found.push(resolve(path));
    }
  }
  return [...new Set(found)];
}

async function namedBy(manifest: string, options: ScenarioLoadOptions): Promise<string[]> {
  try {
    const { workflow, workflowFile, project, steps } = await loadScenario(openManifest(manifest), options);
    const root = projectRoot(dirname(workflowFile));
    const fixtures = steps.flatMap(({ value }) =>
      typeof value === 'object' && 'fixture' in value ? (value.fixture ?? []) : [],
    );
    const own = workflow.own_files.map((path) => join(root, path));
    const stepFiles = steps.map(({ source }) => source.place().file);
    return [workflowFile, ...own, ...(project ? [project] : []), ...fixtures, ...stepFiles];
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    return error.problems.map(({ file }) => file);
  }
}
