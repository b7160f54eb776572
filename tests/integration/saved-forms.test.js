import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { play, project, ROOT, started } from '../support/project.js';

const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');
const FORMS = {
  'a byte-order mark': (text) => Buffer.from(`\ufeff${text}`),
  CRLF: (text) => Buffer.from(text.replaceAll('\n', '\r\n')),
  'UTF-16 with CRLF': (text) => utf16(text.replaceAll('\n', '\r\n')),
  'big-endian UTF-16': (text) => utf16(text).swap16(),
  'decomposed accents': (text) => Buffer.from(text.normalize('NFD')),
  'no final newline': (text) => Buffer.from(text.trimEnd()),
};

describe.each(Object.entries(FORMS))('with %s', (_, save) => {
  test('the delivery workflow and its scenarios pass', () => {
    const source = join(ROOT, 'workflows/delivery');
    const files = readdirSync(source, { recursive: true }).filter((path) => statSync(join(source, path)).isFile());
    const place = project(
      Object.fromEntries(files.map((path) => [path, save(readFileSync(join(source, path), 'utf8'))])),
    );
    expect(place.json('test')).toMatchObject({ failed: 0, passed: 23 });
  });

  test('a stamp keeps the form, and a reopen gives back the very bytes', async () => {
    const text = '---\ntitle: Café\n---\nRésumé\n======\n\nDéjà vu\n';
    const phases = [
      { id: 'one', artifacts_out: ['a b.md'], prerequisites: [{ file_has_sections: ['a b.md', 'Résumé'] }] },
    ];
    const run = await started({ phases }, { files: { 'runs/r/a b.md': save(text) } });
    await run.complete();
    await run.review('approve');
    expect(readFileSync(run.path('runs/r/a b.md'))).toEqual(save(text.replace('Café\n', 'Café\nstatus: approved\n')));
    await run.review('reopen', { phase: 'one' });
    expect(readFileSync(run.path('runs/r/a b.md'))).toEqual(save(text));
  });
});

test('file names with decomposed accents are found', async () => {
  const nfd = (name) => name.normalize('NFD');
  const result = await play(
    'phases: [{id: one, instructions: thé.md, artifacts_out: [résumé.md]}]',
    'steps: [edit: {artifact: résumé.md, fixture: été.md}, complete, approve]\nexpect: {locked: [résumé.md]}',
    { [nfd('thé.md')]: 'Do it', [nfd('scenarios/one/artifacts/été.md')]: 'Text' },
  );
  expect(result.message).toBeUndefined();
  const run = await started(
    { phases: [{ id: 'one', artifacts_out: ['résumé.md'] }] },
    { files: { [nfd('runs/r/résumé.md')]: 'Text' } },
  );
  expect((await run.complete()).outcome).toBe('accepted');
});
