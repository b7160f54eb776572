import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));
export const stamp = join(root, 'dist/.built-from');

/** Names all that a build depends on. */
export function sourceHash() {
  const sources = readdirSync(join(root, 'src'), { recursive: true }).filter((path) =>
    /\.(tsx?|cjs|css|svg)$/.test(path),
  );
  const inputs = [...sources.sort().map((path) => join('src', path)), 'package-lock.json', 'scripts/build.js'];
  const hash = createHash('sha256');
  for (const path of inputs) hash.update(path).update(readFileSync(join(root, path)));
  return hash.digest('hex');
}

export function builtFrom() {
  return existsSync(stamp) ? readFileSync(stamp, 'utf8') : undefined;
}
