import { AuthoringError, ifFound } from '../errors.js';
import { Difference } from '../execute/execution.js';
import { relationshipOf } from '../model.js';
import { LIVE } from '../predict/token.js';
import { shown } from '../values.js';
import { stepKind } from './step-kind.js';

export const expectRelated = stepKind({
  name: 'expectRelated',
  add(step, token: unknown, name: string, targets: unknown) {
    const { entities } = step;
    const source = step.source(token, LIVE);
    const type = step.type(source.type);
    const inverse = type.inverses.get(name);
    const relationship = inverse ?? relationshipOf(type, name);
    if (inverse) step.needs('inverses', source.type);
    if (targets === undefined && source.state === 'saved_lookup') {
      throw new AuthoringError(
        'The model cannot know the links of an entity that was saved outside the case. List the targets.',
      );
    }
    const members =
      targets !== undefined
        ? step.members(targets, name, inverse ? inverse.from : relationship.to)
        : inverse
          ? entities.referrers(entities.head(entities.lineageOf(source)), 'saved', inverse)
          : entities.members(source, name);
    const isOrdered = !inverse && relationship.ordered === true;
    return { name, isOrdered, members: Object.freeze(members.map((head) => entities.select(head))) };
  },
  async execute(run, { name, isOrdered, members }) {
    const actual = await run.driver.related(run.input, name);
    if (run.step.error !== undefined) return;
    const expected = members.map((token) => run.registry.resolve(token.expected));
    run.compareMembers(name, expected, actual, isOrdered);
  },
});

export const expectCount = stepKind({
  name: 'expectCount',
  add(step, stated: number | undefined) {
    if (stated !== undefined && !(Number.isInteger(stated) && stated >= 0)) {
      throw new AuthoringError(
        `The count cannot be ${shown(stated)}. Give a whole number, or nothing for the predicted one.`,
      );
    }
    step.needs('counts');
    return stated ?? step.entities.savedCount;
  },
  async prepare({ driver, atStart }, heads) {
    atStart.count = await driver.count();
    for (const head of heads) {
      if (head.state !== 'saved_lookup') continue;
      if ((await ifFound(driver.lookup(head.type, head.key))) === undefined) atStart.absent.push(head.entity);
    }
  },
  async execute({ driver, registry, atStart }, expected) {
    const arrived = atStart.absent.filter((entity) => registry.latest(entity)).length;
    const actual = (await driver.count()) - atStart.count - arrived;
    if (actual === expected) return;
    const counts = { expected: shown(expected), actual: shown(actual) };
    throw new Difference('The number of saved entities that the case added differs.', counts);
  },
});

export const matchSavedContent = stepKind({
  name: 'matchSavedContent',
  add: () => undefined,
  async execute(run) {
    for (const head of run.registry.saved()) await run.compare(head);
  },
});
