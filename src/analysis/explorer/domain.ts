// Reduces the unlimited files and decisions of a real run to a finite set that the explorer can enumerate.

import { isChildArtifact } from '../../workflow/children.js';
import { type Condition, filesReadBy, leavesIn, typesReadBy } from '../../workflow/condition.js';
import {
  amendedBy,
  artifactsOf,
  coveredBy,
  covers,
  decisionTypesOf,
  type Phase,
  type Workflow,
} from '../../workflow/workflow.js';

/** Represents every decision subject that no condition names. */
export const OTHER_SUBJECT = 'something';

/** A decision that may or may not be in effect. One with an `artifact` is a confirmation of that file. */
export interface DecisionVariable {
  type: string;
  subject: string;
  artifact?: string;
  /** The file that an earlier phase confirmed. This phase can only keep or remove that confirmation. */
  inherited?: string;
}

/** Each file and decision that a condition names, plus one per folder and decision type to represent the rest. */
export class ExplorerDomain {
  /** Files that an `auto_if_empty` phase amends. If their owner is reopened and rewrites them, that is a change too. */
  readonly watched: string[];
  /** Files to whose end some phase may add. */
  readonly appended: string[];
  readonly leaves: Condition[];
  private readonly files: string[];
  /** The children's files that no later phase amends. */
  readonly final: Set<string>;
  private readonly under = new Map<string, string[]>();
  private readonly variables = new Map<string, DecisionVariable[]>();

  /**
   * The first workflow must have every phase, file and decision that the others have. `childFiles` are the files of its
   * children, and `items` says how many items the file of each `for_each` has, if it has any.
   */
  constructor(
    workflows: [Workflow, ...Workflow[]],
    childFiles: string[],
    private readonly items: { file: string; count: number }[],
  ) {
    const [workflow] = workflows;
    this.leaves = workflows.flatMap(({ phases }) => leavesIn(phases));
    const names = new Set([
      ...workflow.phases.flatMap((phase) => [...artifactsOf(phase), ...amendedBy(phase)]),
      ...this.leaves.flatMap(filesReadBy),
    ]);
    const own = [...names].filter((name) => !workflow.phases.some((phase) => isChildArtifact(phase, name)));
    this.files = [...new Set([...own.map((name) => (name.endsWith('/') ? this.memberOf(name) : name)), ...childFiles])];
    this.appended = workflow.phases.flatMap(({ appends = [] }) => appends);
    const amended = workflow.phases.flatMap(amendedBy);
    this.final = new Set(childFiles.filter((path) => !coveredBy(amended, path)));
    this.watched = this.filesUnder(
      workflow.phases.flatMap((phase) => (phase.advance === 'auto_if_empty' ? amendedBy(phase) : [])),
    );
    for (const phase of workflow.phases) {
      this.variables.set(
        phase.id,
        decisionTypesOf(workflow, phase.id).flatMap((type) => this.variablesOfType(phase, type)),
      );
    }
  }

  filesUnder(names: string[]): string[] {
    const key = names.length === 1 ? (names[0] ?? '') : names.join('\0');
    const files = this.under.get(key) ?? this.files.filter((file) => coveredBy(names, file));
    this.under.set(key, files);
    return files;
  }

  /** How many items a file lists, unless it lists none. It is 0 for a file that no `for_each` reads. */
  itemsIn(path: string): number {
    return Math.max(0, ...this.items.flatMap(({ file, count }) => (file === path ? count : [])));
  }

  variablesOf(phase: Phase): DecisionVariable[] {
    return this.variables.get(phase.id) ?? [];
  }

  /** The phase's variables that a condition depends on. */
  variablesReadBy(leaf: Condition, phase: Phase): DecisionVariable[] {
    const variables = this.variablesOf(phase).filter(({ type }) => typesReadBy(leaf).includes(type));
    if (leaf.kind === 'file_confirmed')
      return variables.filter(({ artifact, inherited = artifact }) => inherited && covers(leaf.file, inherited));
    return 'subject' in leaf && leaf.subject !== undefined
      ? variables.filter((one) => one.subject === leaf.subject)
      : variables;
  }

  private memberOf(folder: string): string {
    const isData = this.leaves.some((leaf) => leaf.kind === 'file_validates' && covers(leaf.file, `${folder}item`));
    return `${folder}item.${isData ? 'json' : 'md'}`;
  }

  private variablesOfType(phase: Phase, type: string): DecisionVariable[] {
    const leaves = this.leaves.filter((leaf) => typesReadBy(leaf).includes(type));
    const named = new Set(leaves.flatMap((leaf) => ('subject' in leaf ? (leaf.subject ?? []) : [])));
    const unnamed = (subject: string): string => (named.has(subject) ? unnamed(`${subject}'`) : subject);
    const confirmed = this.filesUnder(leaves.flatMap((leaf) => (leaf.kind === 'file_confirmed' ? leaf.file : [])));
    const own = this.filesUnder(artifactsOf(phase)).filter((file) => confirmed.includes(file));
    const earlier = [...this.variables.values()]
      .flat()
      .filter((variable) => variable.type === type && variable.artifact);
    return [
      ...[unnamed(OTHER_SUBJECT), ...named].map((subject) => ({ type, subject })),
      ...own.map((artifact) => ({ type, subject: unnamed(artifact), artifact })),
      ...earlier.map(({ subject, artifact }) => ({ type, subject, inherited: artifact })),
    ];
  }
}
