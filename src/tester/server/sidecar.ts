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

export const SIDECAR = 'actor-agentic-context.yaml';
const CONTEXT = 'foundry-testing-actor/agentic-context/v1';
const LATER_CONTEXT = /^foundry-testing-actor\/agentic-context\/v([2-9]|[1-9]\d+)$/;
const PLACEHOLDERS = ['capability', 'registry_repo', 'source_repo'] as const;

export interface TestedComponent {
  name: string;
  /** Its tests root, ending in `/`. */
  tests: string;
  /** The folder of its test image's Dockerfile. Left out, ours for pytest is used. */
  dockerfile: string | undefined;
}

export interface GroundingSource {
  name: string;
  answers: string;
  fetch: string[];
  into: string;
  load: 'eager' | 'on-demand';
}

export interface Sidecar {
  folder: string;
  capability: string;
  source_repo: string;
  registry_repo: string;
  implementation_repo: string;
  components: TestedComponent[];
  ground_in: GroundingSource[];
  warnings: string[];
}

const repo = text.pipe(z.string().regex(/^\w[\w.-]*\/\w[\w.-]*$/, 'Write it as owner/repo.'));
const folder = filledText.optional();

// Unknown keys are ignored, since the file is shared with other tools.
const schema = z.object({
  context: filledText,
  engine: z.enum(['claude-code']),
  capability: filledText,
  source_repo: repo,
  registry_repo: repo,
  implementation_repo: repo.optional(),
  components: z
    .array(
      z.object({
        name: text.pipe(z.string().regex(IMAGE_PART, 'Use small letters, digits and "-", as an image name does.')),
        tests: folder,
        path: folder,
        runner: folder,
        dockerfile: folder,
      }),
    )
    .min(1, 'Give at least one component.'),
  ground_in: orEmpty(
    z.array(
      z.object({
        name: filledText,
        answers: filledText,
        fetch: z.array(text).min(1, 'Give the program and its arguments.'),
        into: filledText,
        load: z.enum(['eager', 'on-demand']),
      }),
    ),
    [],
  ),
});

/** Throws InvalidInput with every fault. */
export function readSidecar(dir: string): Sidecar {
  const yaml = new YamlFile(join(dir, SIDECAR));
  const stated = String(yaml.raw(['context']));
  if (LATER_CONTEXT.test(stated))
    throw newerFormat(describeLocation(yaml.place(['context'])), `its context is ${stated}`);
  const written = yaml.read(schema);
  if (!written) return yaml.finish<never>(undefined);
  const { context, capability, source_repo, registry_repo } = written;
  if (yaml.raw(['ground_in']) === undefined)
    yaml.report([], 'the key "ground_in" is missing.', 'Write "ground_in: []" if there is no source.');
  if (
    !registryPathOf(capability)
      ?.split('/')
      .every((part) => IMAGE_PART.test(part))
  ) {
    yaml.report(
      ['capability'],
      `"${capability}" gives no image path.`,
      'Write it with a CAP segment in the middle, as ACME.PARTS.CAP.SUP.007.WID.',
    );
  }

  const inside = (at: ValuePath, path: string): string => {
    const normal = normalPath(path);
    if (!staysInside(path) || /(^|[/\\])(\.\.|\.git)([/\\]|$)/i.test(path)) {
      yaml.report(
        at,
        `"${path}" is not a path inside the repository.`,
        'Give one from its root, without ".." or ".git".',
      );
    }
    return normal;
  };
  const components = written.components.map(({ name, ...one }, index): TestedComponent => {
    const at = ['components', index];
    const [rootKey, dockerKey] = [
      one.tests === undefined ? 'path' : 'tests',
      one.runner === undefined ? 'dockerfile' : 'runner',
    ] as const;
    const [root, docker] = [one[rootKey], one[dockerKey]];
    const tests = inside([...at, rootKey], root ?? 'none/');
    if (root === undefined) yaml.report(at, `${name} has no tests root.`, `Add "tests: ${name}/tests/".`);
    else if (!tests.endsWith('/') || tests === './') {
      yaml.report(
        [...at, rootKey],
        `"${root}" is not a tests root.`,
        `Name a folder, with a "/" at its end, as ${name}/tests/.`,
      );
    }
    return { name, tests, dockerfile: docker && inside([...at, dockerKey], docker) };
  });
  for (const [index, { name, tests }] of components.entries()) {
    const twin = components.slice(0, index).find((other) => other.name === name || other.tests === tests);
    if (twin)
      yaml.report(
        ['components', index],
        `this repeats the name or the root of ${twin.name}.`,
        'Give each component its own.',
      );
  }

  const values = { capability, registry_repo, source_repo };
  const ground_in = written.ground_in.map((source, index): GroundingSource => {
    const at = ['ground_in', index];
    const into = inside([...at, 'into'], source.into);
    const isTaken = written.ground_in.slice(0, index).some((other) => normalPath(other.into) === into);
    if (/(^\.?|\/|^CLAUDE\.md)$/.test(into) || isTaken || components.some(({ tests }) => into.startsWith(tests))) {
      yaml.report(
        [...at, 'into'],
        `"${source.into}" cannot hold this source.`,
        'Name a file of its own, outside the tests roots.',
      );
    }
    const fill = (word: string, place: number): string =>
      word.replace(/\{([a-z][a-z_]*)\}/g, (whole, name: string) => {
        const known = PLACEHOLDERS.find((one) => one === name);
        yaml.refer([...at, 'fetch', place], 'placeholder', name, PLACEHOLDERS);
        return known ? values[known] : whole;
      });
    return { ...source, into, fetch: source.fetch.map(fill) };
  });

  const warnings = [
    ...(context === CONTEXT ? [] : [`context is "${context}", and not ${CONTEXT}. It is read as if it were.`]),
    ...(ground_in.some(({ load }) => load === 'eager')
      ? []
      : ['No source of ground_in is eager, so the agent starts with none in its context.']),
  ];
  const implementation_repo =
    written.implementation_repo ?? `${source_repo.split('/')[0]}/${capability}-implementation`;
  return yaml.finish({
    folder: dir,
    capability,
    source_repo,
    registry_repo,
    implementation_repo,
    components,
    ground_in,
    warnings,
  });
}
