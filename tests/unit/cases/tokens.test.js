import fc from 'fast-check';
import { expect, test } from 'vitest';
import { CaseGenerator } from '../../../src/cases/explore/generate.ts';
import { ScriptedCaseBuilder } from '../../../src/cases/explore/script.ts';
import { library, opened } from '../../support/cases/library.js';

const settings = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 150) };
const scripts = fc.noShrink(fc.infiniteStream(fc.noBias(fc.nat()), { noHistory: true })).map((numbers) => {
  const randomInt = (count) => numbers.next().value % count;
  return { calls: new CaseGenerator(library, {}, {}, randomInt).generate(40), randomInt };
});

const isDeeplyFrozen = (value) =>
  typeof value !== 'object' || value === null || (Object.isFrozen(value) && Object.values(value).every(isDeeplyFrozen));

test('no adder changes an earlier snapshot, and each step starts from the last one expected', () => {
  let moved = 0;
  const property = fc.property(scripts, ({ calls }) => {
    const builder = new ScriptedCaseBuilder('random', library);
    const seen = new Map();
    const tokens = new Map();
    for (const call of calls) {
      const before = tokens.has(call.subject) && builder.case.head(tokens.get(call.subject));
      const token = builder.apply(call);
      if (token) tokens.set(call.id, token);
      if (before && before.state !== 'deleted') expect(token.source).toBe(before);
      if (before && before.state === 'deleted') expect(token.source.state).toMatch(/^(saved|staged)$/);
      if (before && builder.case.head(tokens.get(call.subject)) !== before) moved++;
      for (const one of tokens.values()) {
        for (const value of [one, builder.case.head(one)]) if (!seen.has(value)) seen.set(value, JSON.stringify(value));
      }
    }
    for (const [value, text] of seen) expect([JSON.stringify(value), isDeeplyFrozen(value)]).toEqual([text, true]);
  });
  fc.assert(property, settings);
  expect(moved).toBeGreaterThan(settings.numRuns);
});

test('any old token of an entity acts like its newest', () => {
  let swapped = 0;
  const property = fc.property(scripts, ({ calls, randomInt }) => {
    const [withNewest, withAny] = [new ScriptedCaseBuilder('newest', library), new ScriptedCaseBuilder('any', library)];
    // Which tokens belong together is worked out here, from the adders' names, and not asked of the case.
    const families = new Map();
    let versions = [];
    for (const call of calls) {
      const choosing = (choose) => {
        const pick = (id) => choose(families.get(id));
        return {
          ...call,
          ...('subject' in call && { subject: pick(call.subject) }),
          ...(call.targets && { targets: call.targets.map(pick) }),
        };
      };
      const [newest, any] = [choosing((ids) => Math.max(...ids)), choosing((ids) => ids[randomInt(ids.length)])];
      if (newest.subject !== any.subject) swapped++;
      const token = withNewest.apply(newest);
      withAny.apply(any);
      const { options } = withNewest.applied.at(-1);
      const isNew = call.subject === undefined || (call.adder.startsWith('stage') && !options);
      if (token)
        families
          .set(call.id, isNew ? [] : families.get(call.subject))
          .get(call.id)
          .push(call.id);
      if (call.adder === 'stageVersion' && !options) versions.push({ call, token });
      if (call.adder !== 'commit' || options?.status === 'rejected') continue;
      for (const version of versions.filter((one) => withNewest.case.head(one.token).state === 'saved')) {
        const whole = [...families.get(version.call.id), ...families.get(version.call.subject)];
        for (const id of whole) families.set(id, whole);
      }
      versions = [];
    }
    const outline = (builder) => JSON.stringify(builder.case.finalize().steps.map(({ site, ...step }) => step));
    expect(outline(withAny)).toBe(outline(withNewest));
  });
  fc.assert(property, settings);
  expect(swapped).toBeGreaterThan(settings.numRuns);
});

test('a token cannot be made or changed, and does not share what its author passed', () => {
  const { c } = opened();
  const tags = ['old'];
  const token = c.create('Book', { title: 'Dune', tags });
  tags.push('new');
  expect(token.expected.properties.tags).toEqual(['old']);
  expect(() => new token.constructor(Symbol('permit'), c, token.source, token.expected)).toThrow(
    'cannot be made by hand',
  );
  for (const part of [
    token,
    token.constructor,
    Object.getPrototypeOf(token),
    token.expected,
    token.expected.properties.tags,
    token.expected.links.authors,
  ]) {
    expect(() => Object.assign(part, { 0: 1 })).toThrow(TypeError);
  }
});
