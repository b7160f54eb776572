import { expect, test } from 'vitest';
import { sha256 } from '../../../src/base/hash.ts';
import { contentOf } from '../../../src/checkout/artifacts/content.ts';
import { decode, decodeExactly, editBytes, readText } from '../../../src/input/encoding.ts';
import { project } from '../../support/project.js';

const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');
const FORMS = {
  'UTF-8': (text) => Buffer.from(text),
  'UTF-8 with a byte-order mark': (text) => Buffer.from(`\ufeff${text}`),
  'UTF-16': utf16,
  'big-endian UTF-16': (text) => utf16(text).swap16(),
};
const latin1 = (text) => Buffer.from(text, 'latin1');

test.each(Object.entries(FORMS))('%s is read exactly, and stays that after an edit', (_, save) => {
  expect(decodeExactly(save('Größe 👍 \ufffd'))).toBe('Größe 👍 \ufffd');
  expect(editBytes(save('Größe'), (text) => `${text}!`)).toEqual(save('Größe!'));
});

test('a file in an older code page is not taken for text, and loses no byte in an edit', () => {
  expect([decode(latin1('café')), decodeExactly(latin1('café'))]).toEqual(['caf\ufffd', undefined]);
  expect(editBytes(latin1('café'), (text) => `a ${text}`)).toEqual(latin1('a café'));
});

test('such an artifact keeps the hash that release 0.1.0 locked, which tells any two of them apart', () => {
  const [one, other] = ['café\r\n', 'cafè\r\n'].map((text) => contentOf({ phases: [] }, 'a.md', latin1(text)));
  expect(one).toMatchObject({ text: undefined, hash: sha256('café') });
  expect(other.hash).not.toBe(one.hash);
});

test.each([
  [latin1('one\ncafé\n'), 2],
  [Buffer.from('one\n', 'utf16le'), undefined],
])('a file that a person wrote is refused if it cannot be read exactly', (bytes, line) => {
  const file = project({ 'a.yaml': bytes }).path('a.yaml');
  expect(() => readText(file)).toThrow(
    expect.objectContaining({ problems: [expect.objectContaining({ file, line })] }),
  );
});
