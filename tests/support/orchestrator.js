// A caller of the testing actor, written from its wire contract alone. It shares no code with the server.
import { execFileSync } from 'node:child_process';

export async function callRoute(url, route, payload, headers = {}) {
  const response = await fetch(`${url}/${route}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify({ from: 'orchestrator', payload }),
  });
  return { status: response.status, body: await response.json() };
}

/** The name of a test image, from the repository that holds the branch. */
export function expectedImage({ registry, capability, component, root, task, repository }) {
  const git = (...args) => execFileSync('git', args, { cwd: repository, encoding: 'utf8' }).trim();
  const [before, after] = capability.toLowerCase().split(/\.cap\.(.*)/);
  const tag = git(
    'describe',
    '--tags',
    '--abbrev=0',
    '--match',
    `${capability.toLowerCase()}-${component}-tests/v[0-9].[0-9].[0-9]`,
    `test/${task}`,
  );
  const version = `${tag.split('/v')[1]}-${task.trim().toLowerCase().replaceAll(' ', '-')}-${git('log', '-1', '--format=%h', `test/${task}`, '--', root)}`;
  return `${registry}/${before}/${after}/${component}/tests:${version}`;
}

/** How it reads a test image's log. The exit code plays no part. */
export function readLog(log) {
  const last = (word) => Number([...log.matchAll(new RegExp(`(\\d+) ${word}`, 'g'))].at(-1)?.[1] ?? 0);
  const [passed, failed] = [last('passed'), last('failed')];
  const failures = log.split('\n').flatMap((line) => /^(\S+) FAILED/.exec(line.trim())?.[1] ?? []);
  return { passed, failed, failures, isGreen: passed + failed > 0 && failed === 0 };
}

/**
 * Takes a task through its rounds. It proposes for `all` components, and then tests only the `built` ones, with the whole
 * surface. `runImage` gives an image's log, for these variables. Returns what each red attempt relayed.
 */
export async function orchestrate(url, task, { all, built, commitments = [], runImage }) {
  const { body: proposal } = await callRoute(url, 'propose-acceptance', { ...task, components: all });
  if (!proposal.expectations) throw new Error(proposal.error);
  const loose = commitments.map((one, at) => ({
    id: `commitment-${at + 1}`,
    statement: one.commitment,
    handle: one.handle ?? null,
    commitment: one,
  }));
  const payload = {
    ...task,
    components: built,
    acceptance_surface: [...proposal.expectations, ...loose],
    datasets: proposal.datasets,
  };
  const relayed = [];
  while (relayed.length < 3) {
    const { body } = await callRoute(url, 'test-task', { ...payload, remediation_context: relayed.at(-1) });
    if (!body.accepted) throw new Error(body.because ?? body.error);
    const results = [];
    for (const image of body.images) {
      const variables = built.map((name) => `${name.toUpperCase().replaceAll('-', '_')}_URL`);
      results.push({
        component: image.split('/').at(-2),
        ...readLog(await runImage(image, variables, relayed.length)),
      });
    }
    if (results.every(({ isGreen }) => isGreen))
      return {
        relayed,
        branch: body.branch,
        verdict: results.map((one) => `${one.component} ${one.passed}/${one.passed + one.failed}`),
      };
    relayed.push(
      results.flatMap(({ component, failures }) => failures.map((name) => `❌ [${component}] ${name}`)).join('\n'),
    );
  }
  return { relayed };
}
