import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { makeFolder, replaceFile } from '../../base/fs/files.js';
import { PROJECT_FILE, STATE_DIR, staysInside } from '../../base/fs/paths.js';
import { looksSecret, MASK } from '../../base/text/secrets.js';
import type { Extension } from '../../runtime/extensions/types.js';
import type { FactLoader } from '../../runtime/facts/fact-loader.js';
import type { Workflow } from '../../workflow/workflow.js';
import type { RecordedCommand } from './recorded-commands.js';

type Hash = string | null;

/**
 * The project's files in a recorded run. The engine sees only whether they changed, so each version gets a line of text
 * that stands for it, and files that never changed are left out.
 */
export class ProjectVersions {
  private readonly versions = new Map<string, Hash[]>();
  private readonly present = new Map<string, Hash>();
  private readonly inTrees: Set<string>;

  constructor(
    moments: RecordedCommand[],
    private readonly isArtifact: (path: string) => boolean,
  ) {
    this.inTrees = new Set(moments.flatMap(({ tree }) => [...(tree?.keys() ?? [])]));
    for (const moment of moments) {
      const before = moment.command.kind === 'audit' ? moment.command.found : [];
      for (const [path, hash] of [
        ...before.map(({ path, was }): [string, Hash] => [path, was]),
        ...this.seenAt(moment),
      ]) {
        const known = this.versions.get(path) ?? [];
        if (!known.includes(hash)) this.versions.set(path, [...known, hash]);
      }
    }
    for (const [path, [first = null, ...later]] of this.versions) {
      if (later.length > 0 && this.isPlayable(path)) this.present.set(path, first);
    }
  }

  /** Writes the files that were there before they changed, and tells whether there are any. */
  writeFirst(folder: string): boolean {
    const files = [...this.present].filter(([path, hash]) => hash !== null && !path.split('/').includes('.git'));
    for (const [path, hash] of files) {
      makeFolder(dirname(join(folder, path)));
      writeFileSync(join(folder, path), this.textOf(path, hash) ?? '');
    }
    return files.length > 0;
  }

  /** What must be written, or removed, for a command to see what it saw. To be called for each in turn. */
  changesAt(moment: RecordedCommand): [path: string, text: string | null][] {
    const changed = [...new Map(this.seenAt(moment))].filter(
      ([path, hash]) => this.present.has(path) && this.present.get(path) !== hash,
    );
    for (const [path, hash] of changed) this.present.set(path, hash);
    return changed.map(([path, hash]) => [path, this.textOf(path, hash)]);
  }

  private seenAt({ tree, hashes }: RecordedCommand): [string, Hash][] {
    return [
      ...(tree ? [...this.inTrees].map((path): [string, Hash] => [path, tree.get(path) ?? null]) : []),
      ...hashes,
    ];
  }

  private isPlayable(path: string): boolean {
    return staysInside(path) && !path.startsWith(`${STATE_DIR}/`) && !this.isArtifact(path);
  }

  /** A comment, so that it does no harm in a file of settings. */
  private textOf(path: string, hash: Hash): string | null {
    const versions = this.versions.get(path)?.filter((one) => one !== null) ?? [];
    return hash === null ? null : `# Version ${versions.indexOf(hash) + 1}\n`;
  }
}

/** Writes what the project's settings added to the workflow that a run pinned, and tells whether they added anything. */
export function writeSettings(folder: string, pinned: Workflow, plain: Workflow): boolean {
  const phases = plain.phases.flatMap(({ id, writes }) => {
    const added = pinned.phases.find((phase) => phase.id === id)?.writes.filter((glob) => !writes.includes(glob)) ?? [];
    return added.length > 0 ? [[id, { writes: added }]] : [];
  });
  const used = pinned.uses.filter(
    ({ name, settings }) => settings !== undefined && plain.uses.some((use) => use.name === name),
  );
  const settings = [
    ...(phases.length > 0 ? [['phases', Object.fromEntries(phases)]] : []),
    ...used.map((use) => [use.name, use.settings]),
  ];
  if (settings.length > 0)
    writeFileSync(join(folder, PROJECT_FILE), stringify(Object.fromEntries(settings), withoutSecrets));
  return settings.length > 0;
}

/** Writes the project's files that extensions need in order to play a run, and tells whether there are any. */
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
