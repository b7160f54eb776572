import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { RunthroughError } from '../../../base/errors.js';
import { packageRoot } from '../../../base/fs/package-root.js';
import { suggest } from '../../../base/text/suggest.js';
import { EXIT, type Invocation } from '../../invocation.js';

const PARTS = ['store', 'query', 'rest'];

export default async function setup({ args, out }: Invocation): Promise<number> {
  const texts = (args.length > 0 ? args : PARTS).map((part) => {
    if (PARTS.includes(part)) return readFileSync(join(packageRoot(), 'sql', `${part}.sql`), 'utf8');
    throw new RunthroughError('usage', `There is no part "${part}". ${suggest(part, PARTS)}`);
  });
  out.data({ sql: texts.join('\n') });
  out.say([texts.join('\n').trimEnd()]);
  return EXIT.done;
}
