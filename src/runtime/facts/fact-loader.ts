import { readFileSync } from 'node:fs';
import { RunthroughError } from '../../base/errors.js';
import { sha256 } from '../../base/hash.js';
import { contentOf } from '../../checkout/artifacts/content.js';
import { Artifacts } from '../../checkout/artifacts/reader.js';
import type { Run } from '../../engine/commands.js';
import type { Entry, Lock } from '../../engine/entries.js';
import type { ArtifactFile, ChangeScope, CommandResult, ConditionResult, Facts } from '../../engine/facts.js';
import { effectiveDecisions } from '../../engine/rules/locks.js';
import type { Decision } from '../../engine/state.js';
import type { RunFolder } from '../../store/file/run-folder.js';
import {
  type Condition,
  commandsRunBy,
  type ExtensionCondition,
  type FileCondition,
} from '../../workflow/condition.js';
import type { Phase, Workflow } from '../../workflow/workflow.js';
import { ExtensionHost } from '../extensions/host.js';
import type { Extension } from '../extensions/types.js';
import { ProjectFiles, type StoredSnapshot, storedSnapshot } from '../files/snapshot.js';
import { auditHash } from '../guard/audit.js';
import { secretsSince } from '../guard/publishing.js';
import { inspect } from './file-conditions.js';
import { type CommandRunner, runNamed } from './named-commands.js';

/** The edges of the world, which a scenario replaces. */
export interface RuntimeDeps {
  clock(): Date;
  reviewers(): string[] | Promise<string[]>;
  runCommand?: CommandRunner;
  extensions: Extension[];
  onCommand?(run: string, entries: Entry[]): void;
  onCondition?(workflow: Workflow, condition: Condition, holds: ConditionResult['holds']): void;
  onProgress?(step: string): void;
  /** Whether each command's evidence is kept, for `record`. */
  tapes: boolean;
  offline: boolean;
}

/** Thrown through the engine by a question whose answer must be waited for. */
class Pending {
  constructor(readonly answered: Promise<unknown>) {}
}

/** The answer under `key`, worked out once. */
function recall<T>(answers: Map<string, T>, key: string, find: () => T | Promise<T>): T {
  const known = answers.get(key);
  if (known !== undefined) return known;
  const answer = find();
  if (answer instanceof Promise) throw new Pending(answer.then((value: T) => answers.set(key, value)));
  answers.set(key, answer);
  return answer;
}

/**
 * The facts for one command, gathered as the engine asks for them. The engine never waits: a question that takes time
 * abandons the attempt, and `ask` tries again once the answer is in. So a command runs only if a gate needs it.
 */
export class FactLoader implements Facts {
  now = '';
  readonly host: ExtensionHost;
  /** The present look at the artifacts folder. */
  reader: Artifacts;
  /** The commands that were run, and the files whose hash was asked for. */
  readonly results = new Map<string, CommandResult>();
  /** The commands that an extension ran its own way. */
  readonly proved = new Map<string, CommandResult>();
  readonly hashes = new Map<string, string | null>();
  private readonly lists = new Map<string, string[]>();
  private readonly findings = new Map<string, ConditionResult>();
  private readonly trees = new Map<string, StoredSnapshot>();
  private readonly changes = new Map<string, string[]>();
  private projectFiles?: ProjectFiles;
  private readonly toStore = new Map<string, () => Buffer>();

  constructor(
    private readonly run: Run,
    private readonly folder: RunFolder,
    private readonly deps: RuntimeDeps,
    /** Records what a gate's command changes outside the phase's allowance. */
    private readonly audited: (work: () => Promise<CommandResult>) => Promise<CommandResult>,
  ) {
    this.reader = new Artifacts(folder.project, run.workflow, run.state.id);
    this.host = new ExtensionHost(run, folder, deps.extensions, {
      offline: deps.offline,
      artifacts: () => this.reader,
      command: (name) => this.ask(() => this.command(name)),
      forgetFiles: () => this.forgetFiles(),
      files: () => this.files,
      isScripted: deps.runCommand !== undefined,
      commandThrough: (name, work) =>
        this.ask(() =>
          deps.runCommand
            ? this.command(name)
            : recall(this.proved, name, () => work().finally(() => this.forgetFiles())),
        ),
      changedSince: (tree) => this.ask(() => this.changedSince(tree, { phases: run.workflow.phases, ticks: [] })),
      onProgress: deps.onProgress,
    });
  }

  /** The result of a pure function of these facts. */
  async ask<T>(question: () => T): Promise<T> {
    for (;;) {
      try {
        this.now = this.deps.clock().toISOString();
        return question();
      } catch (thrown) {
        if (!(thrown instanceof Pending)) throw thrown;
        await thrown.answered;
      }
    }
  }

  /** Files are looked at afresh after anything that may have changed them. */
  forgetFiles(): void {
    this.reader = new Artifacts(this.folder.project, this.run.workflow, this.run.state.id);
    this.projectFiles = undefined;
    for (const answers of [this.findings, this.trees, this.changes, this.toStore]) answers.clear();
  }

  /** Stores the copies and trees that the entries name. It must be done before they are appended. */
  storeCopies(): void {
    for (const [name, bytes] of this.toStore) this.folder.store(name, bytes());
  }

  decisions(): Decision[] {
    return effectiveDecisions({ ...this.run, facts: this });
  }

  isReviewer(name: string): boolean {
    const reviewers = recall(this.lists, 'reviewers', this.deps.reviewers);
    return reviewers.some((reviewer) => reviewer.toLowerCase() === name.normalize('NFC').toLowerCase());
  }

  artifacts(names: string[]): ArtifactFile[] {
    return this.reader.under(names);
  }

  inspect(condition: FileCondition, path: string): ConditionResult {
    const key = JSON.stringify([condition, path]);
    return recall(this.findings, key, () => inspect(this.run.workflow, this.reader, condition, path));
  }

  command(name: string): CommandResult {
    const { runCommand } = this.deps;
    const work = (): Promise<CommandResult> =>
      runNamed({ run: this.run, folder: this.folder, artifacts: this.reader }, name, runCommand);
    return recall(this.results, name, () =>
      (runCommand ? work() : this.audited(work)).finally(() => this.forgetFiles()),
    );
  }

  secrets(): string[] {
    return this.run.state.worktree ? recall(this.findings, 'secrets', this.findSecrets).reasons : [];
  }

  private readonly findSecrets = async (): Promise<ConditionResult> => {
    const reasons = await secretsSince(this.run, this.folder, 'HEAD');
    return { holds: reasons.length === 0, reasons };
  };

  extension(condition: ExtensionCondition, decisions: Decision[], gone: string[]): ConditionResult {
    const key = JSON.stringify([condition, decisions.map(({ seq }) => seq), gone]);
    return recall(this.findings, key, async () => {
      const finding = await this.host.check(condition, decisions, gone);
      const exits = commandsRunBy(condition).flatMap((name): [string, number][] => {
        const result = this.proved.get(name) ?? this.results.get(name);
        return result && 'exit' in result ? [[name, result.exit]] : [];
      });
      return { ...finding, exits };
    });
  }

  generate(phase: Phase): string[] {
    return recall(this.lists, `generate ${phase.id}`, () => this.host.generate(this.decisions()));
  }

  tree(): string | undefined {
    if (this.run.workflow.phases.every(({ writes, ticks }) => writes.length + ticks.length === 0)) return undefined;
    const { name, bytes } = recall(this.trees, 'present', () => this.files.capture());
    this.toStore.set(name, () => bytes);
    return name;
  }

  changedSince(name: string, scope: ChangeScope): string[] {
    if (this.trees.get('present')?.name === name) return [];
    return recall(this.changes, JSON.stringify([name, scope.phases.map(({ id }) => id), scope.ticks]), () => {
      const before = storedSnapshot(this.folder, name);
      return before ? this.files.changedSince(name, before, scope) : ['The project'];
    });
  }

  copy(path: string): string {
    const { reader } = this;
    const read = (): Buffer => {
      const { bytes, hash } = reader.get(path) ?? {};
      const again = bytes ?? readFileSync(reader.locate(path));
      if (bytes || contentOf(path, again, false).hash === hash) return again;
      throw new RunthroughError('busy', `${path} is being written. Try again once it is finished.`);
    };
    const name = sha256(read());
    this.toStore.set(name, read);
    return name;
  }

  fileHash(path: string): string | null {
    const hash = auditHash(this.folder.project, this.reader, path);
    this.hashes.set(path, hash);
    return hash;
  }

  hasCopy({ copy }: Lock): boolean {
    return this.folder.stored(copy) !== undefined;
  }

  found(condition: Condition, holds: ConditionResult['holds']): void {
    this.deps.onCondition?.(this.run.workflow, condition, holds);
  }

  get files(): ProjectFiles {
    this.projectFiles ??= new ProjectFiles(this.run, this.folder, this.reader);
    return this.projectFiles;
  }

  /** The project's files, if they were looked at. */
  async seenTree(): Promise<StoredSnapshot | undefined> {
    return this.trees.get('present') ?? (this.changes.size > 0 ? this.files.capture() : undefined);
  }
}
