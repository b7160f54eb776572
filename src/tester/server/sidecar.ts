import { join } from 'node:path';
import * as z from 'zod';
import { newerFormat } from '../../base/errors.js';
import { staysInside } from '../../base/fs/paths.js';
import { filledText, orEmpty, text } from '../../input/fields.js';
import { describeLocation } from '../../input/problems.js';
import { YamlFile } from '../../input/yaml/file.js';
import type { ValuePath } from '../../input/zod-issues.js';
import { normalPath } from '../../workflow/load/read-paths.js';
import { IMAGE_PART, registryPathOf } from './names.js';

/** The name of the file that configures a tester server. */
export const SIDECAR = 'actor-agentic-context.yaml';
const CONTEXT = 'foundry-testing-actor/agentic-context/v1';
const LATER_CONTEXT = /^foundry-testing-actor\/agentic-context\/v([2-9]|[1-9]\d+)$/;

/** A component that the server writes tests for. */
export interface ComponentTests {
  name: string;
  /** Its tests root, ending in `/`. */
  tests: string;
  /** The folder of its test image's Dockerfile. If it is undefined, the built-in one for pytest is used. */
  dockerfile: string | undefined;
}

/** A validated sidecar file, with its defaults and placeholders filled in. */
export interface SidecarConfig {
  folder: string;
  capability: string;
  source_repo: string;
  registry_repo: string;
  implementation_repo: string;
  components: ComponentTests[];
  ground_in: GroundingSource[];
  warnings: string[];
}

type GroundingSource = z.output<typeof sourceSchema>;

const repo = text.pipe(z.string().regex(/^\w[\w.-]*\/\w[\w.-]*$/, 'Write it as owner/repo.'));
const componentSchema = z.object({
  name: text.pipe(z.string().regex(IMAGE_PART, 'Use small letters, digits and "-", as an image name does.')),
  tests: filledText.optional(),
  path: filledText.optional(),
  runner: filledText.optional(),
  dockerfile: filledText.optional(),
});
const sourceSchema = z.object({
  name: filledText,
  answers: filledText,
  fetch: z.array(text).min(1, 'Give the program and its arguments.'),
  into: filledText,
  load: z.enum(['eager', 'on-demand']),
});
// Unknown keys are ignored, since the file is shared with other tools.
const schema = z.object({
  context: filledText,
  engine: z.enum(['claude-code']),
  capability: filledText,
  source_repo: repo,
  registry_repo: repo,
  implementation_repo: repo.optional(),
  components: z.array(componentSchema).min(1, 'Give at least one component.'),
  ground_in: orEmpty(z.array(sourceSchema), []),
});

/** Reads the sidecar in a folder. Throws InvalidInput with all of its problems. */
export function readSidecar(folder: string): SidecarConfig {
  const yaml = new YamlFile(join(folder, SIDECAR));
  const stated = String(yaml.raw(['context']));
  if (LATER_CONTEXT.test(stated))
    throw newerFormat(describeLocation(yaml.place(['context'])), `its context is ${stated}`);
  const given = yaml.read(schema);
  if (!given) return yaml.finish<never>(undefined);
  const { context, capability, source_repo, registry_repo } = given;
  if (yaml.raw(['ground_in']) === undefined)
    yaml.report([], 'the key "ground_in" is missing.', 'Write "ground_in: []" if there is no source.');
  const imageParts = registryPathOf(capability)?.split('/');
  if (!imageParts?.every((part) => IMAGE_PART.test(part))) {
    const remedy = 'Write it with a CAP segment in the middle, as ACME.PARTS.CAP.SUP.007.WID.';
    yaml.report(['capability'], `"${capability}" gives no image path.`, remedy);
  }
  const components = readComponents(yaml, given.components);
  const placeholders = { capability, registry_repo, source_repo };
  const ground_in = readSources(yaml, given.ground_in, components, placeholders);

  const warnings: string[] = [];
  if (context !== CONTEXT) warnings.push(`context is "${context}", and not ${CONTEXT}. It is read as if it were.`);
  if (!ground_in.some(({ load }) => load === 'eager'))
    warnings.push('No source of ground_in is eager, so the agent starts with none in its context.');
  const implementation_repo = given.implementation_repo ?? `${source_repo.split('/')[0]}/${capability}-implementation`;
  return yaml.finish({ folder, ...placeholders, implementation_repo, components, ground_in, warnings });
}

function readComponents(yaml: YamlFile, given: z.output<typeof componentSchema>[]): ComponentTests[] {
  const components: ComponentTests[] = [];
  for (const [index, { name, ...keys }] of given.entries()) {
    const at = ['components', index];
    const rootKey = keys.tests === undefined ? 'path' : 'tests';
    const dockerKey = keys.runner === undefined ? 'dockerfile' : 'runner';
    const [root, docker] = [keys[rootKey], keys[dockerKey]];
    const tests = readPath(yaml, [...at, rootKey], root ?? 'none/');
    if (root === undefined) yaml.report(at, `${name} has no tests root.`, `Add "tests: ${name}/tests/".`);
    else if (!tests.endsWith('/') || tests === './') {
      const remedy = `Name a folder, with a "/" at its end, as ${name}/tests/.`;
      yaml.report([...at, rootKey], `"${root}" is not a tests root.`, remedy);
    }
    const twin = components.find((other) => other.name === name || other.tests === tests);
    if (twin) yaml.report(at, `this repeats the name or the root of ${twin.name}.`, 'Give each component its own.');
    components.push({ name, tests, dockerfile: docker && readPath(yaml, [...at, dockerKey], docker) });
  }
  return components;
}

function readSources(
  yaml: YamlFile,
  given: GroundingSource[],
  components: ComponentTests[],
  placeholders: Record<string, string>,
): GroundingSource[] {
  return given.map((source, index) => {
    const at = ['ground_in', index];
    const into = readPath(yaml, [...at, 'into'], source.into);
    const isTaken = given.slice(0, index).some((other) => normalPath(other.into) === into);
    if (/(^\.?|\/|^CLAUDE\.md)$/.test(into) || isTaken || components.some(({ tests }) => into.startsWith(tests))) {
      const remedy = 'Name a file of its own, outside the tests roots.';
      yaml.report([...at, 'into'], `"${source.into}" cannot hold this source.`, remedy);
    }
    const fill = (argument: string, position: number): string =>
      argument.replace(/\{([a-z][a-z_]*)\}/g, (whole, name: string) => {
        const isKnown = yaml.checkName([...at, 'fetch', position], 'placeholder', name, Object.keys(placeholders));
        return isKnown ? String(placeholders[name]) : whole;
      });
    return { ...source, into, fetch: source.fetch.map(fill) };
  });
}

function readPath(yaml: YamlFile, at: ValuePath, path: string): string {
  if (!staysInside(path) || /(^|[/\\])(\.\.|\.git)([/\\]|$)/i.test(path))
    yaml.report(
      at,
      `"${path}" is not a path inside the repository.`,
      'Give one from its root, without ".." or ".git".',
    );
  return normalPath(path);
}
