import { resolve } from 'node:path';
import { RunthroughError } from '../base/errors.js';
import { requireOptions } from '../base/form.js';
import { projectRoot } from '../base/fs/paths.js';
import { suggest } from '../base/text/suggest.js';
import type { Problem } from '../input/problems.js';
import { readWorkflow } from '../workflow/load/load.js';
import { locateWorkflow, shippedNames } from '../workflow/load/locate.js';
import { adaptToProject } from '../workflow/load/project-file.js';
import type { Workflow } from '../workflow/workflow.js';
import { importExtension } from './extensions/import.js';
import type { Extension } from './extensions/types.js';

export interface LoadOptions {
  /** The project whose `runthrough.yaml` applies. Default: the one that holds the current folder. */
  root?: string;
  /** Extensions that `uses` may name without a path. Give the Runtime the same ones. */
  extensions?: Extension[];
}

export interface LoadedWorkflow {
  file: string;
  workflow: Workflow;
  extensions: Extension[];
  warnings: Problem[];
}

/** Loads a workflow by file, folder or shipped name, as the project would run it. Throws InvalidInput with every fault. */
export async function loadWorkflow(name: string, options: LoadOptions = {}): Promise<LoadedWorkflow> {
  requireOptions(options, { root: 'text?', extensions: 'list?' });
  const file = locateWorkflow(name, '.');
  if (file === undefined) {
    const remedy = suggest(name, shippedNames(), 'Or give the path of a workflow.yaml, or of its folder.');
    throw new RunthroughError('usage', `There is no workflow "${name}". ${remedy}`);
  }
  const root = resolve(options.root ?? projectRoot('.'));
  const { workflow, extensions } = await readWorkflow(file, root, {
    supplied: options.extensions ?? [],
    importModule: importExtension,
  });
  return { file, extensions, ...(await adaptToProject(workflow, extensions, root)) };
}
