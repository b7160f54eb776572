import type { YamlFile } from '../../input/yaml/file.js';
import { mapWorkflows } from '../children.js';
import { byQualifiedName, type ExtensionSpec } from '../extension-spec.js';
import type { Phase, Workflow } from '../workflow.js';
import { linkChildren } from './link-children.js';
import { normalPath } from './read-paths.js';

/** A whole glob such as `{tester.tests}` or `!{tester.tests}`, which expands to folders in an extension's settings. */
const PLACEHOLDER = /^(!?)\{([a-z][\w-]*\.[a-z][\w-]*)\}$/i;

const escapeGlob = (path: string): string => path.replace(/[*?!()[\]{}+@|]/g, '\\$&');

/** Reports each placeholder in `writes` and `reads` that no extension defines. */
export function checkFolders(yaml: YamlFile, phases: Phase[], extensions: ExtensionSpec[]): void {
  const known = [...byQualifiedName(extensions, ({ folders }) => folders).keys()];
  const remedy = 'Or list its extension under "uses".';
  for (const [index, phase] of phases.entries()) {
    for (const key of ['writes', 'reads'] as const) {
      for (const [at, glob] of (phase[key] ?? []).entries()) {
        const name = PLACEHOLDER.exec(glob)?.[2];
        if (name) yaml.checkName(['phases', index, key, at], 'set of folders', name, known, remedy);
      }
    }
  }
}

/** The last step of loading, which needs each extension's settings. */
export function finishWorkflow(workflow: Workflow, extensions: ExtensionSpec[]): Workflow {
  return linkChildren(mapWorkflows(workflow, (one) => withFolders(one, extensions)));
}

/** Replaces each placeholder with the folders that its extension's settings name. */
function withFolders(workflow: Workflow, extensions: ExtensionSpec[]): Workflow {
  const sets = byQualifiedName(extensions, ({ folders }) => folders);
  if (sets.size === 0) return workflow;
  const expand = (glob: string): string[] => {
    const [, sign, name = ''] = PLACEHOLDER.exec(glob) ?? [];
    const settings = workflow.uses.find((use) => name.startsWith(`${use.name}.`))?.settings;
    const folders = sets.get(name)?.(settings as never);
    return folders?.map((folder) => `${sign}${escapeGlob(normalPath(folder).replace(/\/$/, ''))}/**`) ?? [glob];
  };
  const phases = workflow.phases.map((phase) => ({
    ...phase,
    writes: phase.writes.flatMap(expand),
    reads: phase.reads?.flatMap(expand),
  }));
  return { ...workflow, phases };
}
