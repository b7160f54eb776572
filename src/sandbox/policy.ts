import { dirname, join, relative } from 'node:path';
import { isWithin } from '../base/fs/paths.js';
import type { SandboxSettings } from '../workflow/sandbox.js';
import { commandEnvironment, sandboxedEnvironment, withCachesElsewhere } from './environment.js';
import type { FileRule, Policy } from './types.js';

/** What a command is for. `component` and `tests` are the tester's, and `prepare` installs or builds. */
export interface CommandPurpose {
  kind: 'shell' | 'gate' | 'prepare' | 'component' | 'tests' | 'proof';
  /** For a shell: whether its phase has no `writes`. */
  isReadOnly?: boolean;
  /** A copy of part of the project. The command works there, and the project itself is hidden. */
  copy?: string;
  /** A copy of the whole checkout. It is shown in the checkout's place, with none of the checkout's packages. */
  snapshot?: string;
  /** What this one command needs, or must not see. These outrank the settings. `~/` is the command's own home. */
  files?: FileRule[];
  hosts?: string[];
  ports?: number[];
  serves?: number[];
}

/** A package manager's cache folder in the home. */
export interface PackageCache {
  /** The folder's path, relative to the home. */
  path: string;
  /** The project's own cache, which is shown at that path. */
  source: string;
  /** For downloads that can be used read-only: the project's if it has any, or else the user's. */
  filled?: string;
}

/** What a policy needs to know about this machine. Paths are absolute, with symbolic links resolved. */
export interface MachineFacts {
  env: NodeJS.ProcessEnv;
  home: string;
  /** Homes, temporary folders, service sockets and every run's worktree. */
  privatePaths: string[];
  toolchains: FileRule[];
  /** The user's configuration of git and package managers, without its secrets. */
  configs: FileRule[];
  caches: PackageCache[];
  registries: { hosts: string[]; ports: number[] };
}

/** What a policy needs to know about the checkout in which a command runs. */
export interface CheckoutFacts {
  root: string;
  /** The top of this checkout, and of the main one. They differ in a run's worktree. */
  top: string;
  mainTop: string;
  /** Git's folders, with the rules that leave its credentials out. */
  git: FileRule[];
  /** Run state, and git's records of other worktrees. */
  state: string[];
  /** The settings, the workflow, git's hooks and other phases' artifacts. */
  protected: string[];
  /** Folders inside those that are the phase's to write. */
  unprotected: string[];
  /** Ignored `.env*` files, and what deny rules keep from being read. */
  hidden: string[];
  /** What deny rules keep from being written. */
  unwritable: string[];
  /** Folders of installed packages that the command is to find. */
  packages: string[];
}

/** Everything that `policyFor` decides on, apart from the purpose. */
export interface PolicyFacts {
  machine: MachineFacts;
  checkout: CheckoutFacts;
  /** With absolute paths. */
  settings: SandboxSettings;
  /** Variables that look secret, and that commands keep. */
  allowedEnv: string[];
}

/** Test runners and bundlers write these inside `node_modules`, even to read a configuration. */
export const PACKAGE_SCRATCH = ['.cache', '.tmp', '.vite', '.vite-temp', '.vitest'];

/** The paths of the `PACKAGE_SCRATCH` folders in each installed `node_modules`. */
export function packageScratch({ packages }: CheckoutFacts): string[] {
  return packages
    .filter((folder) => folder.endsWith('/node_modules'))
    .flatMap((folder) => PACKAGE_SCRATCH.map((name) => join(folder, name)));
}

const rules = (access: FileRule['access'], paths: string[], isFinal?: boolean): FileRule[] =>
  paths.map((path) => ({ path, access, isFinal }));

/** Decides what a command may reach. It is a pure function. */
export function policyFor(purpose: CommandPurpose, facts: PolicyFacts): Policy {
  const { kind, hosts = [], ports = [], serves = [] } = purpose;
  const { machine, settings, checkout } = facts;
  const registries = kind === 'shell' || kind === 'prepare' ? machine.registries : { hosts: [], ports: [] };
  const filtered = commandEnvironment(machine.env, facts.allowedEnv);
  const env = sandboxedEnvironment(filtered, machine.home, settings.network === 'all');
  const files = [
    ...withOpenedPaths([...machineRules(kind, machine), ...checkoutRules(purpose, checkout)], purpose, facts),
    ...(purpose.files ?? []).map((rule) => ({ ...rule, path: rule.path.replace(/^~(?=\/)/, () => machine.home) })),
  ];
  const hasGit = files.some(({ access }) => access === 'git');
  return {
    files,
    unchangedForGit: checkout.hidden.filter(
      (path) => hasGit && isWithin(checkout.top, path) && conceals(ruleFor(files, path)),
    ),
    network: {
      hosts: settings.network === 'all' ? 'all' : [...settings.network, ...registries.hosts, ...hosts],
      ports: [...new Set([...settings.ports, ...registries.ports, ...ports])].filter((port) => !serves.includes(port)),
      serves,
    },
    env: purpose.isReadOnly ? withCachesElsewhere(env) : env,
  };
}

/** The rule that applies to a path: the deepest, and of several for one path the last. */
export function ruleFor(files: FileRule[], path: string): FileRule | undefined {
  const covering = files.filter((rule) => isWithin(rule.path, path));
  return covering.sort((a, b) => a.path.length - b.path.length).at(-1);
}

/** Whether a rule keeps a command from seeing this machine's files at its path. */
export const conceals = (rule?: FileRule): boolean => rule?.access === 'hidden' || rule?.access === 'scratch';

/** A component and its tests see what the implementer must not, so they, like proofs, write to no lasting cache. */
function machineRules(kind: CommandPurpose['kind'], machine: MachineFacts): FileRule[] {
  const caches = machine.caches.flatMap(({ path: inHome, source, filled }): FileRule | [] => {
    const path = join(machine.home, inHome);
    if (kind === 'tests') return [];
    if (kind === 'component' || kind === 'proof') return filled ? { path, access: 'read', source: filled } : [];
    // A gate reaches no registry, so it needs what has been downloaded already.
    if (kind === 'gate' && filled && filled !== source) return { path, access: 'read', source: filled };
    return { path, access: 'write', source };
  });
  return [
    ...rules('hidden', machine.privatePaths),
    ...rules('scratch', ['/tmp', '/var/tmp', machine.home]),
    ...machine.toolchains,
    ...machine.configs,
    ...caches,
  ];
}

function checkoutRules({ kind, isReadOnly, copy, snapshot }: CommandPurpose, checkout: CheckoutFacts): FileRule[] {
  const { root, top, mainTop, git, packages } = checkout;
  const access = isReadOnly ? 'read' : 'write';
  const state = rules('hidden', checkout.state, true);
  // Git's history holds both the build and the tests.
  const noGit = rules('hidden', [join(top, '.git'), ...git.map(({ path }) => path)], true);
  const project = [...rules('hidden', [mainTop, top], true), ...noGit, ...state];
  if (snapshot !== undefined) {
    const outside = project.filter(({ path }) => !isWithin(top, path));
    return [...outside, { path: top, access: 'write', source: snapshot }, ...rules('hidden', checkout.hidden)];
  }
  const scratch = packageScratch(checkout);
  if (kind === 'tests')
    return [...project, ...rules('read', packages), ...rules('scratch', scratch), ...rules('hidden', checkout.hidden)];

  if (copy !== undefined) {
    const mayInstall = kind !== 'component' && !isReadOnly;
    const inner = [
      ...packages.map((path): FileRule => ({ path, access: mayInstall ? 'write' : 'read', source: path })),
      ...rules('scratch', mayInstall ? [] : scratch),
      ...rules('hidden', checkout.hidden),
    ];
    const inCopy = inner.flatMap((rule) =>
      isWithin(root, rule.path) ? { ...rule, path: join(copy, relative(root, rule.path)) } : [],
    );
    // The copy is also shown in the project's place, because installed packages link back to that.
    return [...project, { path: copy, access }, { path: root, access, source: copy }, ...inner, ...inCopy];
  }

  const protectedPaths = checkout.protected.filter((path) => isWithin(top, path));
  const inRoot = (paths: string[]): string[] => (isReadOnly ? [] : paths.filter((path) => isWithin(root, path)));
  return [
    ...rules('hidden', [mainTop]),
    { path: top, access: 'read' },
    { path: root, access },
    ...rules('read', protectedPaths, true),
    ...rules('write', inRoot(checkout.unprotected)),
    ...rules('read', inRoot(checkout.unwritable)),
    ...(kind === 'shell' || kind === 'gate' ? git : noGit),
    ...state,
    ...rules('scratch', isReadOnly ? scratch : []),
    ...rules('hidden', checkout.hidden),
  ];
}

/** Applies the settings' `read` and `write`. Neither lifts a final rule, nor shows the project to a command in a copy. */
function withOpenedPaths(defaults: FileRule[], { copy }: CommandPurpose, facts: PolicyFacts): FileRule[] {
  const { settings, checkout } = facts;
  const { root } = checkout;
  let files = defaults;
  for (const access of ['read', 'write'] as const) {
    for (const path of settings[access]) {
      const isShared = copy !== undefined && isWithin(root, path);
      const lifted = isShared ? [path, join(copy, relative(root, path))] : [path];
      const isLifted = (rule: FileRule): boolean =>
        lifted.includes(rule.path) && !rule.isFinal && (rule.access === 'hidden' || rule.content !== undefined);
      files = files.filter((rule) => !isLifted(rule));
      const rule = ruleFor(files, path);
      const isOpen = rule?.access === 'write' || (access === 'read' && !conceals(rule));
      const isFinal = rule?.isFinal || ruleFor(files, dirname(path))?.access === 'git';
      if (!isOpen && !isFinal && !isShared) files = [...files, { path, access }];
    }
  }
  return files;
}
