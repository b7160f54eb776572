import { resolve } from 'node:path';
import * as z from 'zod/mini';
import { checkOptions, LIST } from '../base/check-arguments.js';
import { RunthroughError } from '../base/errors.js';
import { projectRoot } from '../base/fs/paths.js';
import { suggest } from '../base/text/suggest.js';
import type { Problem } from '../input/problems.js';
import { readWorkflow } from '../workflow/load/load.js';
import { locateWorkflow, shippedNames } from '../workflow/load/locate.js';
import { adaptToProject } from '../workflow/load/project-file.js';
import type { Workflow } from '../workflow/workflow.js';
import { importExtension } from './extensions/import.js';
import type { Extension } from './extensions/types.js';

/** What `loadWorkflow` takes. */
export interface LoadOptions {
  /** The project whose `runthrough.yaml` applies. Default: the one that holds the current folder. */
  root?: string;
  /** Extensions that `uses` may name without a path. Give the Runtime the same ones. */
  extensions?: Extension[];
}

/** A checked workflow, with its file and the extensions that it uses. */
export interface LoadedWorkflow {
  file: string;
  workflow: Workflow;
  extensions: Extension[];
  warnings: Problem[];
  /** @internal The project for which it was loaded. */
  root: string;
}

/** Loads a workflow by file, folder or shipped name, as the project would run it. Throws InvalidInput with every error. */
export async function loadWorkflow(name: string, options: LoadOptions = {}): Promise<LoadedWorkflow> {
  checkOptions(options, { root: z.string(), extensions: LIST });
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
  return { file, root, extensions, ...(await adaptToProject(workflow, extensions, root)) };
}
