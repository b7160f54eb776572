import { AuthoringError, ifFound } from '../errors.js';
import { PredictionMismatch } from '../execute/execution.js';
import { memberTypesOf } from '../model.js';
import { LIVE_STATES } from '../predict/token.js';
import { repr } from '../values.js';
import { stepKind } from './step-kind.js';

/** Compares the members of a relationship or inverse with the given or predicted ones. */
export const expectRelated = stepKind({
  name: 'expectRelated',
  add(step, token: unknown, name: string, targets: unknown) {
    const { entities } = step;
    const source = step.source(token, LIVE_STATES);
    const type = step.type(source.type);
    const inverse = type.inverses.get(name);
    const types = memberTypesOf(type, name);
    if (inverse) step.needs('inverses', source.type);
    if (targets === undefined && source.state === 'saved_lookup') {
      throw new AuthoringError('The model cannot predict the links of a looked-up entity. List the targets.');
    }
    const members =
      targets !== undefined
        ? step.members(targets, name, types)
        : inverse
          ? inverse.flatMap((by) => entities.referrers(entities.lineageHead(source), 'saved', by))
          : entities.members(source, name);
    const isOrdered = type.relationships.get(name)?.ordered === true;
    return { name, isOrdered, members: Object.freeze(members.map((head) => entities.tokenFor(head))) };
  },
  async execute(run, { name, isOrdered, members }) {
    const actual = await run.driver.related(run.input, name);
    if (run.step.error !== undefined) return;
    run.compareMembers(name, run.registry.resolveAll(members), actual, isOrdered);
  },
});

/** Checks how many entities the case has added. Looked-up entities that appeared during the run do not count. */
export const expectCount = stepKind({
  name: 'expectCount',
  add(step, stated: number | undefined) {
    if (stated !== undefined && !(Number.isInteger(stated) && stated >= 0)) {
      throw new AuthoringError(`The count cannot be ${repr(stated)}. Give a whole number, or omit it to predict one.`);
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
    const counts = { expected: repr(expected), actual: repr(actual) };
    throw new PredictionMismatch('The number of saved entities that the case added differs.', counts);
  },
});

/** Rereads every saved entity, and compares it with its prediction. */
export const matchSavedContent = stepKind({
  name: 'matchSavedContent',
  add: () => undefined,
  async execute(run) {
    for (const head of run.registry.saved()) await run.compare(head);
  },
});
