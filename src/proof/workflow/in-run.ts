// Runs the proof for a run. The extension loads this only when there is something to run.

import { join, posix } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { entryAt, listFolder } from '../../base/fs/files.js';
import { sha256 } from '../../base/hash.js';
import { artifactsFolderIn } from '../../checkout/artifacts/folders.js';
import { rebaseTree } from '../../checkout/git/merge.js';
import { GitRepository } from '../../checkout/git/repository.js';
import { WorkingFiles } from '../../checkout/git/working-files.js';
import type { RunInternals } from '../../runtime/extensions/types.js';
import { gateVariables, withoutTrackerTokens, withRunInputs } from '../../runtime/facts/named-commands.js';
import { COPIED_HERE, pin, readPinned } from '../../runtime/guard/pinned.js';
import { maskerOf } from '../../runtime/guard/project-access.js';
import { cacheNameOf } from '../../runtime/guard/scope.js';
import { BLOBS } from '../../store/layout.js';
import { describeCommand, lookUp, type NamedCommand, SETUP_COMMAND } from '../../workflow/workflow.js';
import { outputOf } from '../checks/findings.js';
import { SetupFailure } from '../environment/dependencies.js';
import { copyOfPinned, ecosystemOf, fingerprintOf } from '../environment/installed.js';
import type { InitialCheckout, ProofInput } from '../job.js';
import { proveChange } from '../prove-change.js';
import { checkLocked } from '../reproduction/lock.js';
import { reproduce } from '../reproduction/reproduce.js';
import { nameOf } from '../runners/types.js';
import type { ProofSettings } from '../settings.js';
import { describeEnd, failuresOf, innermost, isBroken } from '../suite/results.js';
import { ProofSession, withWorkingTree } from '../suite/session.js';
import { type LockedTests, type Proof, verdictOf } from '../types.js';
import { TESTS } from './scripted.js';

const AT_START = 'proof';

/** Undefined if the run did not begin at a commit. */
async function jobFor(internals: RunInternals, settings: ProofSettings): Promise<ProofInput | undefined> {
  const { run, project, onProgress } = internals;
  const { workflow, state } = run;
  const { root, home, env } = project;
  const checkout = state.base === undefined ? undefined : await GitRepository.at(root, env);
  if (!checkout || state.base === undefined) return undefined;
  const inProject = (name: string): NamedCommand | undefined => {
    const command = lookUp(workflow.commands, name);
    return (
      command && {
        ...withRunInputs(run, command),
        cwd: posix.join(checkout.prefix || '.', command.cwd).replace(/\/$/, ''),
      }
    );
  };
  const [tests, setup] = [inProject(TESTS), inProject(SETUP_COMMAND)];
  if (!tests) throw new Error(`the workflow has no command "${TESTS}"`);
  const artifactsFolderOf = artifactsFolderIn(project, workflow);
  const { isWritable } = internals.files();
  const scope = await internals.sandboxScope();
  const start = initialCheckout(scope.pinDir);
  const startTree = start?.tree && (await rebaseTree(checkout, start.tree, state.firstBase ?? state.base, state.base));
  return {
    files: await WorkingFiles.scan(await GitRepository.open(checkout.layout, checkout.root, env)),
    base: state.base,
    commandsIn: async () => ({ tests, setup }),
    scope: { ...scope, cacheName: cacheNameOf(home, 'proof') },
    variables: { ...withoutTrackerTokens(run), ...gateVariables(run, project) },
    isExcluded: (path) =>
      path.startsWith(checkout.prefix) && artifactsFolderOf(path.slice(checkout.prefix.length)) !== undefined,
    isWork: (path) => checkout.inFolder([path]).some(isWritable),
    // If the start was cut short, nothing that is installed now can be trusted.
    start: start ? { ...start, tree: startTree } : { at: 0, packages: [], lacksEnvironment: false },
    ...{ settings, env, onProgress, isRefactor: state.refactor ?? false },
  };
}

/** The times and installed packages of the machine where a run began say nothing about a copy of it on another. */
function initialCheckout(pinDir: string | undefined): InitialCheckout | undefined {
  const [start, copiedAt] = [readPinned<InitialCheckout>(pinDir, AT_START), readPinned<number>(pinDir, COPIED_HERE)];
  if (!start || copiedAt === undefined) return start;
  const lacksEnvironment = start.lacksEnvironment || start.packages.some(({ path }) => ecosystemOf(path) === 'python');
  return { ...start, at: copiedAt, packages: [], lacksEnvironment };
}

/** What the baseline shows, for the person who starts a run. */
export type BaselineReport =
  { problem: string; output?: string } | { passed: number; failing: string[]; isReadable: boolean };

/** Records what the run begins with, and runs the baseline. */
export async function beginRun(internals: RunInternals, settings: ProofSettings): Promise<BaselineReport | undefined> {
  const given = await jobFor(internals, settings);
  if (!given)
    return {
      problem: 'This run did not begin at a git commit, so no change can be proved, and a person must review each one.',
    };
  const { project } = internals;
  const { root, home } = project;
  const hasEnvironment = (folder: string): boolean =>
    listFolder(folder).some(({ name }) => entryAt(join(folder, name, 'pyvenv.cfg')));
  const start: InitialCheckout = {
    at: Date.now(),
    tree: (await internals.files().capture()).tree.tree,
    packages: [],
    lacksEnvironment: hasEnvironment(home) && !hasEnvironment(root),
  };
  const job = { ...given, start };
  const report = await withWorkingTree(job, (repository, tree) =>
    ProofSession.with(job, repository, tree, async (session): Promise<BaselineReport | undefined> => {
      const commands = await job.commandsIn(session.now, 'new');
      start.packages = session.resolver
        .toPin(session.now, commands)
        .map((path) => fingerprintOf(repository.root, path));
      for (const pinned of start.packages) await copyOfPinned(session.cache, repository.root, pinned);
      pin(job.scope.pinDir, AT_START, start);
      return baselineOf(session).catch((error) => {
        if (error instanceof SetupFailure) return { problem: error.message, output: outputOf(error.result.output) };
        // `start` has its own warning for a machine with no sandbox.
        return error instanceof RunthroughError && error.code === 'sandbox' ? undefined : Promise.reject(error);
      });
    }),
  );
  return (await maskerOf(project))(report);
}

async function baselineOf(session: ProofSession): Promise<BaselineReport> {
  const { argv, cwd } = (await session.job.commandsIn(session.old, 'old')).tests;
  if (argv.join(' ') === 'npm test' && !session.old.has(posix.join(cwd, 'package.json')))
    return {
      problem:
        '"npm test" is the test command, and no package.json is committed. No go.mod, Cargo.toml or Python project implies another.',
    };
  const suite = await session.suiteOf('old');
  const { run } = await session.baseline(suite);
  const command = describeCommand(suite.command);
  const output = outputOf(failuresOf(run)[0]?.output || run.result.output);
  if (isBroken(run)) return { problem: `"${command}" ${describeEnd(run)} before any change.`, output };
  return {
    passed: innermost(run.tests).filter(({ outcome }) => outcome === 'passed').length,
    failing: innermost(failuresOf(run)).map(nameOf),
    isReadable: run.report !== 'missing',
  };
}

/** Runs a run's new tests on its old code. Throws if it began at no commit, or its packages cannot be installed. */
export async function reproduceInRun(internals: RunInternals, settings: ProofSettings, notes: string): Promise<Proof> {
  const job = await jobFor(internals, settings);
  if (!job) throw new Error('the run did not begin at a git commit. Commit the project, and start again');
  return withWorkingTree(job, (repository, tree) =>
    ProofSession.with(job, repository, tree, (session) => reproduce(session, notes)),
  );
}

/** Proves a run's change, or returns undefined if it began at no commit. A proof that did not fail is reused. */
export async function proveRun(
  internals: RunInternals,
  settings: ProofSettings,
  locked?: LockedTests,
): Promise<Proof | undefined> {
  const job = await jobFor(internals, settings);
  if (!job) return undefined;
  const { project } = internals;
  return withWorkingTree(job, async (repository, tree) => {
    const opened = job.scope.settings.read.map((path) => entryAt(join(project.root, path))?.ctimeMs);
    const blob = BLOBS.proof(
      sha256(JSON.stringify([tree, job.base, job.scope.settings, opened, ...(locked ? [locked] : [])])),
    );
    const known = await internals.loadJson<Proof>(blob);
    if (known) return known;
    const proof = await ProofSession.with(job, repository, tree, async (session): Promise<Proof> => {
      const own = await proveChange(session);
      const findings = [...(locked ? await checkLocked(session, locked, own) : []), ...own.findings];
      return { ...own, findings, verdict: verdictOf(findings) };
    });
    const after = { ...job, files: await WorkingFiles.scan(job.files.repository) };
    if ((await withWorkingTree(after, async (_, latest) => latest)) !== tree)
      throw new Error('the files changed while it ran. Claim again once nothing is writing to them');
    if (proof.verdict !== 'failed') await internals.storeJson(blob, proof);
    return proof;
  });
}
