import { describe, expect, test } from 'vitest';
import { play, project, withSandboxIfAny } from '../../support/project.js';

const MODULE = `export default {
  name: 'words',
  settings: { type: 'object', properties: { most: { type: 'integer' } }, additionalProperties: false },
  schemas: { Count: { type: 'object', required: ['words'] } },
  conditions: {
    short: {
      args: { type: 'string' },
      reads: (file) => ({ files: [file] }),
      describe: (file) => file + ' is short',
      check: (context, file) => count(context, file) <= (context.settings?.most ?? 3) || file + ' is too long.',
    },
    spelt: {
      reads: () => ({}),
      describe: () => 'the spelling is right',
      check: async (context) => (await context.command('spell')).exit === 0 || 'A word is misspelt.',
    },
  },
  tools: {
    count: { description: 'Counts words.', args: { type: 'object', required: ['file'] }, phases: ['write'],
      run: (context, { file }) => count(context, file) + ' words' },
  },
  generate: (context) => context.write('count.json', JSON.stringify({ words: count(context, 'text.md') })),
  sections: () => [{ title: 'Style', body: 'Be brief.' }],
  views: (context) => [{ title: 'Length', body: count(context, 'text.md') + ' words in all' }],
};
const count = (context, file) => context.read(file).trim().split(/\\s+/).length;`;

const WORKFLOW = `uses: [./words.mjs]
commands: { spell: [node, -e, "0"] }
phases:
  - id: write
    artifacts_out: [text.md, count.json]
    generated: [count.json]
    prerequisites: [words.short: text.md, words.spelt: {}, file_validates: [count.json, words.Count]]
  - id: end
`;

const withModule = (files) =>
  project({ 'workflow.yaml': `schema_version: 1\n${WORKFLOW}`, 'words.mjs': MODULE, 'runthrough.yaml': '', ...files });

test("a user's module adds conditions, a schema, a tool, a generated artifact and a section", async () => {
  const scenario = `steps:
  - expect: { task_document: { contains: [Be brief., text.md is short] } }
  - emit: { artifact: count.json, text: "{}", refused: generated }
  - emit: { artifact: text.md, text: one two three four }
  - call: { tool: words.count, args: { file: text.md }, returns: 4 words }
  - call: { tool: words.count, refused: "required property 'file'" }
  - command: { name: spell, exit: 1 }
  - complete: { blocked: "text.md is too long.\\nA word is misspelt." }
  - emit: { artifact: text.md, text: one two }
  - command: { name: spell, exit: 0 }
  - restart
  - complete
  - approve
  - call: { tool: words.count, args: { file: text.md }, refused: no tool }
expect: { locked: [count.json], artifacts: { count.json: { contains: '"words":2' } } }`;
  expect((await play(WORKFLOW, scenario, { 'words.mjs': MODULE })).message).toBeUndefined();
});

test('on the command line it gets its settings, and adds a view to the review', () => {
  const place = withModule({ 'runthrough.yaml': 'words: { most: 5 }', 'runs/task/text.md': 'one two three four' });
  withSandboxIfAny(place).cli('start . Task');
  expect(place.cli('complete').stdout).toMatch(/awaiting_review.*Length\n.*4 words in all/s);
});

test.each([
  [{ 'runthrough.yaml': 'words: { most: many }' }, 'runthrough.yaml:1: words: /most must be integer'],
  [{ 'words.mjs': 'export default {' }, 'workflow.yaml:2: uses[0]: "./words.mjs" cannot be loaded'],
  [{ 'words.mjs': 'export default {' }, '"node words.mjs" shows the line'],
  [{ 'words.mjs': '\nexport default nothing;' }, 'nothing is not defined (words.mjs:2)'],
  [{ 'words.mjs': MODULE.replace('check: (', 'chek: (') }, 'needs a function "check"'],
  [
    { 'workflow.yaml': `schema_version: 1\n${WORKFLOW.replace('words.short', 'words.shrot')}` },
    'Did you mean "words.short"',
  ],
  [{ 'workflow.yaml': `schema_version: 1\n${WORKFLOW.replace('short: text.md', 'short: [1]')}` }, 'must be string'],
])('a fault in %j is found on loading', (files, message) => {
  expect(withModule(files).cli('check')).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});

describe('a condition blocks, also under not, if it', () => {
  test.each([
    ['throws', "() => { throw new Error('Oops'); }", 'Oops'],
    ['returns nothing', '() => {}', 'a check returns true'],
    ['never returns', '() => new Promise(() => {})', 'more than 0.05 s'],
    ['reads what it did not declare', "(context) => context.files('a.md') && 'No.'", 'does not declare'],
  ])('%s', async (_, check, reason) => {
    const module = `export default { name: 'x', timeout: 0.05, conditions: { c: { reads: () => ({}), describe: () => 'c', check: ${check} } } };`;
    const workflow = 'uses: [./x.mjs]\nphases: [{ id: one, prerequisites: [not: { x.c: 1 }] }]';
    const scenario = { steps: [{ complete: { blocked: reason } }], expect: { status: 'working' } };
    expect((await play(workflow, scenario, { 'x.mjs': module })).message).toBeUndefined();
  });
});

test("a slip in a tool's phases, in its name or in a check's code is found, with its place", () => {
  const module = (
    phase,
  ) => `export default { name: 'x', tools: { count: { phases: ['${phase}', 'elsewhere'], run: () => '1' } },
    conditions: { c: { reads: () => ({}), describe: () => 'c', check: () => nothing } } };`;
  const place = project({
    'workflow.yaml': 'schema_version: 1\nuses: [./x.mjs]\nphases: [{ id: draft, prerequisites: [x.c: 1] }]',
    'x.mjs': module('drafts'),
    'scenarios/a/scenario.yaml': { steps: [{ call: { tool: 'x.cuont', refused: true } }], expect: { phase: 'draft' } },
  });
  expect(place.cli('check').stderr).toMatch(/x.count is for a phase "drafts".*Did you mean "draft"/s);
  place.write('x.mjs', module('draft'));
  expect(place.cli('test').stdout).toMatch(/malformed.*Did you mean "x.count"/s);
  place.cli('start . Task');
  expect(place.cli('complete').stdout).toContain('nothing is not defined (x.mjs:2)');
});
