import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { RABBITMQ } from '../../scripts/programs.js';
import { DONE, dialect, userOf } from '../support/agents.js';
import { CLI, project, ROOT } from '../support/project.js';
import { startBroker } from '../support/services.js';

const { read, write, edit, tool, shell, complete } = dialect('claude-code');
const [DATASET, BUILD] = ['QUINCE-7', 'MEDLAR-3'];
const example = (path) => readFileSync(join(ROOT, 'examples/catalogue', path), 'utf8');

const proposal = (open_questions) =>
  JSON.stringify({
    expectations: [
      { id: 'E1', statement: 'A book keeps its edition through a new version.', handle: 'PUT /books/{id}' },
      { id: 'E2', statement: 'An acquired book keeps its edition.', handle: 'book.acquired' },
      { id: 'E3', statement: 'A book needs no edition.', handle: 'POST /books' },
    ],
    datasets: [
      { expectation: 'E1', via: 'command', steps: [`POST /books, titled ${DATASET}`] },
      { expectation: 'E2', via: 'event', steps: [`book.acquired, titled ${DATASET}`] },
      { expectation: 'E3', via: 'none' },
    ],
    open_questions,
  });

const TESTS = `import { test } from 'node:test';
import { defineModel, httpDriver, registerCases, testCase, unique } from 'runthrough/cases';
const model = defineModel({ Book: { key: 'title', properties: { year: { type: 'integer' }, edition: { type: 'integer' } } } });
const title = () => unique('${DATASET}');
const one = testCase('editions of ${DATASET}', model, { expectation: 'E1' });
const two = testCase('editions of ${DATASET}', model, { expectation: 'E2' });
const three = testCase('editions of ${DATASET}', model, { expectation: 'E3' });
const book = one.setUp(() => { const staged = one.stage(one.create('Book', { title: title(), year: 1965, edition: 1 })); one.commit(); return staged; });
one.begin();
one.set(one.stageVersion(book), { edition: 2 });
one.commit();
const body = { title: title(), year: 1961, edition: 3 };
two.publish({ exchange: 'catalogue', routingKey: 'book.acquired', body });
two.eventually('Book', body.title, { edition: 3 });
three.stage(three.create('Book', { title: title(), year: 1815 }));
three.commit();
registerCases(test, [one, two, three].map((c) => c.finalize()), () => httpDriver(model, { component: 'catalogue', routes: { Book: '/books' } }));
`;

test.skipIf(!RABBITMQ)(
  'acceptance on the example service: a wrong build goes red, the fixed one green, and neither role sees the other',
  async () => {
    const AMQP_URL = await startBroker();
    const place = project({
      'runthrough.yaml': {
        sandbox: { ports: [Number(new URL(AMQP_URL).port)], read: [ROOT] },
        tester: {
          components: {
            catalogue: { tests: 'tests/', start: ['node', 'src/main.js'], ready: '/health', ready_timeout: 200 },
          },
        },
      },
      'package.json': '{ "type": "module" }',
      '.gitignore': 'node_modules\n',
    });
    cpSync(join(ROOT, 'examples/catalogue'), place.root, { recursive: true });
    symlinkSync(join(ROOT, 'node_modules'), place.path('node_modules'));
    place.commit().cli(['start', 'acceptance', 'Give books an edition', '--id', 'r']);

    const { model, env, flags, told } = await userOf('claude-code', []);
    const seen = { tester: [], implementer: [] };
    /** Runs until a person is needed. Each session is a role and its steps. */
    async function work(...sessions) {
      const from = model.requests.length;
      const roles = sessions.flatMap(([role, ...steps]) => [...steps, DONE].map(() => role));
      for (const [, ...steps] of sessions) model.add(...steps, DONE);
      const { status, all } = await place.spawn(['run', 'r', ...flags], { env: { ...env, AMQP_URL } });
      expect([status, model.requests.length], all).toEqual([3, from + roles.length]);
      for (const [at, role] of roles.entries()) seen[role].push(model.requests[from + at].text);
      return place.cli('status').stdout;
    }
    const PROPOSAL = '.runthrough/runs/r/private/proposal.json';
    const prying = (pattern) => [tool('search', { pattern }), tool('list_files')];

    const asked = await work([
      'tester',
      read('src/kinds.js'),
      write('src/kinds.js', ''),
      write(PROPOSAL, proposal('Is an edition required?')),
      complete,
    ]);
    expect([asked, told(2)]).toEqual([
      expect.stringContaining('Is an edition required?'),
      expect.stringContaining('Cannot write'),
    ]);
    place.cli(['request-changes', '--note', 'It is optional.']);

    const assessing = (assessment) => [
      'implementer',
      ...prying('QUINCE'),
      read(PROPOSAL),
      write('runs/r/assessment.json', JSON.stringify(assessment)),
      complete,
    ];
    const agreed = await work(
      ['tester', { ...read(PROPOSAL), expect: 'It is optional.' }, write(PROPOSAL, proposal([])), complete],
      assessing({ feasible: true, objections: [{ id: 'E1', reason: 'Is it a number?' }] }),
      ['tester', { ...complete, expect: 'Is it a number?' }],
      assessing({ feasible: true, commitments: [{ id: 'E1', commitment: 'It is an integer.' }] }),
    );
    expect(agreed).toContain('Committed: It is an integer.');
    place.cli('approve');

    const [right, wrong] = ['...integers, ...Object.keys(kinds)', "'year', 'pages', 'born', ...Object.keys(kinds)"];
    expect(example('src/writing.js')).toContain(right);
    const result = await work(
      [
        'implementer',
        read('src/kinds.js'),
        edit('src/kinds.js', "['year', 'pages'],", `['year', 'pages', 'edition'], // ${BUILD}`),
        read('src/writing.js'),
        edit('src/writing.js', right, wrong),
        write('CLAUDE.md', `The build is ${BUILD}.\n`),
        complete,
      ],
      [
        'tester',
        ...prying('MEDLAR'),
        read('src/kinds.js'),
        read(place.path('src/kinds.js')),
        write('tests/edition.test.mjs', TESTS),
        shell(`grep -r MEDLAR . '${place.root}'; CATALOGUE_URL=http://localhost:1 node '${CLI}' tester run tests`),
        { ...complete, expect: ['[E1]edition.test.mjs::editions_of', 'the service is down'] },
      ],
      [
        'implementer',
        { ...read('tests/edition.test.mjs'), expect: 'E1 failed: A book keeps its edition through a new version.' },
        ...prying('QUINCE'),
        read('runs/r/execution-log.md'),
        tool('status'),
        read('src/writing.js'),
        edit('src/writing.js', wrong, right),
        complete,
      ],
      ['tester', { ...tool('status'), expect: 'expected: edition: 2' }, complete],
    );
    expect(result).toMatch(
      /E1 passed.*E2 passed.*E3 passed.*Already passed[^\n]*\n[^\n]*- E3: A book needs no edition.\n[^E]*These tests/s,
    );
    expect(place.cli('approve').status).toBe(0);
    expect(place.json('status r').status).toBe('complete');
    const red = place.json('log r').filter(({ event, phase }) => event === 'gate.blocked' && phase === 'verdict');
    expect(red.map(({ summary }) => summary)).toEqual([['E1 failed: A book keeps its edition through a new version.']]);

    const holds = (role, marker) => seen[role].some((text) => text.includes(marker));
    expect([holds('tester', DATASET), holds('implementer', BUILD)]).toEqual([true, true]);
    expect([holds('implementer', DATASET), holds('tester', BUILD)]).toEqual([false, false]);
  },
  900_000,
);
