import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '../../base/fs/package-root.js';
import type { Invocation } from '../invocation.js';

/** Prints a shell's completion script. */
export async function completion({ args: [shell], out }: Invocation<'completion'>): Promise<void> {
  const script = readFileSync(join(packageRoot(), `templates/completion/runthrough.${shell}`), 'utf8');
  out.data({ shell, script });
  out.say([script.trimEnd()]);
}
