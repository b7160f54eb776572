import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { runInNewContext } from 'node:vm';
import { field } from '../../base/json.js';
import { decode } from '../../input/encoding.js';
import { LIMITS } from '../../input/limits.js';

const SECONDS = 10;
const LINE_CHARACTERS = 300;

/** Matching lines, as `path:number: text`. The agent's pattern may never finish, so there is a time limit. */
export function search(root: string, paths: string[], pattern: RegExp, most: number): string[] {
  const found: string[] = [];
  const work = (): void => {
    for (const path of paths) {
      const stats = statSync(join(root, path), { throwIfNoEntry: false });
      if (!stats?.isFile() || stats.size > LIMITS.documentBytes) continue;
      const lines = decode(readFileSync(join(root, path)))?.split(/\r?\n/) ?? [];
      for (const [index, line] of lines.entries()) {
        if (pattern.test(line) && found.push(`${path}:${index + 1}: ${line.slice(0, LINE_CHARACTERS)}`) >= most) return;
      }
    }
  };
  try {
    runInNewContext('work()', { work }, { timeout: SECONDS * 1000 });
  } catch (error) {
    if (field(error, 'code') !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    found.push(`[Stopped after ${SECONDS} s. Give a simpler pattern, or a narrower glob.]`);
  }
  return found;
}
