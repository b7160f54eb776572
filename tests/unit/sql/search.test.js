import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { SchemaLinker } from '../../../src/sql/search/linker.ts';
import { findValues, indexValues, valuesOf } from '../../../src/sql/search/value-index.ts';
import { fuse } from '../../../src/sql/text/scores.ts';

const indexOf = (values) => indexValues([{ column: 'c', values, counts: values.map(() => 1) }]);

test('any value comes back as it went in, and is found by itself', () => {
  const text = fc.string({
    unit: fc.oneof(fc.constantFrom(...'ab É-'), fc.string({ unit: 'grapheme', minLength: 1, maxLength: 1 })),
    minLength: 1,
  });
  fc.assert(
    fc.property(
      fc.uniqueArray(
        text.filter((one) => one.trim() !== ''),
        { minLength: 1 },
      ),
      (values) => {
        const index = indexOf(values);
        expect(valuesOf(index, 0).values).toEqual(values);
        for (const value of values)
          expect(findValues(index, value, 1)[0]).toMatchObject({
            score: 1,
            cells: expect.arrayContaining([expect.objectContaining({ value })]),
          });
      },
    ),
    { seed: 11, numRuns: 150 },
  );
});

test('among thousands, each is found with a letter missing, added, wrong or swapped', () => {
  const values = [
    ...new Set(fc.sample(fc.stringMatching(/^[a-z]{7,12}$/), { seed: 5, numRuns: 5000, unbiased: true })),
  ];
  const index = indexOf(values);
  for (const [at, value] of values.slice(0, 200).entries()) {
    const [head, one, two, tail] = [
      value.slice(0, at % 6),
      value[at % 6],
      value[(at % 6) + 1],
      value.slice((at % 6) + 2),
    ];
    for (const middle of [two, `${one}q${two}`, `q${two}`, two + one])
      expect(findValues(index, head + middle + tail, 3).map(({ cells }) => cells[0].value)).toContain(value);
  }
});

test('fusion is by rank, whatever the scale of the scores', () => {
  const list = (scores) => [new Map(Object.entries(scores)), 1];
  expect(fuse(list({ a: 900, b: 800, c: 0 }), list({ b: 0.2, d: 0.1 }))).toEqual([
    ['b', 1 / 12 + 1 / 11],
    ['a', 1 / 11],
    ['d', 1 / 12],
  ]);
});

describe('values in a sentence', () => {
  const found = (values, text) => findValues(indexOf(values), text, 10).map(({ cells }) => cells[0].value);
  const DATES = ['2031-04-05 10:00:00+00', '2031-04-06T11:30:00Z', '2031-07-08', '09/10/2031'];

  test.each([
    ['parcels sent in 2031', ['2031', 'Expo 2031']],
    ['2031', ['2031', 'Expo 2031']],
  ])('the year in %j finds no dates', (text, values) => {
    expect(found([...DATES, '2031', 'Expo 2031'], text).sort()).toEqual(values);
  });

  test('a date finds itself, and not the rest of its year', () => {
    expect(found(DATES, 'parcels sent on 2031-07-08')).toEqual(['2031-07-08']);
    expect(found(DATES, '2031-04').sort()).toEqual(DATES.slice(0, 2));
  });

  test.each([
    ['how many parcels went to Trondhiem last week?', ['Trondheim']],
    ['parcels for Bodo or Tromsoe', ['Bodø', 'Tromsø']],
    ['parcels for stavangr with the code 48214 or a body', ['Stavanger']],
  ])('%j finds %j', (text, values) => {
    expect(found(['Trondheim', 'Tromsø', 'Bodø', 'Stavanger', '48213'], text).sort()).toEqual(values);
  });
});

describe('a warehouse of one schema with no keys', () => {
  /** Each table is a list of columns. A name that ends in `#` is a number, and `values` are by `table.column`. */
  function linkerOf(tables, values = {}) {
    const columnOf = (text) => {
      const name = text.replace('#', '');
      return { name, quoted: name, category: text.endsWith('#') ? 'N' : 'S' };
    };
    const all = Object.entries(tables).map(([name, columns]) => {
      return { id: `w.${name}`, schema: 'w', name, keys: [], columns: columns.split(' ').map(columnOf) };
    });
    const cells = Object.entries(values).map(([id, list]) => ({
      column: `w.${id}`,
      values: list,
      counts: list.map(() => 1),
    }));
    const linker = new SchemaLinker(all, indexValues(cells));
    return {
      tables: (text, related) => linker.tables(text, new Map(), related).map(([{ name }]) => name),
      columns: (text) =>
        linker.columns(text, new Map(), new Map()).map(([{ table, column }]) => `${table.name}.${column.name}`),
    };
  }

  test.each([
    ['beekeepers', 'bkprs'],
    ['each apiary', 'aprs'],
    ['who was pollinating', 'pllntn'],
    ['harvests', 'tblhrvstlg'],
    ['the quantities', 'qty'],
    ['the best before date', 'bbd'],
  ])('%j finds %s', (text, name) => {
    const names = ['bkprs', 'aprs', 'pllntn', 'tblhrvstlg', 'qty', 'bbd'];
    expect(linkerOf(Object.fromEntries(names.map((one) => [one, 'x']))).tables(text)).toEqual([name]);
  });

  test('a name counts for more if the question has all of its words', () => {
    expect(linkerOf({ hiveframeoilstock: 'x', tbhiveframe: 'x' }).tables('frames of a hive')[0]).toBe('tbhiveframe');
  });

  test.each([
    ['prefixes and numbers', { dim_hives: 'id# x', dim_meadow_2: 'id# x', link: 'hive_key# meadow_key#' }],
    ['abbreviations', { hives: 'id# x', meadows: 'id# x', link: 'hiv_id# mead_id#' }],
    ['no vowels', { hvs: 'id# x', mdws: 'id# x', link: 'hv_id# mdwd#' }],
    ['a prefix on each column', { hives: 'h_boxkey# h_x', meadows: 'm_lotkey# m_x', link: 'l_boxkey# l_lotkey#' }],
    ['joined words', { tbhives: 'id# x', tbmeadows: 'id# x', link: 'mainhiveid# nextmeadowid#' }],
  ])('a linking table is found, with its keys, despite %s', (_, schema) => {
    const { tables, columns } = linkerOf({ other: 'id# x', ...schema });
    expect(tables('hives and meadows').sort()).toEqual(Object.keys(schema).sort());
    // Nothing but the joins leads from the hives to the meadows.
    expect(tables('hives').sort()).toEqual(Object.keys(schema).sort());
    const keys = schema.link.split(' ').map((name) => `link.${name.replace('#', '')}`);
    expect(columns('hives and meadows')).toEqual(expect.arrayContaining(keys));
  });

  test('columns that hold the same codes join, but not those that hold the same numbers', () => {
    const [codes, numbers] = [
      ['AA', 'BB', 'CC'],
      ['1', '2', '3'],
    ];
    const { tables } = linkerOf(
      { hives: 'tag size#', moves: 'origin', other: 'weight#' },
      { 'hives.tag': codes, 'moves.origin': codes, 'hives.size': numbers, 'other.weight': numbers },
    );
    expect(tables('hives')).toEqual(['hives', 'moves']);
  });

  test('of two tables that match alike, the one within a few joins of the other matches comes first', () => {
    const { tables } = linkerOf({
      keeper_1: 'a_id#',
      keeper_2: 'b_id#',
      first: 'b_id# c_id#',
      second: 'c_id# d_id#',
      meadow: 'd_id#',
    });
    expect(tables('keepers of meadows').filter((name) => name.startsWith('keeper'))).toEqual(['keeper_2', 'keeper_1']);
  });

  test("a person's names come before other columns, with or without vowels", () => {
    const { columns } = linkerOf({ kprs: 'id# eml phn strt frst_nm lst_nm' });
    expect(columns('Who are the keepers?').slice(0, 3).sort()).toEqual(['kprs.frst_nm', 'kprs.id', 'kprs.lst_nm']);
  });

  test('a misspelt value finds its table', () => {
    const { tables } = linkerOf({ hives: 'x', sites: 'x' }, { 'sites.x': ['Trondheim'] });
    expect(tables('What is in Trondhiem?')).toEqual(['sites']);
  });

  test.each([
    ['', 'select count(*), status from "Hives" order by 1', ['Hives']],
    ['', 'select 1 from w."order" o, status s', ['order', 'status']],
    ['', 'wax_grams > 0', ['Hives']],
    ['Ask the status desk, or see `Hives`.', '', ['Hives', 'status']],
  ])('the text %j with the SQL %j names %j', (prose, sql, names) => {
    const { tables } = linkerOf({ status: 'x', count: 'x', order: 'x', Hives: `wax_grams#${prose ? '' : ' status#'}` });
    expect(tables('jargon', [{ prose, sql, relevance: 1 }]).sort()).toEqual(names);
  });
});
