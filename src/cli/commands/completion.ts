import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '../../base/fs/package-root.js';
import { EXIT, type Invocation } from '../invocation.js';

export default async function completion({ args: [shell], out }: Invocation): Promise<number> {
  const script = readFileSync(join(packageRoot(), `templates/completion/runthrough.${shell}`), 'utf8');
  out.data({ shell, script });
  out.say([script.trimEnd()]);
  return EXIT.done;
}
