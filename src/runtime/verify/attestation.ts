import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { newerFormat, RunthroughError } from '../../base/errors.js';
import { entryAt, removeFolder, replaceFile, temporaryFolder } from '../../base/fs/files.js';
import { displayPath, projectRoot } from '../../base/fs/paths.js';
import { sha256 } from '../../base/hash.js';
import { listAt, numberAt, textAt, tryParseJson } from '../../base/json.js';
import { git } from '../../base/process/git.js';
import { unignoredFiles } from '../../checkout/file-hashes.js';
import type { Project } from '../../checkout/project.js';
import { writableIn } from '../../checkout/write-scope.js';
import type { Run } from '../../engine/commands.js';
import { requireRunId } from '../../store/run-id.js';
import { isPrivate } from '../../workflow/privacy.js';
import { ATTESTATION, artifactsDirOf, lookUp, ownerOf } from '../../workflow/workflow.js';
import { type ProjectFiles, storedSnapshot } from '../files/snapshot.js';
import { commitWorktree } from '../files/worktree.js';
import { maskerOf } from '../guard/project-access.js';
import { requireNoSecrets, secretsSince } from '../guard/publishing.js';
import { Runtime } from '../runtime.js';
import { attestFiles, changedSinceAttested } from './attested-files.js';
import { type Flaw, flawsOf, lastReviewedTree, type RecordedFiles, unfinished } from './verify.js';

/** Format 1 held the hash of every file, in `trees`. */
const FORMAT = 2;

/** Writes a complete run's ledger among its artifacts, and commits that if the run has a worktree. */
export async function attest(
  runtime: Runtime,
  id: string,
  withPrivate = false,
): Promise<{ file: string; branch?: string } | { flaws: Flaw[] }> {
  const flaws = await runtime.verify(id, { complete: true });
  if (flaws.length > 0) return { flaws };
  const handle = runtime.handle(id);
  const run = await handle.open();
  const { workflow, state } = run;
  const { folder } = handle.cache;
  const owner = ownerOf(workflow, ATTESTATION);
  if (owner)
    throw new RunthroughError(
      'usage',
      `${ATTESTATION} is an artifact of the phase ${owner.id}, so nothing was written. To attest later runs, give that artifact another name.`,
    );
  if (!withPrivate && workflow.phases.some(({ private_to }) => private_to !== undefined))
    throw new RunthroughError(
      'usage',
      'The ledger has the private reasons and questions of this run. To commit them all the same, add --with-private.',
    );
  const entries = await handle.cache.since(0);
  const mask = await maskerOf(folder);
  const secret = entries.find((entry) => JSON.stringify(mask(entry)) !== JSON.stringify(entry));
  if (!withPrivate && secret)
    throw new RunthroughError(
      'usage',
      `Entry ${secret.seq} of the ledger has what looks like a secret. To commit it all the same, add --with-private.`,
    );
  // The ledger has been looked at above, and --with-private lets it through.
  const isPublished = (path: string): boolean => basename(path) !== ATTESTATION;
  if (state.base)
    requireNoSecrets(await secretsSince(run, folder, state.base, isPublished), 'The run was not attested');
  const [head, ledger] = await folder.locked('ledger', () =>
    ['head.json', 'ledger.jsonl'].map((name) => readFileSync(folder.path(name), 'utf8')),
  );
  const ended = storedSnapshot(folder, state.finalTree);
  const files = ended && (await attestFiles(run, handle.facts(run).files, ended));
  const settings = Object.fromEntries(
    [state.finalTree, lastReviewedTree(state)].flatMap((name) =>
      name ? [[name, storedSnapshot(folder, name)?.settings]] : [],
    ),
  );
  const file = join(folder.project.folder(artifactsDirOf(workflow, id)), ATTESTATION);
  folder.replace(file, `${JSON.stringify({ format: FORMAT, run: id, head, ledger, files, settings }, null, 2)}\n`);
  if (state.worktree) {
    await git(folder.project.root, ['--literal-pathspecs', 'add', '--force', '--', file], folder.project.env);
    const isWritable = writableIn(folder.project, workflow);
    const isVerified = (path: string): boolean =>
      path.startsWith(`${artifactsDirOf(workflow, id)}/`) || isWritable(path);
    const paragraphs = ['Attest the run', `Runthrough-Attestation: ${id} ${state.seq}`];
    await commitWorktree(folder, run, paragraphs, isVerified);
  }
  return { file, branch: state.worktree?.branch };
}

/** The files of a checkout that may be attestations, by the run that each names. */
export async function attestationsIn({ root, env }: Pick<Project, 'root' | 'env'>): Promise<Map<string, string>> {
  const files = (await unignoredFiles(root, env))
    .filter((path) => basename(path) === ATTESTATION)
    .map((path) => join(root, path))
    .filter((file) => entryAt(file)?.isFile() && projectRoot(dirname(file)) === projectRoot(root));
  return new Map(
    files.map((file) => [textAt(tryParseJson(readFileSync(file, 'utf8')), 'run') || basename(dirname(file)), file]),
  );
}

/** Holds a checkout that has no such run against the run's attestation. Copies and private artifacts do not travel, and are not missed. */
export async function verifyAttested(
  { root, env }: Pick<Project, 'root' | 'env'>,
  id: string,
  file: string,
): Promise<Flaw[]> {
  requireRunId(id);
  const attested = tryParseJson(readFileSync(file, 'utf8'));
  const format = numberAt(attested, 'format');
  if (format > FORMAT) throw newerFormat(displayPath(file), `it has format ${format}`);
  if (format !== FORMAT && format !== 1) throw damaged(file);
  const trees = listAt(attested, 'trees').map(String);
  const stateDir = temporaryFolder('attested');
  try {
    const handle = new Runtime({ root, env, stateDir }).handle(id);
    const { folder } = handle.cache;
    replaceFile(folder.path('ledger.jsonl'), textAt(attested, 'ledger'));
    replaceFile(folder.path('head.json'), textAt(attested, 'head'));
    for (const tree of trees) replaceFile(folder.path(`copies/${sha256(tree)}`), tree);
    // Read, and not opened: nothing in the checkout is to be brought up to date.
    const run = await handle.cache.read();
    const facts = handle.facts(run);
    const recorded = format === 1 ? undefined : await attestedFiles(file, attested, run, facts.files);
    const flaws = [...flawsOf(run, facts), ...(await unfinished(run, facts, handle.cache, recorded))];
    return flaws.filter(
      ({ kind, path }) => kind !== 'lost_copy' && !(kind === 'broken_lock' && isPrivate(run.workflow, path)),
    );
  } finally {
    removeFolder(stateDir);
  }
}

const damaged = (file: string): RunthroughError =>
  new RunthroughError('damaged', `${displayPath(file)} is damaged. Write it again with "runthrough attest".`);

/** `attest` has compared each approval with the run's end, so a clone need only be compared with that. */
async function attestedFiles(file: string, attested: unknown, run: Run, project: ProjectFiles): Promise<RecordedFiles> {
  const { attestationSchema } = await import('./attestation-schema.js');
  const { data } = attestationSchema.safeParse(attested);
  if (!data || (run.state.finalTree !== undefined && !data.files)) throw damaged(file);
  return {
    changed: async () => (data.files ? changedSinceAttested(run, project, data.files) : []),
    settingsIn: (tree) => lookUp(data.settings, tree),
  };
}
