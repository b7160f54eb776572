import { expect, test } from 'vitest';
import { diffSince } from '../../../src/checkout/git/diff.ts';
import { GitRepository } from '../../../src/checkout/git/repository.ts';
import { WorkingFiles } from '../../../src/checkout/git/working-files.ts';
import { ENV, project } from '../../support/project.js';

const diffOf = async (place) =>
  diffSince(await WorkingFiles.scan(await GitRepository.at(place.root, ENV)), 'HEAD', () => undefined);

test('neither an attribute, a NUL nor a nested repository hides a change to text', async () => {
  const place = project({ 'a.js': 'one\n' }).commit();
  place.write('.gitattributes', 'a.js -diff\n');
  place.write('a.js', 'two\n');
  place.write('b.js', '/* \0 */ three\n');
  place.write('c.png', Buffer.from([137, 0, 255]));
  place.git('init', '--quiet', 'sub');
  place.write('sub/d.js', 'four\n');
  const diff = await diffOf(place);
  for (const part of ['-one\n+two', '+/* \0 */ three', 'b/c.png differ', '"b/sub"\nA git repository'])
    expect(diff).toContain(part);
});

test('past its limit a diff still names every file', async () => {
  const place = project({ 'a.js': '' }).commit();
  for (const name of ['b', 'c', 'd']) place.write(name, `${name.repeat(99)}\n`.repeat(16_000));
  place.write('e', 'short\n');
  const diff = await diffOf(place);
  expect(diff.length).toBeLessThan(4 * 2 ** 20);
  expect(diff.slice(-500)).toMatch(/b\/d\nNot shown.*\+short/s);
});
