// The files that set a run's rules. A run that follows looser ones than the repository holds proves nothing.

import { basename, isAbsolute, join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { readIfFile } from '../../base/fs/files.js';
import { PROJECT_FILE } from '../../base/fs/paths.js';
import { sha256 } from '../../base/hash.js';
import { filesAtCommit } from '../../checkout/git/commit-files.js';
import type { FileHash, SettingsHashes } from '../../engine/entries.js';
import { losslessString, normalizeText } from '../../input/encoding.js';
import { shippedNameOf } from '../../workflow/load/locate.js';
import type { Workflow } from '../../workflow/workflow.js';

type Checkout = { root: string; env: NodeJS.ProcessEnv };

/** Keys of `runthrough.yaml` that choose an agent, its budget, a store or who is told. They loosen nothing, so a person may set their own. */
const PERSONAL_KEYS = ['agent', 'model', 'agent_path', 'roles', 'limits', 'store', 'project', 'notify'];

/** Whether a path is a `.gitignore`, in any folder. */
export const isGitignore = (path: string): boolean => basename(path) === '.gitignore';

const textOf = (bytes: Buffer): string => normalizeText(losslessString(bytes) ?? bytes.toString('latin1'));

function textAt(file: string): string | undefined {
  const bytes = readIfFile(file);
  return bytes && textOf(bytes);
}

/** The settings files among a checkout's `paths`, as they are now. */
export function presentSettings(root: string, workflow: Workflow, paths: string[]): FileHash[] {
  return paths
    .filter((path) => isGitignore(path) || path === PROJECT_FILE || workflow.own_files.includes(path))
    .flatMap((path) => {
      const text = textAt(join(root, path));
      return text === undefined ? [] : { path, hash: sha256(text) };
    });
}

async function settingsTexts(project: Checkout, { own_files }: Workflow, commit: string): Promise<Map<string, string>> {
  const files = await filesAtCommit(
    project,
    commit,
    (path) => isGitignore(path) || path === PROJECT_FILE || own_files.includes(path),
  );
  // A link is compared by its target's text, since the target is an ordinary project file that reviews cover.
  return new Map(
    files.map(({ path, bytes, isLink }) => [path, (isLink && textAt(join(project.root, path))) || textOf(bytes)]),
  );
}

const hashesOf = (texts: Map<string, string>): FileHash[] =>
  [...texts].map(([path, text]) => ({ path, hash: sha256(text) }));

/** The settings files as a commit holds them. */
export async function committedSettings(project: Checkout, workflow: Workflow, commit: string): Promise<FileHash[]> {
  return hashesOf(await settingsTexts(project, workflow, commit));
}

/** Compares the files that a run is about to pin with those at its base. */
export async function settingsAtStart(project: Checkout, workflow: Workflow, base: string): Promise<SettingsHashes> {
  const { root } = project;
  const { source = '', own_files } = workflow;
  const isShipped = shippedNameOf(resolve(root, source)) !== undefined;
  const pinned = [PROJECT_FILE, ...own_files.filter((file) => shippedNameOf(resolve(root, file)) === undefined)];
  const committed = await settingsTexts(project, workflow, base);
  const files = hashesOf(committed);
  const uncommitted = isAbsolute(source) && !isShipped ? [source] : [];
  for (const path of pinned) {
    const [was, is] = [committed.get(path), textAt(join(root, path))];
    if (was === is) continue;
    if (path !== PROJECT_FILE || !(await setSameRules(was, is))) uncommitted.push(path);
    else if (is !== undefined)
      files.push({ path, hash: sha256(is) }, ...(was === undefined ? [{ path, hash: '' }] : []));
  }
  return { files, uncommitted };
}

/** Whether a file has the text that a run pinned. False if that is not known. */
export function isAsPinned(settings: SettingsHashes | undefined, root: string, path: string): boolean {
  const pinned = settings?.files.findLast((one) => one.path === path && one.hash !== '');
  return (
    pinned !== undefined &&
    !settings?.uncommitted.includes(path) &&
    pinned.hash === sha256(textAt(join(root, path)) ?? '')
  );
}

async function setSameRules(...texts: (string | undefined)[]): Promise<boolean> {
  const { parseYaml } = await import('../../input/yaml/parse.js');
  const rulesOf = (text = ''): object => {
    const entries = Object.entries(Object(parseYaml(PROJECT_FILE, text, true).value));
    return Object.fromEntries(
      entries.filter(([key, value]) => !PERSONAL_KEYS.includes(key) && !isDeepStrictEqual(value, [])),
    );
  };
  try {
    return isDeepStrictEqual(rulesOf(texts[0]), rulesOf(texts[1]));
  } catch {
    // The committed file is not YAML, so it is not what was loaded.
    return false;
  }
}
