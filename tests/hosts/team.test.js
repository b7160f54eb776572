// A team's runs on several hosts, with real agent programs, PostgreSQL, git and a browser.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { POSTGRES_BIN } from '../../scripts/postgres.js';
import { StoreDatabase } from '../../src/store/postgres/database.ts';
import { DONE, descendants, dialect } from '../support/agents.js';
import { CHROMIUM, newPage } from '../support/browser.js';
import { CHILD_FILES, look } from '../support/children.js';
import { listening } from '../support/fake-services.js';
import { eventually, network } from '../support/hosts.js';

const { write, shell, complete } = dialect('claude-code');
const calls = (...steps) => ({ call: steps.map(({ call }) => call) });
const LEASE = ['--lease', '9'];

/** What the database holds, read without Runthrough. */
function rowsOf({ url }) {
  const database = new StoreDatabase(url, 30_000);
  onTestFinished(() => database.close());
  return {
    runs: async (status) =>
      (await database.query('select id from runthrough.runs where status = $1 order by id', [status])).map(
        ({ id }) => id,
      ),
    events: async (run) =>
      (await database.query('select lines, login from runthrough.ledger where run = $1 order by seq', [run])).flatMap(
        ({ lines, login }) =>
          lines
            .trim()
            .split('\n')
            .map((line) => ({ ...JSON.parse(line), login })),
      ),
    query: (sql, values) => database.query(sql, values),
  };
}

function deferred() {
  let resolve;
  return Object.assign(new Promise((done) => (resolve = done)), { resolve });
}

describe.runIf(POSTGRES_BIN)('on several hosts', () => {
  test.runIf(CHROMIUM)(
    'twenty tickets get through a kill, a freeze, a cut and a restart, and two people approve each',
    async () => {
      /** By a worker's address: the run whose agent is held there in the middle of its phase, and the way to let it go on. */
      const traps = new Map();
      const sessions = [];
      const choose = async ({ run, turn, from }) => {
        if (turn === 0) sessions.push({ run, from });
        if (turn === 0) return shell(`echo ${from} > runs/${run}/notes.md`);
        const trap = turn === 1 && traps.get(from);
        if (!trap) return turn === 1 ? calls(write(`src/${run}.js`, 'export {};\n'), complete) : DONE;
        traps.delete(from);
        trap.held.resolve(run);
        await trap.released;
        return calls(write('src/stale.js', 'stale'), complete);
      };
      const told = [];
      const slack = createServer(async (request, response) => response.end(String(told.push(await json(request)))));
      const port = await listening(slack);
      const { postgres, origin, hub, owner, host } = await network({
        choose,
        env: async (onBridge) => ({ SLACK_WEBHOOK: await onBridge(`http://127.0.0.1:${port}/hook`) }),
        files: {
          'workflow.yaml': {
            ...{ schema_version: 1, name: 'flow', commands: { tests: ['sh', '-c', 'ls src/*.js'] } },
            phases: [
              {
                id: 'build',
                writes: ['src/**'],
                shell: true,
                artifacts_out: ['notes.md'],
                prerequisites: [{ command_succeeds: 'tests' }],
              },
            ],
          },
          'runthrough.yaml': {
            store: 'RUNTHROUGH_STORE',
            reviewers: { people: ['ann', 'ben', 'cy'], approvals: 2, not_starter: true },
            notify: { webhook: 'SLACK_WEBHOOK', page: 'http://10.77.0.13:4747' },
          },
          '.github/workflows/verify.yml': 'run: npx runthrough verify --complete\n',
        },
      });
      const rows = rowsOf(postgres);
      const [ann, office] = [await host('ann', 'person'), await host('office', 'server')];
      const hosts = [await host('one', 'worker'), await host('two', 'worker'), await host('three', 'worker')];
      const tokens = [(await owner.json('store token ben')).token, (await owner.json('store token cy')).token];
      const serving = office.cli('serve --host 0.0.0.0 --poll 0.5');
      const ids = Array.from({ length: 20 }, (_, at) => `t${at + 101}`);
      for (const id of ids) {
        hub.open(id.slice(1), `Ticket ${id}`);
        const { status, all } = await ann.cli(`start . --issue acme/shop#${id.slice(1)} --id ${id} --queue`);
        expect(status, all).toBe(0);
      }

      const [killed, frozen, cut] = hosts.map(({ address }) =>
        traps.set(address, { held: deferred(), released: deferred() }).get(address),
      );
      const workers = hosts.map((one) => one.work('--concurrency', '1', ...LEASE));
      const running = [...workers, serving];
      const victims = await Promise.all([killed.held, frozen.held, cut.held]);
      const agents = workers.map(({ child }) => descendants(child.pid));
      workers[0].child.kill('SIGKILL');
      workers[1].child.kill('SIGSTOP');
      hosts[2].cutOff();
      running.push(hosts[0].work('--concurrency', '3', ...LEASE));
      const takers = (run) => sessions.filter((one) => one.run === run).length;
      await eventually(() => expect(victims.map(takers)).toEqual([2, 2, 2]), running);
      workers[1].child.kill('SIGCONT');
      for (const { released } of [frozen, cut]) released.resolve();
      await eventually(
        () =>
          expect(workers.slice(1).map((one) => one.soFar())).toEqual([
            // If it was frozen in the middle of a query, that query's timeout ends its job first.
            expect.stringMatching(new RegExp(`taken over|${victims[1]}: The store .* cannot be reached`)),
            expect.stringContaining('cannot be reached'),
          ]),
        running,
      );
      hosts[2].reconnect();
      await eventually(
        () =>
          expect(
            agents.flat().filter((pid) => descendants(process.pid).includes(pid) && descendants(pid).length > 0),
          ).toEqual([]),
        running,
      );

      await eventually(async () => expect((await rows.runs('awaiting_review')).length).toBeGreaterThan(0), running);
      const acknowledged = await rows.runs('awaiting_review');
      await postgres.stop('SIGQUIT');
      expect((await fetch(`http://${office.address}:4747/health`)).status).toBe(503);
      expect(await ann.cli('list')).toMatchObject({ status: 2, all: expect.stringContaining('cannot be reached') });
      await postgres.start();
      expect(await rows.runs('awaiting_review')).toEqual(expect.arrayContaining(acknowledged));
      await eventually(async () => expect(await rows.runs('awaiting_review')).toEqual(ids), running);
      expect((await fetch(`http://${office.address}:4747/health`)).status).toBe(200);

      expect((await ann.cli('approve t101')).all).toContain('ann started this run');
      await Promise.all(
        tokens.map(async (token, person) => {
          const page = await newPage();
          page.setDefaultTimeout(90_000);
          await page.goto(`http://${office.address}:4747/`);
          await page.getByLabel('Your token').fill(token);
          await page.getByRole('button', { name: 'Sign in' }).click();
          await page.getByText(/runs waiting for you/).waitFor();
          for (const id of person ? ids.toReversed() : ids) {
            await page.goto(`http://${office.address}:4747/#/runs/${id}`);
            await page.getByText(`src/${id}.js`).first().waitFor();
            await page.getByRole('button', { name: 'Approve', exact: true }).click();
            await page
              .getByText(/has approved this review already|The run is complete/)
              .first()
              .waitFor();
          }
          await page.getByRole('link', { name: 'Runthrough' }).click();
          await page.getByText('Nothing waits for you').waitFor();
        }),
      );
      const attested = () =>
        ids.filter((id) => origin.git('log', '-1', '--format=%B', `runthrough/${id}`).includes('Attestation'));
      await eventually(() => expect(attested()).toEqual(ids), running);

      const fresh = await host('fresh', 'person');
      for (const id of ids) {
        const { status, all } = await fresh.cli(`verify ${id} --complete`);
        expect(status, all).toBe(0);
        const events = await rows.events(id);
        const named = (name) => events.filter(({ event }) => event === name);
        const [{ actor, also_by, channel, login }] = named('phase.approved');
        expect([[actor, ...also_by].sort(), channel, login]).toEqual([['ben', 'cy'], 'page', 'office']);
        expect(
          ['review.requested', 'review.approved', 'phase.approved', 'run.completed', 'run.stopped'].map(
            (name) => named(name).length,
          ),
        ).toEqual([1, 1, 1, 1, 0]);
        expect(
          hub.issues[id.slice(1)].comments.map(({ body }) => /ready for review|is complete/.exec(body)?.[0]),
        ).toEqual(['ready for review', 'is complete']);
        expect(hub.pulls.filter(({ head }) => head === `runthrough/${id}`)).toHaveLength(1);
        expect(origin.git('log', '--name-only', '--format=', `trunk..runthrough/${id}`, '--', 'src').trim()).toBe(
          `src/${id}.js`,
        );
        const own = told
          .filter(({ metadata }) => metadata.event_payload.run === id)
          .map(({ text }) => text.split(' <')[0]);
        expect(own).toEqual([
          `${id} waits for a review of build. It has 0 of 2 approvals.`,
          `${id} waits for a review of build. It has 1 of 2 approvals.`,
          `${id} is complete.`,
        ]);
      }
      // CI has no store, and verifies the branch by its attestation.
      const ci = await host('ci', 'person');
      for (const id of ids) {
        ci.git('switch', '--quiet', `runthrough/${id}`);
        const { status, all } = await ci.cli(`verify ${id} --complete`, { RUNTHROUGH_STORE: '' });
        expect(status, all).toBe(0);
      }
      expect(await ann.json('stats')).toMatchObject({ runs: 20, statuses: { complete: 20 } });
      for (const worker of [...workers.slice(1), running.at(-1)]) {
        worker.child.kill('SIGTERM');
        expect((await worker).status).toBe(0);
      }
    },
    900_000,
  );

  test('a labelled issue is taken up, its children go to two workers, and a comment approves it', async () => {
    const seen = new Map();
    const both = deferred();
    const choose = async ({ run, turn, from }) => {
      if (turn > 0) return DONE;
      if (seen.set(run, from).size === 2) both.resolve();
      await both;
      return calls(write(`runs/issue-31/reviews/${run.at(-1)}/notes.md`, 'Fine.'), complete);
    };
    const { postgres, hub, owner, host } = await network({
      choose,
      files: {
        'workflow.yaml': {
          schema_version: 1,
          phases: [{ id: 'reviews', parallel: { a: look('speed'), b: look('safety') } }],
        },
        'runthrough.yaml': { reviewers: ['ben'] },
        ...CHILD_FILES,
      },
    });
    const rows = rowsOf(postgres);
    for (const number of [31, 32, 33]) hub.open(number, `Issue ${number}`);
    hub.label(31, 'ben', 'agent');
    hub.label(32, 'outsider', 'agent');
    hub.label(33, 'ben', 'agent');
    hub.issues[33].lastEditedAt = '2999-01-01T00:00:00Z';
    const hosts = [await host('one', 'worker'), await host('two', 'worker')];
    const running = hosts.map((one) =>
      one.work('--concurrency', '1', '--issues', 'agent', '--workflow', '.', '--poll', '0.5'),
    );
    await eventually(async () => expect(await rows.runs('awaiting_review')).toEqual(['issue-31']), running);
    expect([...seen.values()].sort()).toEqual(hosts.map(({ address }) => address));
    expect(running[0].soFar()).toMatch(/Issue 32 is left alone: "outsider".*Issue 33 is left alone: it was edited/s);

    await eventually(() => expect(hub.issues[31].comments).toHaveLength(1), running);
    hub.comment('ben', '/approve', {}, hub.issues[31]);
    const refused = await hosts[0].cli('advance issue-31');
    expect(refused.all).toContain("one is a worker's login");
    await owner.cli('store token ben');
    running.push((await host('office', 'server')).cli('serve --poll 0.5'));
    await eventually(
      async () => expect(await rows.runs('complete')).toEqual(['issue-31', 'issue-31.a', 'issue-31.b']),
      running,
    );
    expect((await rows.events('issue-31')).find(({ event }) => event === 'phase.approved')).toMatchObject({
      actor: 'ben',
      channel: 'tracker',
      login: 'office',
    });
    expect(await rows.query('select id from runthrough.runs where id = root')).toHaveLength(1);
  });

  test("a worker with a higher limit for the day wakes the runs that another's has put to sleep", async () => {
    const { postgres, host } = await network({
      choose: ({ turn }) => ({ ...(turn === 0 ? complete : DONE), usage: { input: 400, output: 0 } }),
      files: { 'workflow.yaml': { schema_version: 1, phases: [{ id: 'build' }] }, 'runthrough.yaml': '' },
    });
    const [rows, ann, worker] = [rowsOf(postgres), await host('ann', 'person'), await host('one', 'worker')];
    await ann.cli('start . Task --id a --queue');
    await worker.work('--until-idle');
    await ann.cli('start . Task --id b --queue');
    await worker.work('--until-idle', '--daily-tokens', '100');
    expect((await ann.cli('list')).all).toMatch(/^b +sleeping/m);
    await worker.work('--until-idle', '--daily-tokens', '9000');
    expect(await rows.runs('awaiting_review')).toEqual(['a', 'b']);
  });

  test('the next worker goes on from the last checkpoint after a kill, and from all the work after SIGTERM', async () => {
    const [held, found] = [[], []];
    const choose = async ({ turn, text, from }) => {
      if (turn === 0) return shell(`mkdir -p src; echo found: $(ls src); touch src/${from}`);
      if (turn === 1) found.push(/found:[ \d.]*(?=\\n|")/.exec(text)?.[0]);
      if (found.length === 3) return turn === 1 ? complete : DONE;
      held.push(from);
      return new Promise(() => {});
    };
    const { postgres, host } = await network({
      choose,
      files: {
        'workflow.yaml': {
          schema_version: 1,
          phases: [{ id: 'build', writes: ['src/**'], shell: true, advance: 'auto' }],
        },
        'runthrough.yaml': '',
      },
    });
    const rows = rowsOf(postgres);
    const [ann, ...hosts] = [
      await host('ann', 'person'),
      await host('one', 'worker'),
      await host('two', 'worker'),
      await host('three', 'worker'),
    ];
    await ann.cli('start . Task --id r --queue');
    const first = hosts[0].work('--lease', '4');
    await eventually(() => expect(held).toHaveLength(1), [first]);
    await eventually(
      async () =>
        expect(
          ann.git('-C', (await ann.json('status r')).worktree.path, 'status', '--porcelain', '-uall', 'src'),
        ).toContain(hosts[0].address),
      [first],
    );
    first.child.kill('SIGKILL');
    const second = hosts[1].work();
    await eventually(() => expect(held).toHaveLength(2), [second]);
    second.child.kill('SIGTERM');
    expect(await second).toMatchObject({ status: 0, all: expect.stringContaining('back in the queue') });
    expect(await hosts[2].work('--until-idle')).toMatchObject({ status: 0 });
    expect(found).toEqual(['found:', `found: ${hosts[0].address}`, `found: ${hosts[0].address} ${hosts[1].address}`]);
    expect(await rows.runs('complete')).toEqual(['r']);
    expect(hosts[2].git('worktree', 'list').trim().split('\n')).toHaveLength(1);
  });
});
