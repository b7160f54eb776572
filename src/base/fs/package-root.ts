import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { findUp } from './paths.js';

/** The folder of this package, which holds `workflows/` and `schemas/`. */
export function packageRoot(): string {
  const here = dirname(fileURLToPath(import.meta.url));
  return findUp(here, ['package.json']) ?? here;
}

/** This package's `package.json`. */
export function packageManifest(): { version: string; description: string; engines: { node: string } } {
  return JSON.parse(readFileSync(join(packageRoot(), 'package.json'), 'utf8'));
}
