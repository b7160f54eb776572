// Enumerates the ways to do one phase's work: which files exist, what they hold, and which decisions are in effect.
import { distinct } from '../../base/distinct.js';
import { evaluate } from '../../engine/rules/conditions.js';
import { currentChildren, type Decision, type RunState, unfinishedChildren } from '../../engine/state.js';
import { isMarkdown } from '../../input/markdown/parse.js';
import { childFolder, isChildArtifact } from '../../workflow/children.js';
import { type Condition, filesReadBy, leavesOf } from '../../workflow/condition.js';
import { artifactsOf, coveredBy, covers, type Phase, phaseOf, positionOf } from '../../workflow/workflow.js';
import type { DecisionVariable, ExplorerDomain } from './domain.js';
import { writablePaths } from './glob-samples.js';
import { cannotHold, combine, type StateKeyBuilder, type StateKeyContext } from './state-key.js';
import type { ChildEnding } from './state-path.js';
import type { SymbolicFacts } from './symbolic-facts.js';
import { afterAppending, atomsOf, isAboutContent } from './symbolic-file.js';

/** One possible state of a phase's work at the moment when it is claimed. */
export interface WorkVariant {
  facts: SymbolicFacts;
  /** Whether the gate holds, in any of the workflows. */
  passes: boolean;
}

type ScoredVariant = WorkVariant & { key: string; cost: number };

/** Branches on one more fact about a variant. */
type Choice = (facts: SymbolicFacts, state: RunState) => unknown;

/** The ways in which each unfinished child can complete, by its name. */
export type Endings = ReadonlyMap<string, ChildEnding[]>;

/** One of the workflows that are explored in lockstep. */
interface Side {
  stateKey: StateKeyBuilder;
  phase: Phase;
  firstOpen: number;
  required: Condition[];
}

/** The decision in effect that has this variable's type and subject. */
export function decisionFor(state: RunState, { type, subject }: DecisionVariable): Decision | undefined {
  return [...state.decisions.values()].find((one) => one.type === type && one.subject === subject);
}

/**
 * Builds a phase's variants one choice at a time. Of those that neither this gate nor a later one can distinguish, only
 * the simplest is kept, so a gate of n conditions takes about n steps instead of 2^n.
 */
export class WorkEnumerator {
  private readonly sides: Side[];
  private readonly phase: Phase;
  private readonly own: string[];
  private readonly variables: DecisionVariable[];
  /** How this phase may change earlier phases' files. These are the first choices, in this order. */
  private readonly amendments: { path: string; amend(facts: SymbolicFacts, path: string): void }[];
  private readonly choices: Choice[];
  private readonly emptinessMatters: boolean;
  private lastAssumed?: { variables: SymbolicFacts['variables']; from: RunState; state: RunState };

  /** If `attended` is false, there is no person to make decisions. */
  constructor(
    private readonly stateKeys: [StateKeyBuilder, ...StateKeyBuilder[]],
    private readonly domain: ExplorerDomain,
    id: string,
    private readonly attended: boolean,
  ) {
    this.sides = stateKeys.map((stateKey) => {
      const phase = phaseOf(stateKey.workflow, id);
      const required = phase.artifacts_out.map((file): Condition => ({ kind: 'file_exists', file }));
      return { stateKey, phase, firstOpen: positionOf(stateKey.workflow, id) + 1, required };
    });
    this.phase = phaseOf(stateKeys[0].workflow, id);
    // With no extension, nothing can write a generated file.
    const unwritable = stateKeys[0].workflow.uses.length === 0 ? this.phase.generated : [];
    this.own = domain
      .filesUnder(artifactsOf(this.phase))
      .filter((path) => !coveredBy(unwritable, path) && !isChildArtifact(this.phase, path));
    this.variables = domain.variablesOf(this.phase);
    this.amendments = [
      ...domain.filesUnder(this.phase.ticks).flatMap((path) => (isMarkdown(path) ? { path, amend: tick } : [])),
      ...(this.phase.appends ?? []).map((path) => ({ path, amend: append })),
    ];
    this.emptinessMatters = this.sides.some(({ phase }) => phase.advance === 'auto_if_empty');
    this.choices = this.listChoices();
  }

  /** Every unfinished child must have an ending. */
  from(before: SymbolicFacts, state: RunState, endings: Endings): WorkVariant[] {
    const { phase } = this;
    const files = new Map([...before.files].filter(([path]) => !this.own.includes(path)));
    const open = [...this.own, ...this.domain.filesUnder([...endings.keys()].map((name) => childFolder(phase, name)))];
    const start = before.with({ files, open });
    if (unfinishedChildren(state).some(({ box }) => box !== undefined)) tickAll(start, phase.for_each?.items ?? '');
    // No agent works beside the children, so nothing else is amended.
    const amendments = currentChildren(state) ? [] : this.amendments;
    const choices: Choice[] = [
      ...amendments.map(
        ({ path, amend }): Choice =>
          (facts) =>
            amend(facts, path),
      ),
      ...[...endings].map(
        ([name, ways]): Choice =>
          (facts) =>
            finish(facts, childFolder(phase, name), name, ways),
      ),
      ...this.choices,
    ];
    let variants: (WorkVariant | ScoredVariant)[] = [{ facts: start, passes: true }];
    for (const [index, choice] of choices.entries()) {
      const unamended = amendments.slice(index + 1).map(({ path }) => path);
      const best = new Map<string, ScoredVariant>();
      for (const variant of variants) {
        for (const [facts] of variant.facts.branches((one) => choice(one, state))) {
          // Most choices find their question answered already, and then the score is the same.
          const isUnchanged = 'key' in variant && index >= amendments.length && facts.equals(variant.facts);
          const scored = isUnchanged ? variant : this.score({ facts, state, unamended }, before, endings);
          if (scored.cost < (best.get(scored.key)?.cost ?? Number.POSITIVE_INFINITY)) best.set(scored.key, scored);
        }
      }
      variants = [...best.values()];
    }
    return variants.map(({ facts, passes }) => ({ facts: facts.with({ open: [] }), passes }));
  }

  private listChoices(): Choice[] {
    const { domain, phase, sides } = this;
    const [{ workflow }] = this.stateKeys;
    const gate = sides.flatMap((side) => [...side.phase.prerequisites.flatMap(leavesOf), ...side.required]);
    const forReview = sides.flatMap(({ phase: { review_if } }) => (review_if ? leavesOf(review_if) : []));
    const later = sides.flatMap(({ stateKey, firstOpen }) => stateKey.readersOf(firstOpen - 1));
    const tickedLater = domain
      .filesUnder(workflow.phases.flatMap(({ ticks }) => ticks))
      .filter((file) => this.own.includes(file));
    const choices: Choice[] = [];
    const decide = (variables: DecisionVariable[]): void => {
      for (const variable of variables) choices.push((facts, state) => this.chooseVariable(facts, state, variable));
    };
    const test = (leaf: Condition, facts: SymbolicFacts, state: RunState): unknown =>
      evaluate(leaf, { workflow, state: this.assumedState(facts, state), facts, archived: [] });

    for (const leaf of distinct([...gate, ...forReview])) {
      decide(domain.variablesReadBy(leaf, phase));
      choices.push((facts, state) => test(leaf, facts, state));
    }
    for (const leaf of distinct(later)) {
      decide(domain.variablesReadBy(leaf, phase));
      if (leaf.kind === 'extension') choices.push((facts) => facts.artifacts(filesReadBy(leaf)));
      else choices.push((facts, state) => test(leaf, facts, state));
    }
    for (const file of tickedLater)
      choices.push((facts) => facts.files.get(file) && facts.inspect({ kind: 'checkboxes_done', file }, file));
    // What an append can make of a file depends on each part of every condition on it.
    for (const path of domain.appended.filter((one) => this.own.includes(one) || phase.appends?.includes(one))) {
      const leaves = domain.leaves.filter(isAboutContent).filter(({ file }) => covers(file, path));
      choices.push((facts) => facts.file(path));
      for (const atom of leaves.flatMap(atomsOf))
        choices.push((facts) => facts.file(path) && facts.inspect(atom, path));
    }
    if (!this.emptinessMatters) return choices;

    for (const path of this.own) choices.push((facts) => facts.file(path));
    decide(this.variables);
    const [written] = writablePaths(workflow, phase);
    choices.push((facts) => {
      if (written !== undefined && facts.choose([false, true])) facts.changes = [...facts.changes, { written }];
    });
    return choices;
  }

  private chooseVariable(facts: SymbolicFacts, state: RunState, variable: DecisionVariable): void {
    if (facts.variables.has(variable)) return;
    const isPossible = this.attended && (variable.artifact === undefined || facts.file(variable.artifact) !== null);
    const chosen = variable.inherited
      ? decisionFor(state, variable) !== undefined && (!this.attended || facts.choose([true, false]))
      : isPossible && facts.choose([true, false]);
    facts.variables = new Map(facts.variables).set(variable, chosen);
  }

  /** The state in which, of this phase's decision variables, exactly those chosen so far are in effect. */
  private assumedState(facts: SymbolicFacts, state: RunState): RunState {
    if (this.variables.length === 0) return state;
    if (this.lastAssumed?.variables === facts.variables && this.lastAssumed.from === state)
      return this.lastAssumed.state;
    const managed = new Set(
      this.variables.map((variable) =>
        variable.inherited && facts.variables.get(variable) !== false ? undefined : decisionFor(state, variable),
      ),
    );
    const decisions = new Map([...state.decisions].filter(([, decision]) => !managed.has(decision)));
    for (const [variable, isChosen] of facts.variables) {
      if (!isChosen || variable.inherited) continue;
      const seq = -decisions.size - 1;
      const hash = variable.artifact && facts.artifacts([variable.artifact])[0]?.hash;
      decisions.set(seq, { ...variable, seq, hash, phase: this.phase.id, detail: '', rationale: '', asked: [] });
    }
    this.lastAssumed = { variables: facts.variables, from: state, state: { ...state, decisions } };
    return this.lastAssumed.state;
  }

  /** Variants with the same key are equivalent. The cost prefers fewer failing conditions, and then fewer steps. */
  private score({ facts, state, unamended }: StateKeyContext, before: SymbolicFacts, endings: Endings): ScoredVariant {
    const hasUnchosen = (leaf: Condition): boolean =>
      this.variables.length > 0 &&
      this.domain.variablesReadBy(leaf, this.phase).some((variable) => !facts.variables.has(variable));
    const assumed = this.assumedState(facts, state);
    // Two literals, because a spread here is measurably slower.
    const context: StateKeyContext = { state: assumed, facts, unamended, hasUnchosen, isNow: false };
    const now: StateKeyContext = { state: assumed, facts, unamended, hasUnchosen, isNow: true };
    let [key, passes, failures] = ['', false, 0];
    for (const { stateKey, phase, firstOpen, required } of this.sides) {
      // A missing artifact blocks without costing an attempt, like a condition that cannot be evaluated.
      const files = stateKey.residuals(required, context, firstOpen).map((one) => (one === 'F' ? 'U' : one));
      const parts = [...files, ...stateKey.residuals(phase.prerequisites, now, firstOpen)];
      const gate = combine('all', parts);
      failures += parts.filter(cannotHold).length;
      passes ||= !cannotHold(gate);
      const review = stateKey.residuals(phase.review_if ? [phase.review_if] : [], now, firstOpen);
      key += `${gate}${cannotHold(gate) ? '' : `${review}${stateKey.ahead(context, firstOpen)}`}\n`;
    }
    const made = this.own.filter((path) => facts.files.get(path)).length + facts.changes.length - before.changes.length;
    let steps = made;
    let isEmpty = made === 0;
    for (const [name, index] of facts.endings) steps += endings.get(name)?.[index]?.steps.length ?? 0;
    for (const [variable, isChosen] of facts.variables) {
      const current = decisionFor(state, variable);
      steps += isChosen === (current !== undefined) ? 0 : isChosen ? 2 : 3;
      isEmpty &&= !isChosen || (current !== undefined && current.phase !== this.phase.id);
    }
    return { facts, key: `${key}${passes && this.emptinessMatters && isEmpty}`, passes, cost: failures * 1000 + steps };
  }
}

/** Branches on an earlier phase's checkboxes: left as they are, all ticked, or marked with some left open. */
function tick(facts: SymbolicFacts, path: string): void {
  const file = facts.file(path);
  if (!file || !facts.inspect({ kind: 'file_has_checkboxes', file: path }, path).holds) return;
  if (!facts.choose([false, true])) return;
  const constraints = file.constraints.filter(({ condition }) => condition.kind !== 'checkboxes_done');
  facts.put(path, { ...file, constraints });
  facts.inspect({ kind: 'checkboxes_done', file: path }, path);
  facts.changes = [...facts.changes, { amended: path, how: 'ticked', file: facts.file(path) }];
}

/** Branches on whether lines are added to an earlier phase's file. */
function append(facts: SymbolicFacts, path: string): void {
  const file = facts.file(path);
  if (!file || !facts.choose([false, true])) return;
  facts.put(path, afterAppending(file));
  facts.changes = [...facts.changes, { amended: path, how: 'appended' }];
}

/** Each item's checkbox is ticked when its child finishes. */
function tickAll(facts: SymbolicFacts, path: string): void {
  const constraints = (facts.file(path)?.constraints ?? []).map((one) =>
    one.condition.kind === 'checkboxes_done' ? { ...one, holds: true } : one,
  );
  facts.put(path, { empty: false, constraints });
}

/** Branches on how a child ends. */
function finish(facts: SymbolicFacts, folder: string, name: string, ways: ChildEnding[]): void {
  const index = facts.choose([...ways.keys()]);
  const left = new Map(ways[index]?.files);
  for (const path of facts.domain.filesUnder([folder])) facts.put(path, left.get(path.slice(folder.length)) ?? null);
  facts.endings = new Map(facts.endings).set(name, index);
}
