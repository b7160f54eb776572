import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { newerFormat, RunthroughError } from '../../base/errors.js';
import { entryAt, removeFolder, temporaryFolder } from '../../base/fs/files.js';
import { displayPath, projectRoot } from '../../base/fs/paths.js';
import { sha256 } from '../../base/hash.js';
import { listAt, numberAt, textAt, tryParseJson } from '../../base/json.js';
import { git } from '../../base/process/git.js';
import { unignoredFiles } from '../../checkout/file-hashes.js';
import { filesAtCommit } from '../../checkout/git/commit-files.js';
import type { Project } from '../../checkout/project.js';
import { writableIn } from '../../checkout/write-scope.js';
import type { FileHash } from '../../engine/entries.js';
import { parseHead } from '../../store/hash-chain.js';
import { MemoryRunStore } from '../../store/memory/memory-store.js';
import { requireRunId } from '../../store/run-id.js';
import { hasPrivatePhases, isPrivate } from '../../workflow/privacy.js';
import { ATTESTATION, artifactsDirOf, lookUp, ownerOf } from '../../workflow/workflow.js';
import type { FactLoader } from '../facts/fact-loader.js';
import { baseAt } from '../files/base-move.js';
import { commitWorktree } from '../files/commits.js';
import { storedSnapshot } from '../files/snapshot.js';
import { maskerOf } from '../guard/project-access.js';
import { requireNoSecrets, secretsSince } from '../guard/publishing.js';
import { Runtime } from '../runtime.js';
import { attestFiles, changedSinceAttested } from './attested-files.js';
import { type ApprovedFiles, completionFlaws, type Flaw, fileFlaws, lastReviewedTree, verifyRun } from './verify.js';

/** Format 1 held the hash of every file, in `trees`. */
const FORMAT = 2;

/** Writes a complete run's ledger among its artifacts, and commits that if the run has a worktree. */
export async function attest(
  runtime: Runtime,
  id: string,
  withPrivate = false,
): Promise<{ file: string; branch?: string } | { flaws: Flaw[] }> {
  const handle = runtime.handle(id);
  const { parent } = (await handle.read()).state;
  if (parent) throw new RunthroughError('usage', `${id} is a child run, and its work is attested with ${parent.root}.`);
  await handle.followBase(await handle.open());
  const run = await handle.open();
  const flaws = await verifyRun(handle, true);
  if (flaws.length > 0) return { flaws };
  const { workflow, state } = run;
  const { storage, project } = handle;
  const owner = ownerOf(workflow, ATTESTATION);
  if (owner)
    throw new RunthroughError(
      'usage',
      `${ATTESTATION} is an artifact of the phase ${owner.id}, so nothing was written. To attest later runs, give that artifact another name.`,
    );
  if (!withPrivate && hasPrivatePhases(workflow))
    throw new RunthroughError(
      'usage',
      'The ledger has the private reasons and questions of this run. To commit them all the same, add --with-private.',
    );
  const entries = await handle.entriesSince(0);
  const mask = await maskerOf(project);
  const secret = entries.find((entry) => JSON.stringify(mask(entry)) !== JSON.stringify(entry));
  if (!withPrivate && secret)
    throw new RunthroughError(
      'usage',
      `Entry ${secret.seq} of the ledger has what looks like a secret. To commit it all the same, add --with-private.`,
    );
  // The ledger has been checked above, and --with-private lets it through.
  const isPublished = (path: string): boolean => basename(path) !== ATTESTATION;
  if (state.base)
    requireNoSecrets(await secretsSince(run, project, state.base, isPublished), 'The run was not attested');
  const { head, ledger } = await handle.exportLedger();
  const ended = await storedSnapshot(storage, state.finalTree);
  const files = ended && (await attestFiles(run, handle.facts(run).files, ended));
  const settings: Record<string, FileHash[] | undefined> = {};
  for (const name of [state.finalTree, lastReviewedTree(state)])
    if (name) settings[name] = (await storedSnapshot(storage, name))?.settings;
  const file = join(project.folder(artifactsDirOf(workflow, id)), ATTESTATION);
  storage.writeFile(file, `${JSON.stringify({ format: FORMAT, run: id, head, ledger, files, settings }, null, 2)}\n`);
  if (state.worktree) {
    await git(project.root, ['--literal-pathspecs', 'add', '--force', '--', file], project.env);
    const isWritable = writableIn(project, workflow);
    const isVerified = (path: string): boolean =>
      path.startsWith(`${artifactsDirOf(workflow, id)}/`) || isWritable(path);
    await commitWorktree(project, run, { trailer: `Runthrough-Attestation: ${id} ${state.seq}`, only: isVerified });
  }
  await handle.saveFiles();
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

/** Verifies a checkout against an attestation. A clone has no stored copies or private artifacts, so their absence is no flaw. */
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
  const store = new MemoryRunStore(`in ${displayPath(file)}`);
  store.import(id, textAt(attested, 'ledger'), parseHead(textAt(attested, 'head')));
  // An empty state folder keeps this clone's own runs and worktrees out of it.
  const stateDir = temporaryFolder('attested');
  try {
    const handle = new Runtime({ root, env, store, stateDir }).handle(id);
    for (const tree of listAt(attested, 'trees').map(String))
      await handle.storage.putCopy(sha256(tree), Buffer.from(tree));
    const run = await handle.read();
    const facts = handle.facts(run);
    const recorded = format === 1 ? undefined : await attestedFiles(file, attested, facts);
    const flaws = [...(await facts.ask(() => fileFlaws(facts))), ...(await completionFlaws(handle, facts, recorded))];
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
async function attestedFiles(
  file: string,
  attested: unknown,
  { run, files: project, storage }: FactLoader,
): Promise<ApprovedFiles> {
  const checkout = storage.project;
  const { attestationSchema } = await import('./attestation-schema.js');
  const { data } = attestationSchema.safeParse(attested);
  if (!data || (run.state.finalTree !== undefined && !data.files)) throw damaged(file);
  return {
    async laterBase() {
      const { base } = run.state;
      const repository = (await project.git?.scan())?.repository;
      const later = base && repository && (await baseAt(repository, base, 'HEAD'));
      if (!later || later === base) return undefined;
      // Once the branch is merged, the default branch holds the run's own change too.
      const held = await filesAtCommit(checkout, later, (path) => join(checkout.root, path) === file);
      return held.length > 0 ? undefined : later;
    },
    changed: async (move) => (data.files ? changedSinceAttested(run, project, data.files, move) : []),
    settingsIn: async (tree) => lookUp(data.settings, tree),
  };
}
