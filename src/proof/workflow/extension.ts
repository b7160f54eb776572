import { join } from 'node:path';
import { entryAt, readIfFile } from '../../base/fs/files.js';
import type { ConditionDefinition, Extension } from '../../runtime/extensions/types.js';
import { type NamedCommand, phaseOf } from '../../workflow/workflow.js';
import { impliedTests } from '../environment/implied-tests.js';
import { proofAsMarkdown } from '../report/markdown.js';
import { type ProofSettings, SETTINGS_SCHEMA } from '../settings.js';
import { FINDING_KINDS, type Proof } from '../types.js';
import { type CriterionStatus, criteriaStatus } from './criteria.js';
import {
  conditionsOf,
  criteriaOf,
  currentProof,
  currentReproduction,
  gateProof,
  type ProofContext,
  wasReviewed,
} from './gate-proof.js';
import { baselinePassage, published, reasonsFor, sections, views } from './passages.js';
import { subjectOf, withoutReason } from './reasons.js';
import { TESTS } from './scripted.js';

type Condition = ConditionDefinition<ProofSettings>;

const commands = [TESTS];
const file = { type: 'string' };
const readIfThere = (context: ProofContext, path: string): string =>
  context.files(path).includes(path) ? context.read(path) : '';
const isUntested = ({ test, isWaived }: CriterionStatus): boolean => !test && !isWaived;

const passes: Condition = {
  args: { const: TESTS },
  reads: () => ({ commands }),
  describe: () => 'something has changed, and the tests pass on it in a clean copy',
  async check(context) {
    const { verdict, findings } = await gateProof(context);
    const failures = findings.filter(({ kind }) => FINDING_KINDS[kind] === 'failed');
    return verdict !== 'failed' || reasonsFor(failures.length > 0 ? failures : findings);
  },
};

const explained: Condition = {
  args: file,
  reads: (path) => ({ optional: [String(path)], commands }),
  describe: (path) => `each thing that the proof questions has a reason in ${path}`,
  async check(context, path) {
    const { verdict, findings } = await gateProof(context);
    const open = verdict === 'needs_review' ? withoutReason(findings, readIfThere(context, String(path))) : [];
    const [first] = open;
    if (!first) return true;
    const example = `- ${subjectOf(first)}: why it has to be so`;
    return [
      ...reasonsFor(open),
      `Fix each of these. If one is right as it is, give the reason in ${path}, naming its test or its file, as in "${example}". A person then decides.`,
    ];
  },
};

const covers: Condition = {
  args: { type: 'array', items: file, minItems: 2, maxItems: 2 },
  reads: (paths) => ({ optional: paths as string[], commands }),
  describe: (paths) =>
    `each acceptance criterion has a test that passed, or is under "Not tested" in ${(paths as string[])[1]}`,
  async check(context, paths) {
    const [requirements = '', plan = ''] = paths as string[];
    const text = readIfThere(context, requirements);
    const { passing } = await gateProof(context);
    const open = passing ? criteriaStatus(text, readIfThere(context, plan), passing).filter(isUntested) : [];
    if (open.length === 0) return true;
    return open.map(
      ({ id, text }) =>
        `${id} has no test that ran and passed: ${text.slice(0, 200)}\nGive its test the name that ${plan} has for it, or put ${id} in the test's name.`,
    );
  },
};

const needsReview: Condition = {
  args: { const: TESTS },
  reads: () => ({ commands }),
  describe: () => 'the proof has findings that no person has seen',
  async check(context) {
    const { verdict } = await gateProof(context);
    return (verdict === 'needs_review' && !(await wasReviewed(context))) || 'The proof has no such finding.';
  },
};

/** A plain exit code can only come from a scenario. */
function obstaclesTo({ findings }: Proof, path: string): string[] {
  if (findings.length > 0)
    return reasonsFor(findings.filter(({ kind }) => kind !== 'test_failed' && kind !== 'command_failed'));
  return [
    `No new test fails on the code as it was. Write one that shows the bug. If one was failing already, give its name in ${path}.`,
  ];
}

const reproduces: Condition = {
  args: file,
  reads: (path) => ({ optional: [String(path)], commands }),
  describe: (path) => `a test that is new, or is named in ${path}, fails on an assertion on the code as it was`,
  async check(context, path) {
    const obstacles = obstaclesTo(await currentReproduction(context, true), String(path));
    return obstacles.length === 0 || obstacles;
  },
};

/** The proof, as the conditions of a gate and as a tool. */
export const proof: Extension<ProofSettings> = {
  name: 'proof',
  settings: SETTINGS_SCHEMA,
  // Its commands have deadlines of their own.
  timeout: 86_400,
  conditions: { passes, explained, covers, needs_review: needsReview, reproduces },
  tools: {
    run: {
      description:
        'Proves the change as the gate will: runs the old and new tests on the old and new code, and tries mutants. Gives the findings.',
      async run(context) {
        const { workflow, state } = context.internals.run;
        // The tests' output could show what this role may not read.
        if (phaseOf(workflow, state.phase).reads)
          return 'This phase sees only a part of the project, so it cannot run the proof.';
        const [reproducing] = conditionsOf([phaseOf(workflow, state.phase)], 'reproduces');
        if (reproducing) {
          const found = await currentReproduction(context, false);
          const obstacles = obstaclesTo(found, String(reproducing.args));
          return (obstacles.length > 0 ? obstacles : ['The bug is reproduced.', ...reasonsFor(found.findings)]).join(
            '\n\n',
          );
        }
        const result = await currentProof(context);
        const untested = criteriaOf(context, result)?.filter(isUntested) ?? [];
        const ids = untested.map(({ id }) => id).join(', ');
        return proofAsMarkdown(result) + (ids && `\n\nThese criteria have no test that passed: ${ids}.`);
      },
    },
  },
  sections,
  views,
  result: views,
  published,
  async afterStart({ internals, settings = {} }) {
    const report = internals.isScripted ? undefined : await (await import('./in-run.js')).beginRun(internals, settings);
    return report ? [baselinePassage(report)] : [];
  },
  /** `npm test` is no use to a project of another language, or to a monorepo with no script of its own. */
  async defaultCommands(root, { [TESTS]: given }): Promise<Record<string, NamedCommand>> {
    const folder = {
      has: (name: string) => entryAt(join(root, name)) !== undefined,
      text: async (name: string) => readIfFile(join(root, name))?.toString(),
    };
    const implied =
      given?.argv.join(' ') === 'npm test' && given.cwd === '.' ? await impliedTests(folder, process.env) : undefined;
    return given && implied ? { [TESTS]: { ...given, argv: implied.argv, env: { ...implied.env, ...given.env } } } : {};
  },
};
