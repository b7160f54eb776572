import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { stringify } from 'yaml';
import { messageOf } from '../../base/errors.js';
import { field, listAt, textAt } from '../../base/json.js';
import { YamlFile } from '../../input/yaml/file.js';
import { actorOf } from './names.js';

// The cards are four YAML files that describe the server's API to the tools around it.
const ITEMS = {
  task_id: ['string', 'The id of the task, which names its branches and images.'],
  title: ['string', 'The task in one line.'],
  definition_of_done: ['list', 'What must hold once the task is done.'],
  context: ['string', 'Anything else that the task came with.'],
  components: ['list', 'Names of components: all of them for a proposal, and those that were built for tests.'],
  expectations: ['list', 'What the tester will assert, each with an id, a statement and a handle.'],
  datasets: ['list', "Where each test's starting state comes from. They are not for the implementer."],
  open_questions: ['list', 'What a person must settle first.'],
  acceptance_surface: ['list', 'The expectations as they were agreed, with the commitments.'],
  remediation_context: ['string', 'The failures of the last attempt.'],
  accepted: ['boolean', 'Whether the tests were written and published.'],
  branch: ['string', 'The branch that holds the tests.'],
  images: ['list', 'The test images that were pushed.'],
  because: ['string', 'Why it was not accepted.'],
};
const TASK = ['task_id', 'title', 'definition_of_done', 'context', 'components'];
const TEST_INPUTS = ['acceptance_surface', 'datasets', 'remediation_context'];
const RESULT = ['branch', 'images', 'because'];
const MESSAGES: [name: string, intent: string, references: string[], optional: string[]][] = [
  ['propose-acceptance-cmd', 'Say what you will test, before anything is built.', TASK, ['context']],
  ['acceptance-proposed-result', 'The proposal.', ['expectations', 'datasets', 'open_questions'], ['open_questions']],
  ['test-task-cmd', 'Write and publish the tests of a task.', [...TASK, ...TEST_INPUTS], ['context', ...TEST_INPUTS]],
  ['test-task-result', 'Where the tests are, or why there are none.', ['accepted', ...RESULT], RESULT],
];

const door = (id: string, result: string, prose: { means: string; completion: string }): object => ({
  id,
  ...prose,
  door_schema: `${id}-cmd`,
  completion_schema: result,
  engine: 'claude-code',
});
const TEST_TASK = door('test-task', 'test-task-result', {
  means: 'Extend the lasting suite for a task.',
  completion: 'The branch and the test images are pushed.',
});
const PROPOSE = door('propose-acceptance', 'acceptance-proposed-result', {
  means: 'Propose what a task will be held to.',
  completion: 'The proposal is given, and nothing is written.',
});

function cardsOf(capability: string): Record<string, object> {
  return {
    'actor.yaml': {
      manifest: 'papeete-actor-manifest/v0',
      name: actorOf(capability).name,
      description: `The independent tester of ${capability}.`,
    },
    'actor-data.yaml': {
      data: 'papeete-actor-data/v0',
      items: Object.entries(ITEMS).map(([name, [type, description]]) => ({ name, type, description })),
    },
    'actor-message.yaml': {
      message: 'papeete-actor-message/v1',
      messages: MESSAGES.map(([name, intent, references, optional]) => ({ name, intent, references, optional })),
    },
    'actor-synchronous-messaging.yaml': {
      manifest: 'synchronous-messaging-doors/v1',
      actions: [TEST_TASK],
      queries: [PROPOSE],
    },
  };
}

/** Overwrites the four cards, and returns their paths. */
export function renderCards(capability: string, folder: string): string[] {
  return Object.entries(cardsOf(capability)).map(([name, card]) => {
    writeFileSync(join(folder, name), stringify(card, { lineWidth: 0, aliasDuplicateObjects: false }));
    return join(folder, name);
  });
}

/** The parts of a card that must match the server, by name. Prose and order are ignored. */
function comparableParts(card: unknown): Map<string, unknown> {
  const set = (...values: unknown[]): string[] =>
    [...new Set(values.flat().flatMap((one) => (one ? [String(one)] : [])))].sort();
  const each = (list: string, key: string, pick: (one: unknown) => unknown): [string, unknown][] =>
    listAt(card, list).map((one) => [`${list}: ${textAt(one, key)}`, pick(one)]);
  const ofDoor = (one: unknown): unknown =>
    ['door_schema', 'completion_schema', 'engine'].map((key) => set(field(one, key)));
  return new Map([
    ['its version', set(...['manifest', 'data', 'message'].map((key) => field(card, key)))],
    ...each('items', 'name', (one) => field(one, 'type')),
    ...each('messages', 'name', (one) => [
      set(field(one, 'references'), field(one, 'optional')),
      set(field(one, 'optional')),
    ]),
    ...each('actions', 'id', ofDoor),
    ...each('queries', 'id', ofDoor),
  ]);
}

/** How the cards of a folder differ from what the server does. Undefined if it has none. */
export function cardErrors(capability: string, folder: string): string[] | undefined {
  const cards = Object.entries(cardsOf(capability));
  if (!cards.some(([name]) => existsSync(join(folder, name)))) return undefined;
  return cards.flatMap(([name, card]) => {
    if (!existsSync(join(folder, name)))
      return [`${name} is missing. Keep all four cards or none; render-cards writes them.`];
    try {
      const yaml = new YamlFile(join(folder, name));
      const [ours, theirs] = [comparableParts(card), comparableParts(yaml.finish(yaml.raw() ?? null))];
      const all = new Set([...ours.keys(), ...theirs.keys()]);
      const parts = [...all].filter((part) => !isDeepStrictEqual(ours.get(part), theirs.get(part)));
      return parts.length > 0 ? [`${name} differs from what is served in ${parts.join(', ')}. Run render-cards.`] : [];
    } catch (error) {
      return [messageOf(error)];
    }
  });
}
