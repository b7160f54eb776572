import { resolve } from 'node:path';
import { RunthroughError } from '../../../base/errors.js';
import { displayPath } from '../../../base/fs/paths.js';
import { describeProblems, InvalidInput } from '../../../input/problems.js';
import { cardErrors, renderCards } from '../../../tester/server/cards.js';
import { checkRegistry } from '../../../tester/server/config.js';
import { actorOf, branchOf, imageOf, registryPathOf, tagNameOf } from '../../../tester/server/names.js';
import { readSidecar, SIDECAR } from '../../../tester/server/sidecar.js';
import { EXIT, type Invocation } from '../../invocation.js';

const MARKS = { ok: 'ok', warning: '!', problem: 'FAIL' };

type LintResult = { status: keyof typeof MARKS; message: string };

/** Writes the cards that the sidecar implies. */
export async function writeCards({ args: [dir = '.'], out }: Invocation<'tester render-cards'>): Promise<void> {
  const folder = resolve(dir);
  const files = renderCards(readSidecar(folder).capability, folder);
  out.data({ files });
  out.print(files.map((file) => `Wrote ${displayPath(file)}`));
}

/** Checks the sidecar and any cards. It fails if it finds a problem. */
export async function lint({ args: [dir = '.'], out }: Invocation<'tester lint'>): Promise<number> {
  const checks = checkSidecar(resolve(dir));
  const ok = checks.every(({ status }) => status !== 'problem');
  out.data({ ok, checks });
  out.print(checks.map(({ status, message }) => `${MARKS[status].padEnd(4)} ${message.replace(/\s*\n\s*/g, ' ')}`));
  return ok ? EXIT.done : EXIT.failed;
}

function checkSidecar(folder: string): LintResult[] {
  const withStatus = (status: LintResult['status'], messages: string[]): LintResult[] =>
    messages.map((message) => ({ status, message }));
  try {
    const { capability, components, warnings } = readSidecar(folder);
    const errors = cardErrors(capability, folder);
    const cards = errors ? 'The cards agree with what is served.' : 'There are no cards, so serve renders its own.';
    return [
      ...withStatus('ok', [`${SIDECAR}: ${capability}, with ${components.map(({ name }) => name).join(', ')}`]),
      ...withStatus('warning', warnings),
      ...(errors?.length ? withStatus('problem', errors) : withStatus('ok', [cards])),
    ];
  } catch (error) {
    if (error instanceof RunthroughError && error.code === 'newer') return withStatus('problem', [error.message]);
    if (!(error instanceof InvalidInput)) throw error;
    return error.problems.map((problem) => ({ status: 'problem', message: describeProblems([problem]) }));
  }
}

/** Prints the names that are derived from the sidecar. */
export async function show({ args: [dir = '.'], options, out }: Invocation<'tester show'>): Promise<void> {
  const folder = resolve(dir);
  const { capability, source_repo, implementation_repo, registry_repo, components, ground_in } = readSidecar(folder);
  const given = options.registry ?? process.env.IMAGE_REGISTRY;
  const registry = given ? checkRegistry(given, 'The registry') : '<registry>';
  const { name: actor, email, slug, url } = actorOf(capability);
  const names = {
    capability,
    actor,
    email,
    slug,
    url,
    registry_path: registryPathOf(capability),
    source_repo,
    implementation_repo,
    registry_repo,
    branch: branchOf('test', '<task_id>'),
    implementation_branch: branchOf('impl', '<task_id>'),
  };
  const perComponent = components.map(({ name, tests, dockerfile }) => ({
    name,
    tests,
    dockerfile: dockerfile ?? 'built in, for pytest',
    tag: `${tagNameOf(capability, name, 'tests')}/vX.Y.Z`,
    image: `${imageOf(registry, capability, name, 'tests')}:<X.Y.Z>-<task>-<sha>`,
    image_under_test: `${imageOf(registry, capability, name, 'component')}:<X.Y.Z>-<task>-<sha>`,
  }));
  out.data({ ...names, components: perComponent, ground_in });
  const rows = (fields: object, indent = ''): string[] =>
    Object.entries(fields).map(([key, value]) => `${`${indent}${key}`.padEnd(24)}${value}`);
  out.print([
    ...rows(names),
    ...perComponent.flatMap(({ name, ...rest }) => ['', `component ${name}`, ...rows(rest, '  ')]),
    ...ground_in.flatMap(({ name, fetch, into, load }) => [
      '',
      `source ${name}`,
      ...rows({ fetch: JSON.stringify(fetch), into, load }, '  '),
    ]),
  ]);
}
