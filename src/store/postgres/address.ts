// Finds out whether a project keeps its runs in PostgreSQL, where, and under which key.
import { join } from 'node:path';
import type * as Yaml from 'yaml';
import { messageOf, RunthroughError } from '../../base/errors.js';
import { makeFolder, readIfFile, replaceFile } from '../../base/fs/files.js';
import { displayPath, PROJECT_FILE } from '../../base/fs/paths.js';
import { field } from '../../base/json.js';
import { lazyRequire } from '../../base/lazy-require.js';
import { defaultBranch } from '../../checkout/git/refs.js';
import { GitRepository } from '../../checkout/git/repository.js';
import { bytesToText, normalizeText } from '../../input/encoding.js';

/** The variable that holds the URL of a shared store, unless `store` in `runthrough.yaml` names another. */
export const STORE_VARIABLE = 'RUNTHROUGH_STORE';

/** Where a project's runs are. Without `project`, its key is made from the repository's first commit. */
export interface StoreAddress {
  url: string;
  project?: string;
}

/** The project names a shared store, and this environment lacks its URL. */
export class StoreNotSet extends RunthroughError {}

const yaml = lazyRequire<typeof Yaml>('yaml');
const usage = (message: string): RunthroughError => new RunthroughError('usage', message);

/** Undefined if the project keeps its runs in files. Throws if it names a store that is not set, and never falls back. */
export function storeAddressOf(root: string, env: NodeJS.ProcessEnv): StoreAddress | undefined {
  const file = join(root, PROJECT_FILE);
  const bytes = readIfFile(file);
  const text = bytes ? normalizeText(bytesToText(bytes)) : '';
  // Every command comes here, so the parser is loaded only for a value that is more than one plain word.
  const setting = (key: string): string | undefined => {
    if (!new RegExp(`(^|[{,])\\s*["']?${key}["']?\\s*:`, 'm').test(text)) return undefined;
    const plain = new RegExp(`^${key}: +([\\w.-]+) *(#.*)?$`, 'm').exec(text)?.[1];
    if (plain !== undefined && !new RegExp(`^${key}:.*\\n+[ \\t]`, 'm').test(text)) return plain;
    try {
      const value = field(yaml().parse(text, { schema: 'failsafe', logLevel: 'error' }), key) ?? '';
      return (typeof value === 'string' ? value.trim() : JSON.stringify(value)) || undefined;
    } catch (error) {
      const [cause] = messageOf(error).split('\n');
      throw usage(`The key "${key}" of ${displayPath(file)} cannot be read. Correct the file. (${cause})`);
    }
  };
  const named = setting('store');
  if (named !== undefined && !/^[A-Za-z_]\w*$/.test(named))
    throw usage(`"store" in ${displayPath(file)} must name a variable, such as ${STORE_VARIABLE}, that holds the URL.`);
  const variable = named ?? STORE_VARIABLE;
  const url = env[variable]?.trim();
  if (!url && named === undefined) return undefined;
  if (!url)
    throw new StoreNotSet(
      'usage',
      `This project keeps its runs in a shared store, and ${variable} is not set. Set it to your postgres:// URL.`,
    );
  if (!/^postgres(ql)?:\/\//.test(url) || !URL.canParse(url))
    throw usage(
      `${variable} must be a URL such as postgres://name:password@host/database. Percent-encode any #, / or ? in the password.`,
    );
  return { url, project: setting('project') };
}

/** The key of a project that names none. It is kept in the state folder, since a long history is slow to walk. */
export async function defaultProjectKey(root: string, stateDir: string, env: NodeJS.ProcessEnv): Promise<string> {
  const file = join(stateDir, 'project-key');
  const known = readIfFile(file)?.toString();
  if (known) return known;
  const repository = await GitRepository.at(root, env);
  const tip = repository && (await repository.resolve((await defaultBranch(repository)) ?? 'HEAD'));
  if (!repository || !tip)
    throw usage('A shared store needs a git repository with a commit. Use it in a clone of the project.');
  if ((await repository.git(['rev-parse', '--is-shallow-repository'])).trim() === 'true')
    throw usage(
      `A shallow clone lacks the first commit, by which the store knows this project. Run "git fetch --unshallow".`,
    );
  const first = (await repository.git(['rev-list', '--first-parent', '--max-parents=0', tip, '--'])).trim();
  const key = `${first}/${repository.prefix}`.replace(/\/$/, '');
  makeFolder(stateDir);
  replaceFile(file, key, { sync: false });
  return key;
}
