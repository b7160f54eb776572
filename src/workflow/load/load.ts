import { basename, dirname } from 'node:path';
import { withPlace } from '../../base/errors.js';
import { displayPath, realTarget } from '../../base/fs/paths.js';
import { nearest, suggest } from '../../base/text/suggest.js';
import { parseData } from '../../input/yaml/data-file.js';
import { YamlFile } from '../../input/yaml/file.js';
import { byQualifiedName, type ExtensionSpec, SHIPPED_EXTENSIONS } from '../extension-spec.js';
import { type ExtensionUse, phaseIdsOf, type Workflow } from '../workflow.js';
import { projectFiles } from './check-globs.js';
import { checkReferences } from './check-references.js';
import { checkFolders } from './expand-folders.js';
import { shippedModule } from './locate.js';
import { NameChecker } from './names.js';
import { PROJECT_KEYS } from './project-file.js';
import { readCommands } from './read-commands.js';
import { readArtifactsDir } from './read-paths.js';
import { readPhases } from './read-phases.js';
import { ReferencedFiles } from './referenced-files.js';
import { workflowSchema } from './schema.js';

interface ExtensionSource<E extends ExtensionSpec> {
  /** The extensions that `uses` may name without a path. */
  supplied: E[];
  importModule(file: string): Promise<E>;
}

let plainSchema: ReturnType<typeof workflowSchema> | undefined;

/** Reads a `workflow.yaml` and the files that it names. Throws InvalidInput with every problem found. */
export async function readWorkflow<E extends ExtensionSpec>(
  given: string | YamlFile,
  root: string,
  source: ExtensionSource<E>,
): Promise<{ workflow: Workflow; extensions: E[] }> {
  const yaml = typeof given === 'string' ? new YamlFile(given) : given;
  const { file } = yaml;
  const files = new ReferencedFiles(yaml, root);
  const { extensions, uses } = await readUses(yaml, files, source);
  // Without an extension, each of its conditions and schemas would be reported as unknown too.
  if (yaml.problems.length > 0) return yaml.finish<never>(undefined);
  const specs = byQualifiedName(extensions, (extension) => extension.conditions);
  const addedSchemas = byQualifiedName(extensions, (extension) => extension.schemas);
  const names = new NameChecker(yaml, [...addedSchemas.keys()]);

  plainSchema ??= workflowSchema();
  const written = yaml.read(specs.size > 0 ? workflowSchema([...specs.keys()]) : plainSchema);
  if (!written) return yaml.finish<never>(undefined);

  const needsAjv = extensions.length > 0 || Object.keys(written.schemas).length > 0;
  const ajv = needsAjv ? await import('../../input/json-schema.js') : undefined;
  const validate = (schema: unknown, value: unknown): string[] => ajv?.validatorFor(schema)(value) ?? [];
  const schemas = Object.entries(written.schemas).map(([name, path]) => {
    const parse = (schemaFile: string, text: string): unknown => {
      const schema = parseData(schemaFile, text);
      ajv?.assertValidSchema(schema);
      return schema;
    };
    return [name, files.read(['schemas', name], path, parse)] as const;
  });

  checkReferences(names, written);
  const phases = readPhases({ names, specs, validate }, written.phases, projectFiles(root)).map((phase, index) => {
    const at = ['phases', index, 'instructions'];
    return { ...phase, instructions: phase.instructions && files.read(at, phase.instructions, (_, text) => text) };
  });
  checkFolders(yaml, phases, extensions);
  const workflow: Workflow = {
    name: written.name ?? basename(dirname(file)),
    source: files.portable(realTarget(file)),
    artifacts_dir: readArtifactsDir(yaml, written.artifacts_dir),
    label_prefix: written.label_prefix,
    tiers: written.tiers,
    default_tier: written.default_tier,
    decisions: written.decisions,
    commands: readCommands(yaml, written.commands),
    schemas: Object.fromEntries([...addedSchemas, ...schemas]),
    invariants: written.invariants,
    uses,
    own_files: files.inProject(),
    phases,
  };
  checkToolPhases(yaml, workflow, extensions);
  return yaml.finish({ workflow, extensions });
}

/** Reports only the phase names that look like typos, because an extension may serve several workflows. */
function checkToolPhases(yaml: YamlFile, workflow: Workflow, extensions: ExtensionSpec[]): void {
  const ids = phaseIdsOf(workflow);
  const own = extensions.filter(({ name }) => !SHIPPED_EXTENSIONS.includes(name));
  for (const [tool, { phases = [] }] of byQualifiedName(own, ({ tools }) => tools)) {
    for (const id of phases) {
      const intended = ids.includes(id) ? undefined : nearest(id, ids);
      if (intended !== undefined && !phases.includes(intended))
        yaml.report(['uses'], `the tool ${tool} is for a phase "${id}", and there is none.`, suggest(id, ids));
    }
  }
}

async function readUses<E extends ExtensionSpec>(
  yaml: YamlFile,
  files: ReferencedFiles,
  source: ExtensionSource<E>,
): Promise<{ extensions: E[]; uses: ExtensionUse[] }> {
  const extensions: E[] = [];
  const uses: ExtensionUse[] = [];
  const raw = yaml.raw(['uses']);
  const written: unknown[] = Array.isArray(raw) ? raw : [];
  for (const [index, item] of written.entries()) {
    if (typeof item === 'object') continue;
    const use = String(item);
    const at = ['uses', index];
    const isPath = /[./\\]/.test(use);
    const module = isPath ? files.locate(at, use) : undefined;
    let extension = source.supplied.find(({ name }) => name === use);
    if (!extension && SHIPPED_EXTENSIONS.includes(use)) extension = await source.importModule(shippedModule(use));
    if (!isPath && !extension) {
      const known = [...SHIPPED_EXTENSIONS, ...source.supplied.map(({ name }) => name)];
      const remedy = suggest(use, known, `Give a module's path, such as ./${use}.mjs.`);
      yaml.report(at, `there is no extension "${use}".`, remedy);
    }
    try {
      if (module !== undefined) extension = await source.importModule(module);
    } catch (error) {
      const remedy =
        error instanceof SyntaxError
          ? `"node ${displayPath(module ?? use)}" shows the line.`
          : 'An extension is the default export of a JavaScript module; see docs/guides/extensions.md.';
      yaml.report(at, `"${use}" cannot be loaded: ${withPlace(error)}`, remedy);
    }
    if (!extension) continue;
    const { name } = extension;
    if (PROJECT_KEYS.includes(name) || uses.some((other) => other.name === name)) {
      yaml.report(at, `the name "${name}" is taken.`, 'Give the extension another name.');
    }
    extensions.push(extension);
    uses.push({ name, module: module && files.portable(module) });
  }
  return { extensions, uses };
}
