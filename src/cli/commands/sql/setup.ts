import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { RunthroughError } from '../../../base/errors.js';
import { packageRoot } from '../../../base/fs/package-root.js';
import { suggest } from '../../../base/text/suggest.js';
import type { Invocation } from '../../invocation.js';

const PARTS = ['store', 'query', 'rest'];

/** Prints the SQL that sets up a server. */
export async function setup({ args: [parts], out }: Invocation<'sql db setup'>): Promise<void> {
  const texts = (parts.length > 0 ? parts : PARTS).map((part) => {
    if (PARTS.includes(part)) return readFileSync(join(packageRoot(), 'sql', `${part}.sql`), 'utf8');
    throw new RunthroughError('usage', `There is no part "${part}". ${suggest(part, PARTS)}`);
  });
  out.data({ sql: texts.join('\n') });
  out.print([texts.join('\n').trimEnd()]);
}
