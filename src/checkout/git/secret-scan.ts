// Looks for secrets in what a commit or a push would publish.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { entryAt } from '../../base/fs/files.js';
import { git } from '../../base/process/git.js';
import { hasSecretShape, isWord, secretsIn, spellingsOf } from '../../base/text/secrets.js';
import { bytesToText } from '../../input/encoding.js';
import { LIMITS } from '../../input/limits.js';
import { readBlobs } from './commit-files.js';

/** On a line or the one before it, this marks a test's token or key. It never excuses one of the person's own secrets. */
const FIXTURE_MARK = 'not-a-secret';
const MOST = 20;

/** Where to look for secrets, and for which. */
export interface SecretScanInput {
  root: string;
  env: NodeJS.ProcessEnv;
  /** The environments whose secrets are looked for. */
  sources: NodeJS.ProcessEnv[];
  /** What this commit holds is public already. */
  base: string;
}

/** A sentence for each secret in the files that differ from a commit. */
export async function secretsInFiles(
  scan: SecretScanInput,
  since: string,
  only = (_: string) => true,
): Promise<string[]> {
  const { root, env } = scan;
  const changed = await git(
    root,
    ['diff', '-z', '--name-only', '--relative', '--no-renames', '--ignore-submodules', since],
    env,
  );
  const added = await git(root, ['ls-files', '-z', '--others', '--exclude-standard'], env);
  function* files(): Generator<[string, Buffer]> {
    for (const path of `${changed}${added}`.split('\0').filter((one) => one && only(one))) {
      const stats = entryAt(join(root, path));
      if (stats?.isFile() && stats.size <= LIMITS.artifactBytes) yield [path, readFileSync(join(root, path))];
    }
  }
  return secretsAmong(scan, files());
}

/** The same for every version of a file on a branch since the base, because a push sends its history. */
export async function secretsInHistory(scan: SecretScanInput, branch: string): Promise<string[]> {
  const range = `${scan.base}..refs/heads/${branch}`;
  const listed = await git(
    scan.root,
    ['rev-list', '--objects', `--filter=blob:limit=${LIMITS.artifactBytes}`, range],
    scan.env,
  );
  const objects = [...listed.matchAll(/^(\w+) (.+)$/gm)].map(([, id = '', path = '']) => ({ id, path }));
  const contents = await readBlobs(
    scan,
    objects.map(({ id }) => id),
  );
  return secretsAmong(
    scan,
    objects.map(({ path }, at) => [path, contents[at] ?? Buffer.of()]),
  );
}

async function secretsAmong(scan: SecretScanInput, files: Iterable<[path: string, bytes: Buffer]>): Promise<string[]> {
  const known = scan.sources
    .flatMap(secretsIn)
    .filter(([, secret]) => !isWord(secret))
    .flatMap(([name, secret]) => spellingsOf(secret).map((text) => ({ name, text })));
  const found = new Set<string>();
  for (const [path, bytes] of files) {
    // Without its NULs, even UTF-16 that has no byte-order mark shows its secrets.
    const text = bytesToText(bytes).replaceAll('\0', '');
    for (const secret of known.filter((one) => text.includes(one.text))) {
      const line = text.slice(0, text.indexOf(secret.text)).split('\n').length;
      if (!(await isPublic(scan, secret.text)))
        found.add(`${path}:${line} holds the value of ${secret.name}. Take it out.`);
    }
    const lines = /PRIVATE KEY/.test(text) || hasSecretShape(text) ? text.split(/\r?\n/) : [];
    for (const [at, line] of lines.entries()) {
      if (found.size >= MOST || !hasSecretShape(line) || `${lines[at - 1]}${line}`.includes(FIXTURE_MARK)) continue;
      // Every key begins with the same line.
      if (await isPublic(scan, line.trimEnd().endsWith('-----') ? (lines[at + 1] ?? line) : line)) continue;
      if (known.some((one) => line.includes(one.text))) continue;
      found.add(
        `${path}:${at + 1} holds a token or a private key. Take it out or, if it is made up, write "${FIXTURE_MARK}" on that line or the one before.`,
      );
    }
  }
  return [...found].slice(0, MOST);
}

async function isPublic({ root, env, base }: SecretScanInput, text: string): Promise<boolean> {
  // Git takes each line for a pattern, and the longest is the most specific.
  const [input = ''] = text
    .split('\n')
    .map((line) => line.trim())
    .sort((a, b) => b.length - a.length);
  const args = ['grep', '--files-with-matches', '--fixed-strings', '-f', '-', base];
  return input !== '' && (await git(root, args, env, { input, mayFindNothing: true })) !== '';
}
