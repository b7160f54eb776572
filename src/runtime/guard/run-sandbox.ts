import { cpSync, existsSync, rmSync, symlinkSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { distinct } from '../../base/distinct.js';
import { entryAt, isFolder, makeFolder } from '../../base/fs/files.js';
import {
  INTERNAL_FOLDERS,
  isWithin,
  MISNAMED_PROJECT_FILES,
  PACKAGE_FOLDERS,
  realTarget,
  within,
} from '../../base/fs/paths.js';
import { maskedOutput, type ProcessResult } from '../../base/process/run.js';
import { withTrustedPath } from '../../base/process/which.js';
import { maskerFor } from '../../base/text/secrets.js';
import { ignoredAmong } from '../../checkout/git/ignored.js';
import { BubblewrapExecutor } from '../../sandbox/bubblewrap/executor.js';
import { DirectExecutor } from '../../sandbox/direct.js';
import { commandEnvironment } from '../../sandbox/environment.js';
import { machineFacts } from '../../sandbox/machine/facts.js';
import { registriesFor } from '../../sandbox/machine/registries.js';
import { type CommandPurpose, type PolicyFacts, packageScratch, policyFor, ruleFor } from '../../sandbox/policy.js';
import type { DeniedAccess, ExecRequest, Executor, Policy } from '../../sandbox/types.js';
import { LOCAL_FILES } from '../../store/layout.js';
import { checkoutFacts, pinStartingFacts } from './checkout-facts.js';
import { ignoringNewEnvironments, recordsAdvice, replacingAdvice } from './checkout-upkeep.js';
import { describeDenials, logDenials } from './denial-log.js';
import { FileAccessRules, SETTINGS_FILES } from './project-access.js';
import type { SandboxInput } from './scope.js';

/** A mount can protect only what exists, so these are removed from the checkout if a command creates them. */
const MUST_NOT_APPEAR = [...SETTINGS_FILES, ...MISNAMED_PROJECT_FILES, ...INTERNAL_FOLDERS];

const HOW_TO_OPEN = 'If the tests need it, open it under "sandbox" in runthrough.yaml.';

/** Runs the agent's code for one run: it gathers the facts, applies the policy, and explains what was denied. */
export class RunSandbox {
  private readonly access: FileAccessRules;
  private readonly executor: Executor;
  /** The settings files that did not exist when the last command started. */
  private absent: string[] = [];

  constructor(
    private readonly scope: SandboxInput,
    private readonly env: NodeJS.ProcessEnv,
  ) {
    this.access = new FileAccessRules(scope, env);
    this.executor = scope.isOff ? new DirectExecutor() : new BubblewrapExecutor(withTrustedPath(env, scope.root));
  }

  /** Rejects with the remedy if this machine has no working sandbox. */
  check(): Promise<void> {
    return this.executor.check();
  }

  pinStartingFacts(): void {
    pinStartingFacts(this.scope, this.access);
  }

  /** The result's output is masked, and ends with what the sandbox denied. */
  async run(purpose: CommandPurpose, request: ExecRequest): Promise<ProcessResult> {
    const { root, isOff, allowedEnv } = this.scope;
    const facts = await this.factsFor(purpose);
    const policy = policyFor(purpose, facts);
    if (isOff) policy.env = commandEnvironment(facts.machine.env, allowedEnv);
    else this.makeMountPoints(policy, facts);
    this.absent =
      isOff || purpose.copy || purpose.snapshot
        ? []
        : MUST_NOT_APPEAR.map((name) => join(root, name)).filter((path) => !entryAt(path));

    const { denials, ...result } = await ignoringNewEnvironments(purpose.snapshot ?? root, () =>
      this.executor.run(request, policy),
    );
    if (denials.length > 0) request.onDenied?.();
    const hasFailed = !('exit' in result) || result.exit !== 0;
    const unexplained = hasFailed && !isOff ? hiddenPackages(policy, facts) : [];
    const all = [...denials, ...unexplained, ...this.discardNewSettings()].map((denial) =>
      this.asAllowable(denial, purpose),
    );
    const mask = maskerFor(...(await this.access.secretSources()));
    const masked = mask(distinct(all));
    logDenials(this.scope.runDir, this.scope.seq, masked);
    const output = maskedOutput(result.output, mask);
    const notes = [
      describeDenials(masked, this.scope.runDir === undefined ? HOW_TO_OPEN : undefined),
      ...(hasFailed ? recordsAdvice(output) : []),
      ...(masked.length === 0 ? replacingAdvice(output) : []),
    ]
      .filter(Boolean)
      .join('\n');
    return { ...result, output: notes ? `${output.trimEnd()}\n\n${notes}`.trimStart() : output };
  }

  private async factsFor({ kind, copy, snapshot, isReadOnly }: CommandPurpose): Promise<PolicyFacts> {
    const { scope, access } = this;
    const { settings, allowedEnv, cacheName, isOff } = scope;
    if (copy !== undefined && !isReadOnly) await this.makePackageFolder();
    const { manifests, packageLinks, registryFiles, ...checkout } = await checkoutFacts(scope, access);
    if (snapshot !== undefined) checkout.packages = [];
    if (copy !== undefined) {
      checkout.packages = checkout.packages.filter((folder) => this.share(folder, copy));
      for (const link of packageLinks) this.share(link, copy);
    }
    const env = kind === 'shell' ? { ...this.env, ...access.claude.userEnv } : this.env;
    const installs = (kind === 'shell' || kind === 'prepare') && !isOff && settings.network !== 'all';
    const registries = await registriesFor(installs ? manifests : [], registryFiles, withTrustedPath(env, scope.root));
    return {
      machine: { ...machineFacts({ env, checkouts: access.tops, cacheName }), registries },
      checkout,
      settings: { ...settings, read: access.opened('read'), write: access.opened('write') },
      allowedEnv,
    };
  }

  /** What an agent installs in its copy must reach the project's gates, so there has to be a folder to share. */
  private async makePackageFolder(): Promise<void> {
    const { root } = this.scope;
    if (!entryAt(join(root, 'package.json')) || entryAt(join(root, 'node_modules'))) return;
    if ((await ignoredAmong({ root, env: this.env }, ['node_modules/'])).size > 0)
      makeFolder(join(root, 'node_modules'));
  }

  /** Makes the place in a copy where a folder of installed packages appears. False if the copy lacks that part of the project. */
  private share(folder: string, copy: string): boolean {
    const inner = within(this.scope.root, folder);
    if (inner === undefined) return true;
    const place = join(copy, inner);
    if (!isFolder(dirname(place)) || realTarget(dirname(place)) !== dirname(place)) return false;
    if (entryAt(place)) return true;
    // A link may be the agent's, so it is not mounted. Made again, it shows only what the sandbox shows anyway.
    if (this.scope.isOff || entryAt(folder)?.isSymbolicLink()) symlinkSync(realTarget(folder), place);
    else makeFolder(place);
    return true;
  }

  private makeMountPoints({ files }: Policy, { checkout, settings }: PolicyFacts): void {
    const wanted = [
      ...packageScratch(checkout).filter((path) => ruleFor(files, path)?.access === 'scratch'),
      ...settings.write.filter((path) => !isWithin(checkout.top, path)),
    ];
    for (const path of wanted) if (!entryAt(path)) makeFolder(path);
  }

  /** Moves the settings files that the command has created to the run's folder. */
  discardNewSettings(): DeniedAccess[] {
    const made = this.absent.filter((path) => realTarget(dirname(path)) === dirname(path) && entryAt(path));
    return made.map((path) => {
      const { runDir, root } = this.scope;
      const copy = runDir && join(runDir, LOCAL_FILES.discarded, String(Date.now()), relative(root, path));
      const isPlain = (file: string): boolean => !(entryAt(file)?.isFIFO() || entryAt(file)?.isSocket());
      if (copy) cpSync(path, copy, { recursive: true, verbatimSymlinks: true, filter: isPlain });
      rmSync(path, { recursive: true, force: true });
      return { kind: 'write', target: path, isFinal: true };
    });
  }

  /** A denial in the form in which a reviewer would allow it. Only what exists can be made writable. */
  private asAllowable({ kind, target, isFinal }: DeniedAccess, { copy }: CommandPurpose): DeniedAccess {
    if (kind !== 'read' && kind !== 'write') return { kind, target };
    const inCopy = copy === undefined ? undefined : within(copy, target);
    let path = inCopy === undefined ? target : join(this.scope.root, inCopy);
    while (!isFinal && !existsSync(path) && !isWithin(this.scope.root, path)) path = dirname(path);
    return { kind, target: this.access.portable(path), isFinal };
  }
}

/** A deny rule that hides `node_modules` makes commands fail with errors that name no path. */
function hiddenPackages({ files }: Policy, { checkout }: PolicyFacts): DeniedAccess[] {
  return checkout.hidden
    .filter(
      (path) =>
        PACKAGE_FOLDERS.includes(basename(path)) && existsSync(path) && ruleFor(files, path)?.access === 'hidden',
    )
    .map((target) => ({ kind: 'read', target }));
}
