import fc from 'fast-check';
import { expect, test } from 'vitest';
import { generate } from '../../../src/cases/explore/generate.ts';
import { Player } from '../../../src/cases/explore/script.ts';
import { library, opened } from '../../support/cases/library.js';

const settings = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 150) };
const scripts = fc.noShrink(fc.infiniteStream(fc.noBias(fc.nat()), { noHistory: true })).map((numbers) => {
  const roll = (count) => numbers.next().value % count;
  return { moves: generate(library, {}, {}, roll, 40), roll };
});

const isDeeplyFrozen = (value) =>
  typeof value !== 'object' || value === null || (Object.isFrozen(value) && Object.values(value).every(isDeeplyFrozen));

test('no adder changes an earlier snapshot, and each step starts from the last one expected', () => {
  let moved = 0;
  const property = fc.property(scripts, ({ moves }) => {
    const player = new Player('random', library);
    const seen = new Map();
    const tokens = new Map();
    for (const move of moves) {
      const before = tokens.has(move.subject) && player.case.head(tokens.get(move.subject));
      const token = player.play(move);
      if (token) tokens.set(move.id, token);
      if (before && before.state !== 'deleted') expect(token.source).toBe(before);
      if (before && before.state === 'deleted') expect(token.source.state).toMatch(/^(saved|staged)$/);
      if (before && player.case.head(tokens.get(move.subject)) !== before) moved++;
      for (const one of tokens.values()) {
        for (const value of [one, player.case.head(one)]) if (!seen.has(value)) seen.set(value, JSON.stringify(value));
      }
    }
    for (const [value, text] of seen) expect([JSON.stringify(value), isDeeplyFrozen(value)]).toEqual([text, true]);
  });
  fc.assert(property, settings);
  expect(moved).toBeGreaterThan(settings.numRuns);
});

test('any old token of an entity acts like its newest', () => {
  let swapped = 0;
  const property = fc.property(scripts, ({ moves, roll }) => {
    const [withNewest, withAny] = [new Player('newest', library), new Player('any', library)];
    // Which tokens belong together is worked out here, from the adders' names, and not asked of the case.
    const families = new Map();
    let versions = [];
    for (const move of moves) {
      const choosing = (choose) => {
        const pick = (id) => choose(families.get(id));
        return {
          ...move,
          ...('subject' in move && { subject: pick(move.subject) }),
          ...(move.targets && { targets: move.targets.map(pick) }),
        };
      };
      const [newest, any] = [choosing((ids) => Math.max(...ids)), choosing((ids) => ids[roll(ids.length)])];
      if (newest.subject !== any.subject) swapped++;
      const token = withNewest.play(newest);
      withAny.play(any);
      const { options } = withNewest.played.at(-1);
      const isNew = move.subject === undefined || (move.adder.startsWith('stage') && !options);
      if (token)
        families
          .set(move.id, isNew ? [] : families.get(move.subject))
          .get(move.id)
          .push(move.id);
      if (move.adder === 'stageVersion' && !options) versions.push({ move, token });
      if (move.adder !== 'commit' || options?.status === 'rejected') continue;
      for (const version of versions.filter((one) => withNewest.case.head(one.token).state === 'saved')) {
        const whole = [...families.get(version.move.id), ...families.get(version.move.subject)];
        for (const id of whole) families.set(id, whole);
      }
      versions = [];
    }
    const outline = (player) => JSON.stringify(player.case.finalize().steps.map(({ site, ...step }) => step));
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
  expect(() => new token.constructor(Symbol('mint'), c, token.source, token.expected)).toThrow(
    'cannot be made by hand',
  );
  for (const part of [
    token,
    Object.getPrototypeOf(token),
    token.expected,
    token.expected.properties.tags,
    token.expected.links.authors,
  ]) {
    expect(() => Object.assign(part, { 0: 1 })).toThrow(TypeError);
  }
});
