import { join } from 'node:path';
import { readShort, walk } from '../../base/fs/files.js';
import { bytesToText } from '../../input/encoding.js';

/** Scenarios keep workspaces of their own, which nobody asks. */
const PASSED_OVER = /(^|\/)(\.[^/]*|node_modules|scenarios|venv|target)$/;

/** The YAML files under a folder that are workspaces, as paths from it. */
export function findWorkspaces(root: string): string[] {
  const files = [...walk(root, (path) => !PASSED_OVER.test(path))].filter((path) => /\.ya?ml$/i.test(path));
  return files
    .filter((path) => /^(\{.*)?["']?relational["']?\s*:/m.test(bytesToText(readShort(join(root, path)) ?? Buffer.of())))
    .sort();
}
