import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseDocument } from 'yaml';
import { stamp, unstamp, withoutFrontMatter, withoutStatus } from '../../../src/input/markdown/front-matter.ts';
import { fuzzing, textOf } from '../../support/fuzz.js';

const LINES = [
  '---',
  '...',
  'status: draft',
  'status: approved',
  '"status": x',
  'status:',
  'status: |',
  'title: A',
  'tags:',
];
const MORE = ['  - b', '- b', '  more', '# note', '', 'Words.', 'a: [', ']', 'a: "x', 'y"'];
const lines = textOf([...[...LINES, ...MORE].map((line) => `${line}\n`), '\r\n', '\r', ' ', '---'], 5);
const documents = fc.oneof(
  lines,
  fc.tuple(lines, lines).map(([fields, body]) => `---\n${fields}---\n${body}`),
  fc.tuple(lines, lines).map(([fields, body]) => `---\n${fields}---\n${body}`.replace(/\r?\n/g, '\r\n')),
);
const holds = (check) => fc.assert(fc.property(documents, check), fuzzing(3000));

test('a stamp changes neither the body nor what a lock hashes, and a second one changes nothing', () => {
  holds((text) => {
    const stamped = stamp(text);
    expect(withoutFrontMatter(stamped)).toBe(withoutFrontMatter(text));
    expect(withoutStatus(stamped)).toBe(withoutStatus(text));
    expect(stamp(stamped)).toBe(stamped);
  });
});

test('taking a stamp off gives back all but the status', () => {
  holds((text) => {
    if (stamp(text) !== text) expect(unstamp(stamp(text))).toBe(withoutStatus(text));
  });
});

test('a YAML reader finds the same fields after a stamp, but for the status', () => {
  const fieldsOf = (text) => {
    const block = text.slice(0, text.length - withoutFrontMatter(text).length);
    const document = parseDocument(block.replace(/^---.*\r?\n|(---|\.\.\.)\s*$/g, ''), { logLevel: 'silent' });
    return document.errors.length === 0 && !/[*\0]|\r(?!\n)|^(---|\.\.\.) +\S/m.test(block)
      ? document.toJS()
      : undefined;
  };
  let compared = 0;
  holds((text) => {
    const before = fieldsOf(text);
    if (before?.constructor !== Object || stamp(text) === text) return;
    compared += 1;
    expect(fieldsOf(stamp(text))).toEqual({ ...before, status: 'approved' });
  });
  expect(compared).toBeGreaterThan(50);
});
