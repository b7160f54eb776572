import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { replaceFile } from '../../base/fs/files.js';
import { PROJECT_FILE, STATE_DIR, staysInside } from '../../base/fs/paths.js';
import { looksSecret, MASK } from '../../base/text/secrets.js';
import type { Extension } from '../../runtime/extensions/types.js';
import type { FactLoader } from '../../runtime/facts/fact-loader.js';
import type { Workflow } from '../../workflow/workflow.js';
import type { RecordedCommand } from './recorded-commands.js';

type Hash = string | null;

/**
 * The project's files in a recorded run. The engine sees only whether they changed, so each version is replaced by a
 * placeholder line, and files that never changed are left out.
 */
export class FilePlaceholders {
  private readonly versions = new Map<string, Hash[]>();
  private readonly present = new Map<string, Hash>();
  private readonly inTrees: Set<string>;

  constructor(
    history: RecordedCommand[],
    private readonly isArtifact: (path: string) => boolean,
  ) {
    this.inTrees = new Set(history.flatMap(({ tree }) => [...(tree?.keys() ?? [])]));
    for (const recorded of history) {
      const audited = recorded.command.kind === 'audit' ? recorded.command.found : [];
      const before = audited.map(({ path, was }): [string, Hash] => [path, was]);
      for (const [path, hash] of [...before, ...this.seenAt(recorded)]) {
        const known = this.versions.get(path) ?? [];
        if (!known.includes(hash)) this.versions.set(path, [...known, hash]);
      }
    }
    for (const [path, [first = null, ...later]] of this.versions) {
      if (later.length > 0 && this.isPlayable(path)) this.present.set(path, first);
    }
  }

  /** Writes the first version of each file that later changed, and returns whether there are any. */
  writeFirst(folder: string): boolean {
    const files = [...this.present].filter(([path, hash]) => hash !== null && !path.split('/').includes('.git'));
    for (const [path, hash] of files) replaceFile(join(folder, path), this.textOf(path, hash) ?? '', { sync: false });
    return files.length > 0;
  }

  /** The files to write or remove so that a command reads what it did originally. Call it for each command in order. */
  changesAt(recorded: RecordedCommand): [path: string, text: string | null][] {
    const changed = [...new Map(this.seenAt(recorded))].filter(
      ([path, hash]) => this.present.has(path) && this.present.get(path) !== hash,
    );
    for (const [path, hash] of changed) this.present.set(path, hash);
    return changed.map(([path, hash]) => [path, this.textOf(path, hash)]);
  }

  private seenAt({ tree, hashes }: RecordedCommand): [string, Hash][] {
    const inTree = tree ? [...this.inTrees].map((path): [string, Hash] => [path, tree.get(path) ?? null]) : [];
    return [...inTree, ...hashes];
  }

  private isPlayable(path: string): boolean {
    return staysInside(path) && !path.startsWith(`${STATE_DIR}/`) && !this.isArtifact(path);
  }

  /** The placeholder is a comment, so that it does no harm in a settings file. */
  private textOf(path: string, hash: Hash): string | null {
    const versions = this.versions.get(path)?.filter((one) => one !== null) ?? [];
    return hash === null ? null : `# Version ${versions.indexOf(hash) + 1}\n`;
  }
}

/** Writes what the project's settings added to the run's pinned workflow, and returns whether they added anything. */
export function writeSettings(folder: string, pinned: Workflow, plain: Workflow): boolean {
  const phases = plain.phases.flatMap(({ id, writes }) => {
    const added = pinned.phases.find((phase) => phase.id === id)?.writes.filter((glob) => !writes.includes(glob)) ?? [];
    return added.length > 0 ? [[id, { writes: added }]] : [];
  });
  const used = pinned.uses.filter(
    ({ name, settings }) => settings !== undefined && plain.uses.some((use) => use.name === name),
  );
  const settings = used.map((use) => [use.name, use.settings]);
  if (phases.length > 0) settings.unshift(['phases', Object.fromEntries(phases)]);
  if (settings.length > 0)
    writeFileSync(join(folder, PROJECT_FILE), stringify(Object.fromEntries(settings), withoutSecrets));
  return settings.length > 0;
}

/** Writes the project files that extensions need in order to play a run, and returns whether there are any. */
export async function writeFixtures(folder: string, facts: FactLoader, extensions: Extension[]): Promise<boolean> {
  const files = [];
  for (const extension of extensions) {
    const context = facts.host.contextOf(extension.name, facts.decisions());
    files.push(...Object.entries((context && (await extension.fixtures?.(context))) ?? {}));
  }
  for (const [path, content] of files) if (staysInside(path)) replaceFile(join(folder, path), content);
  return files.length > 0;
}

function withoutSecrets(key: string, value: unknown): unknown {
  return typeof value === 'string' && looksSecret(String(key)) ? MASK : value;
}
