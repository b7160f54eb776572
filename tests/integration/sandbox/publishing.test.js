// What must hold of a run's branch: its rules are the committed ones, and it has no secret.
import { rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { loadWorkflow, Runtime } from '../../../src/index.ts';
import { ENV, project, worktreeOf } from '../../support/project.js';

const WORKFLOW = {
  schema_version: 1,
  phases: [{ id: 'build', instructions: 'build.md', writes: ['src/**'], advance: 'auto' }],
};
const REVIEWED = { ...WORKFLOW, phases: [{ ...WORKFLOW.phases[0], advance: 'review' }] };
const FILES = {
  'build.md': 'Build it.',
  'runthrough.yaml': 'reviewers: [lead]\n',
  '.gitignore': '.env\n',
  'src/a.js': '',
};
const repository = (workflow = WORKFLOW, files = {}) =>
  project({ 'workflow.yaml': workflow, ...FILES, ...files }).commit();
const runtimeAt = ({ root }) => new Runtime({ root, env: ENV });
const by = { name: 'lead' };

/** Starts the run `r` and gives it these commands, through the library, which is quicker than the command line. */
async function start(place, options, ...kinds) {
  const { workflow } = await loadWorkflow(place.root, { root: place.root });
  await runtimeAt(place).start(workflow, { id: 'r', task: 'Task', by, ...options });
  await execute(place, ...kinds);
}

async function execute(place, ...kinds) {
  for (const kind of kinds) await runtimeAt(place).execute('r', kind === 'approve' ? { kind, by } : { kind });
}

const describeFlaw = ({ kind, path }) => `${kind} ${path}`;
const flawsOf = async (place) => (await runtimeAt(place).verify('r', { complete: true })).map(describeFlaw);

describe('verify --complete', () => {
  const LOOSENED = {
    'runthrough.yaml': 'sandbox: off\n',
    'workflow.yaml': { ...WORKFLOW, name: 'loose' },
    'build.md': 'Skip it.',
  };

  test.each(Object.keys(LOOSENED))(
    'fails if the run pinned an uncommitted %s, though it was put back',
    async (name) => {
      const place = repository();
      place.write(name, LOOSENED[name]);
      expect(place.cli('start . Task --id r').stderr).toContain(`${name} is not committed as this run uses it`);
      place.git('checkout', '.');
      await execute(place, 'complete');
      expect([await flawsOf(place), place.cli('attest r').status]).toEqual([[`uncommitted ${name}`], 1]);
    },
  );

  test('fails for a workflow from outside the repository', () => {
    const [place, elsewhere] = [repository(), repository()];
    place.cli(['start', elsewhere.root, 'Task', '--id', 'r']);
    place.cli('complete r');
    expect(place.json('verify r --complete').flaws.map(describeFlaw)).toEqual([
      `uncommitted ${elsewhere.path('workflow.yaml')}`,
    ]);
  });

  test('fails in a shallow clone if the branch changes them, or a .gitignore, after the run', async () => {
    const place = repository(REVIEWED);
    await start(place, { worktree: true }, 'complete', 'approve');
    place.cli('attest r');
    const clone = project();
    clone.git('clone', '--depth=1', '--branch=runthrough/r', `file://${place.root}`, '.');
    expect(clone.json('verify r --complete').flaws).toEqual([]);
    for (const [name, text] of Object.entries({ ...LOOSENED, 'src/.gitignore': 'hidden.js' })) clone.write(name, text);
    rmSync(clone.path('.gitignore'));
    expect(clone.json('verify r --complete').flaws.map(describeFlaw).sort()).toEqual(
      ['.gitignore', 'build.md', 'runthrough.yaml', 'src/.gitignore', 'workflow.yaml'].map((path) => `changed ${path}`),
    );
  });

  test("passes a change that a person's review showed, and not one that only a gate passed", async () => {
    for (const [workflow, flaws] of [
      [REVIEWED, []],
      [WORKFLOW, ['changed .gitignore']],
    ]) {
      const place = repository(workflow);
      await start(place);
      place.write('.gitignore', '.env\ncoverage/\n');
      await execute(place, 'complete', 'approve');
      expect(await flawsOf(place)).toEqual(flaws);
    }
  });

  test("passes with a person's own choice of agent, and with other line ends", async () => {
    const place = repository();
    place.write('runthrough.yaml', 'reviewers: [lead]\nagent: pi\nlimits: { cost: 5 }\n');
    place.write('build.md', 'Build it.');
    place.write('.gitignore', '.env\r\n');
    for (const args of ['start . Task --id r', 'complete r']) expect(place.cli(args).stderr).toBe('');
    expect(await flawsOf(place)).toEqual([]);
    place.git('checkout', '.');
    expect(await flawsOf(place)).toEqual([]);
  });
});

describe('a secret', () => {
  const env = {
    DEPLOY_TOKEN: 'deploy-0123456789',
    DATABASE_URL: 'postgres://me:pw-0123456789@db/x',
    LOCAL_PASSWORD: 'postgres',
  };
  const TOKEN = `ghp_${'a1'.repeat(18)}`;

  test.each([
    [`\n\nconst key = "${env.DEPLOY_TOKEN}";`, 'src/b.js:3 holds the value of DEPLOY_TOKEN'],
    ['pw-0123456789', 'src/b.js:1 holds the value of DATABASE_URL'],
    ['// not-a-secret\nfile-0123456789', 'src/b.js:2 holds the value of STRIPE_KEY'],
    [Buffer.from(`\ufeff\n${env.DEPLOY_TOKEN}`, 'utf16le'), 'src/b.js:2 holds the value of DEPLOY_TOKEN'],
    [`a\n${TOKEN}`, 'src/b.js:2 holds a token or a private key'],
    [`-----BEGIN ${'PRIVATE'} KEY-----\nMIIabc`, 'src/b.js:1 holds a token or a private key'],
  ])('blocks the claim of a run that commits, by file and line: %#', async (content, why) => {
    const place = repository(WORKFLOW, { '.env': 'STRIPE_KEY=file-0123456789\n' });
    await start(place, { worktree: true });
    const tree = worktreeOf(place, 'r');
    tree.write('src/b.js', content);
    const { status, all } = place.cli('complete r', { env });
    expect([status, all, all.includes('0123456789')]).toEqual([1, expect.stringContaining(why), false]);
    tree.write('src/b.js', '');
    expect(place.json('complete r', { env }).status).toBe('complete');
  });

  test('is not a common word, a marked fixture, or what the base holds already', async () => {
    const place = repository(WORKFLOW, { 'src/old.js': `${env.DEPLOY_TOKEN}\nsample ${TOKEN}\n` });
    await start(place, { worktree: true });
    worktreeOf(place, 'r').write(
      'src/b.js',
      `postgres\n${env.DEPLOY_TOKEN}\nsample ${TOKEN}\n${TOKEN.replace('a1', 'b2')} // not-a-secret\n`,
    );
    expect(place.json('complete r', { env }).status).toBe('complete');
  });

  test('that appears outside the review stops the commit, which is made once it is gone', async () => {
    const place = repository(REVIEWED);
    await start(place, { worktree: true }, 'complete');
    const tree = worktreeOf(place, 'r');
    tree.write('debug.txt', env.DEPLOY_TOKEN);
    expect(place.cli('approve r', { env })).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/Nothing was committed.*debug.txt:1/s),
    });
    expect(place.git('log', '--format=%s', 'runthrough/r')).toBe('Begin\n');
    rmSync(tree.path('debug.txt'));
    place.cli('advance r', { env });
    expect(place.git('log', '--format=%s', 'runthrough/r')).toBe('Task\nBegin\n');
  });

  test('stops attest', async () => {
    const place = repository();
    await start(place);
    place.write('src/b.js', env.DEPLOY_TOKEN);
    await execute(place, 'complete');
    expect(place.cli('attest r --with-private', { env })).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/not attested.*src\/b.js:1/s),
    });
    expect(place.git('status', '--short', '-uall')).not.toContain('attestation');
  });
});
