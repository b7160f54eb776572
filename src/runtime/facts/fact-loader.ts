import { readFileSync } from 'node:fs';
import { RunthroughError } from '../../base/errors.js';
import { sha256 } from '../../base/hash.js';
import { contentOf } from '../../checkout/artifacts/content.js';
import { ArtifactReader } from '../../checkout/artifacts/reader.js';
import type { Run } from '../../engine/commands.js';
import type { ArtifactLock, Entry, PlannedChild, TeamRules } from '../../engine/entries.js';
import type {
  ArtifactFacts,
  CommandResult,
  ConditionResult,
  Facts,
  FilesToCompare,
  ListItem,
} from '../../engine/facts.js';
import { hasName } from '../../engine/rules/approvals.js';
import { effectiveDecisions, locksOf } from '../../engine/rules/locks.js';
import type { Decision } from '../../engine/state.js';
import {
  type Condition,
  commandsRunBy,
  type ExtensionCondition,
  type FileCondition,
  itemConditions,
} from '../../workflow/condition.js';
import { amendedBy, type ForEach, type Phase, type Workflow } from '../../workflow/workflow.js';
import { ExtensionHost } from '../extensions/host.js';
import type { Extension } from '../extensions/types.js';
import { ProjectFiles, type StoredSnapshot, storedSnapshot } from '../files/snapshot.js';
import { auditHash } from '../guard/audit.js';
import { secretsSince } from '../guard/publishing.js';
import type { RunStorage } from '../run-storage.js';
import { childSummary, describeUnfinished, type Relatives } from './child-summaries.js';
import { inspect, itemsIn } from './file-conditions.js';
import { gitProblems } from './git-problems.js';
import { type CommandRunner, runNamed } from './named-commands.js';

/** What a Runtime takes from outside, so that a scenario can replace it. */
export interface RuntimeDeps {
  clock(): Date;
  reviewers(): string[] | Promise<string[]>;
  /** What a run pins at its start, and at a repin. */
  teamRules(): Promise<TeamRules>;
  runCommand?: CommandRunner;
  extensions: Extension[];
  onCommand?(run: string, entries: Entry[]): void;
  onCondition?(workflow: Workflow, condition: Condition, holds: ConditionResult['holds']): void;
  onProgress?(step: string): void;
  /** Whether each command's inputs are stored, for `record`. */
  records: boolean;
  relatives: Relatives;
  offline?: boolean;
}

/** Thrown through the engine when it asks for a fact that has to be awaited. */
class Pending {
  constructor(readonly answered: Promise<unknown>) {}
}

/** The value under `key`, computed once. Throws Pending if that is asynchronous. */
function cachedFact<T>(answers: Map<string, T>, key: string, find: () => T | Promise<T>): T {
  const known = answers.get(key);
  if (known !== undefined) return known;
  const answer = find();
  if (answer instanceof Promise) throw new Pending(answer.then((value: T) => answers.set(key, value)));
  answers.set(key, answer);
  return answer;
}

/**
 * Loads the facts for one command as the engine asks for them. The engine is synchronous, so a fact that takes time
 * abandons the attempt, and `ask` tries again once it is loaded. A named command thus runs only if a gate needs it.
 */
export class FactLoader implements Facts {
  now = '';
  readonly host: ExtensionHost;
  /** The artifacts, as read since the last `forgetFiles`. */
  reader: ArtifactReader;
  /** The commands that were run, and the files whose hash was asked for. */
  readonly results = new Map<string, CommandResult>();
  /** The commands that an extension ran its own way. */
  readonly proved = new Map<string, CommandResult>();
  readonly hashes = new Map<string, string | null>();
  private readonly lists = new Map<string, string[]>();
  private readonly findings = new Map<string, ConditionResult>();
  private readonly trees = new Map<string, StoredSnapshot>();
  private readonly changes = new Map<string, string[]>();
  private readonly itemLists = new Map<string, ListItem[]>();
  private readonly otherPhases = new Map<string, FactLoader>();
  private projectFiles?: ProjectFiles;
  private readonly toStore = new Map<string, () => Buffer>();

  constructor(
    readonly run: Run,
    /** Only for use inside `runtime`. */
    readonly storage: RunStorage,
    private readonly deps: RuntimeDeps,
    /** Records what a gate's command changes outside what the phase may write. */
    private readonly audited: (facts: FactLoader, work: () => Promise<CommandResult>) => Promise<CommandResult>,
  ) {
    this.reader = new ArtifactReader(storage.project, run.workflow, run.state.id);
    this.host = new ExtensionHost(run, storage, deps.extensions, {
      offline: deps.offline ?? false,
      artifacts: () => this.reader,
      command: (name) => this.ask(() => this.command(name)),
      forgetFiles: () => this.forgetFiles(),
      files: () => this.files,
      isScripted: deps.runCommand !== undefined,
      commandThrough: (name, work) =>
        this.ask(() =>
          deps.runCommand
            ? this.command(name)
            : cachedFact(this.proved, name, () => work().finally(() => this.forgetFiles())),
        ),
      changedSince: (tree) => this.ask(() => this.changedSince(tree, { phases: run.workflow.phases, ticks: [] })),
      onProgress: deps.onProgress,
      // A scenario's generated files must be the same at each play, however often its clock is read.
      now: () => (deps.offline ? run.state.startedAt : this.now || deps.clock().toISOString()),
    });
  }

  /** Calls a pure function of these facts, again and again until it has all that it asks for. */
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

  /** Drops what was read from files. Call it after anything that may have changed them. */
  forgetFiles(): void {
    this.reader = new ArtifactReader(this.storage.project, this.run.workflow, this.run.state.id);
    this.projectFiles = undefined;
    for (const answers of [this.findings, this.trees, this.changes, this.itemLists, this.toStore]) answers.clear();
  }

  /** Stores the copies and trees that the entries name. It must be done before they are appended. */
  async storeCopies(): Promise<void> {
    for (const [name, bytes] of this.toStore) await this.storage.putCopy(name, bytes());
  }

  decisions(): Decision[] {
    return effectiveDecisions({ ...this.run, facts: this });
  }

  isReviewer(name: string): boolean {
    const reviewers = cachedFact(this.lists, 'reviewers', this.deps.reviewers);
    return hasName(reviewers, name);
  }

  artifacts(names: string[]): ArtifactFacts[] {
    return this.reader.under(names);
  }

  inspect(condition: FileCondition, path: string): ConditionResult {
    const key = JSON.stringify([condition, path]);
    return cachedFact(this.findings, key, () => inspect(this.run.workflow, this.reader, condition, path));
  }

  items(source: ForEach): ListItem[] {
    const { isList } = itemConditions(source);
    return cachedFact(this.itemLists, JSON.stringify(isList), async () => {
      const items = await itemsIn(source.items, this.reader.get(source.items)?.text ?? '', isList);
      return 'error' in items ? [] : items;
    });
  }

  unfinished(children: PlannedChild[]): string[] {
    const describe = async (child: PlannedChild, index: number): Promise<string> =>
      describeUnfinished(await childSummary(child, this.run.state.phase ?? '', this.relatives), index);
    return cachedFact(this.lists, 'unfinished', () => Promise.all(children.map(describe)));
  }

  get relatives(): Relatives {
    return this.deps.relatives;
  }

  /** The facts of a child's parent. With `change`, they are of a changed copy of that run. */
  async ofParent(change = (run: Run): Run => run): Promise<FactLoader | undefined> {
    const { parent } = this.run.state;
    const found = parent && (await this.relatives.read(parent.run));
    return found && new FactLoader(change(found.run), found.storage, this.deps, this.audited);
  }

  /** Whether a way back in a run above has discarded this child, whose folder may now be another's. */
  async isDiscarded(): Promise<boolean> {
    const { id, parent } = this.run.state;
    const above = await this.ofParent();
    if (!parent || !above) return false;
    return !above.run.state.phases.get(parent.phase)?.children?.some((child) => child.id === id) || above.isDiscarded();
  }

  command(name: string): CommandResult {
    const { runCommand } = this.deps;
    const work = (): Promise<CommandResult> =>
      runNamed({ run: this.run, storage: this.storage, artifacts: this.reader }, name, runCommand).finally(() =>
        this.forgetFiles(),
      );
    return cachedFact(this.results, name, () => (runCommand ? work() : this.audited(this, work)));
  }

  secrets(): string[] {
    return this.run.state.worktree ? cachedFact(this.findings, 'secrets', this.findSecrets).reasons : [];
  }

  gitProblems(): string[] {
    const { state } = this.run;
    const git = state.base === undefined ? undefined : this.files.git;
    const branch = this.storage.isReviewCopy(state) ? undefined : state.branch;
    return git ? cachedFact(this.lists, 'git', () => gitProblems(this.run, git, branch)) : [];
  }

  inPhase(phase: string): Facts {
    const { run, storage, deps } = this;
    const audited: typeof this.audited = (facts, work) => this.audited(facts, work).finally(() => this.forgetFiles());
    return cachedFact(
      this.otherPhases,
      phase,
      () => new FactLoader({ ...run, state: { ...run.state, phase } }, storage, deps, audited),
    );
  }

  private readonly findSecrets = async (): Promise<ConditionResult> => {
    const reasons = await secretsSince(this.run, this.storage.project, 'HEAD');
    return { holds: reasons.length === 0, reasons };
  };

  extension(condition: ExtensionCondition, decisions: Decision[], gone: string[]): ConditionResult {
    const key = JSON.stringify([condition, decisions.map(({ seq }) => seq), gone]);
    return cachedFact(this.findings, key, async () => {
      const finding = await this.host.check(condition, decisions, gone);
      const exits = commandsRunBy(condition).flatMap((name): [string, number][] => {
        const result = this.proved.get(name) ?? this.results.get(name);
        return result && 'exit' in result ? [[name, result.exit]] : [];
      });
      return { ...finding, exits };
    });
  }

  generate(phase: Phase): string[] {
    return cachedFact(this.lists, `generate ${phase.id}`, () => this.host.generate(this.decisions()));
  }

  beforeConfirm(artifact: string): void {
    cachedFact(this.lists, `confirm ${artifact}`, () =>
      this.host.beforeConfirm(artifact, this.decisions()).then(() => []),
    );
  }

  tree(): string | undefined {
    if (this.run.workflow.phases.every((phase) => phase.writes.length + amendedBy(phase).length === 0))
      return undefined;
    const { name, bytes } = cachedFact(this.trees, 'present', () => this.files.capture());
    this.toStore.set(name, () => bytes);
    return name;
  }

  changedSince(name: string, scope: FilesToCompare): string[] {
    if (this.trees.get('present')?.name === name) return [];
    return cachedFact(this.changes, JSON.stringify([name, scope.phases.map(({ id }) => id), scope.ticks]), async () => {
      const before = await storedSnapshot(this.storage, name);
      return before ? this.files.changedSince(name, before, scope) : ['The project'];
    });
  }

  copy(path: string): string {
    const { reader } = this;
    const read = (): Buffer => {
      const { bytes, hash } = reader.get(path) ?? {};
      const again = bytes ?? readFileSync(reader.locate(path));
      if (bytes || contentOf(this.run.workflow, path, again).hash === hash) return again;
      throw new RunthroughError('busy', `${path} is being written. Try again once it is finished.`);
    };
    const name = sha256(read());
    this.toStore.set(name, read);
    return name;
  }

  fileHash(path: string): string | null {
    const hash = auditHash(this.storage.project, this.reader, path);
    this.hashes.set(path, hash);
    return hash;
  }

  hasCopy({ copy }: ArtifactLock): boolean {
    return !cachedFact(this.lists, 'lost copies', () => this.lostCopies()).includes(copy);
  }

  private async lostCopies(): Promise<string[]> {
    const lost: string[] = [];
    for (const { copy } of this.run.workflow.phases.flatMap(({ id }) => locksOf(this.run, id) ?? []))
      if (!(await this.storage.getCopy(copy))) lost.push(copy);
    return lost;
  }

  onEvaluated(condition: Condition, holds: ConditionResult['holds']): void {
    this.deps.onCondition?.(this.run.workflow, condition, holds);
  }

  get files(): ProjectFiles {
    this.projectFiles ??= new ProjectFiles(this.run, this.storage, this.reader);
    return this.projectFiles;
  }

  /** A snapshot of the project's files, if the command looked at them. */
  async seenTree(): Promise<StoredSnapshot | undefined> {
    return this.trees.get('present') ?? (this.changes.size > 0 ? this.files.capture() : undefined);
  }
}
