import { evaluate } from '../../engine/rules/conditions.js';
import type { Decision, RunState } from '../../engine/state.js';
import { isMarkdown } from '../../input/markdown/parse.js';
import { type Condition, filesReadBy, leavesOf } from '../../workflow/condition.js';
import { artifactsOf, coveredBy, type Phase, phaseOf, positionOf } from '../../workflow/workflow.js';
import type { DecisionVariable, Domain } from './domain.js';
import { writablePaths } from './glob-samples.js';
import { cannotHold, combine, type KeyContext, type StateKey } from './state-key.js';
import type { SymbolicFacts } from './symbolic-facts.js';

/** One way in which a phase's work can stand when it is claimed. */
export interface WorkVariant {
  facts: SymbolicFacts;
  /** Whether the gate holds, in any of the workflows. */
  passes: boolean;
}

/** Chooses one thing more about a draft. */
type Choice = (facts: SymbolicFacts, state: RunState) => unknown;

/** One of the workflows that are explored side by side. */
interface Side {
  stateKey: StateKey;
  phase: Phase;
  firstOpen: number;
  required: Condition[];
}

export function decisionFor(state: RunState, { type, subject }: DecisionVariable): Decision | undefined {
  return [...state.decisions.values()].find((one) => one.type === type && one.subject === subject);
}

/**
 * The ways to do one phase's work. They are built a choice at a time, and of those that this gate and the later ones
 * cannot tell apart, only the simplest goes on. So a gate of n conditions takes about n steps, and not 2^n.
 */
export class WorkEnumerator {
  private readonly sides: Side[];
  private readonly phase: Phase;
  private readonly own: string[];
  private readonly variables: DecisionVariable[];
  /** The first choices are of these files' marks. */
  private readonly tickable: string[];
  private readonly choices: Choice[];
  private readonly emptinessMatters: boolean;
  private lastAssumed?: { variables: SymbolicFacts['variables']; from: RunState; state: RunState };

  /** Unless it is `attended`, no person is there to decide anything. */
  constructor(
    private readonly stateKeys: [StateKey, ...StateKey[]],
    private readonly domain: Domain,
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
    this.own = domain.filesUnder(artifactsOf(this.phase)).filter((path) => !coveredBy(unwritable, path));
    this.variables = domain.variablesOf(this.phase);
    this.tickable = domain.filesUnder(this.phase.ticks).filter(isMarkdown);
    this.emptinessMatters = this.sides.some(({ phase }) => phase.advance === 'auto_if_empty');
    this.choices = this.listChoices();
  }

  from(before: SymbolicFacts, state: RunState): WorkVariant[] {
    const files = new Map([...before.files].filter(([path]) => !this.own.includes(path)));
    let variants = [{ facts: before.with({ files, open: this.own }), passes: true, cost: 0 }];
    for (const [index, choice] of this.choices.entries()) {
      const unticked = this.tickable.slice(index + 1);
      const best = new Map<string, (typeof variants)[number]>();
      for (const variant of variants) {
        for (const [facts] of variant.facts.branches((one) => choice(one, state))) {
          const { key, ...scored } = this.score({ facts, state, unticked }, before);
          if (scored.cost < (best.get(key)?.cost ?? Number.POSITIVE_INFINITY)) best.set(key, { facts, ...scored });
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
    const once = (leaves: Condition[]): Condition[] => [
      ...new Map(leaves.map((leaf) => [JSON.stringify(leaf), leaf])).values(),
    ];
    const decide =
      (variable: DecisionVariable): Choice =>
      (facts, state) =>
        this.chooseVariable(facts, state, variable);
    const test =
      (leaf: Condition): Choice =>
      (facts, state) =>
        evaluate(leaf, { workflow, state: this.assumedState(facts, state), facts, gone: [] });
    const look =
      (leaf: Condition): Choice =>
      (facts) =>
        facts.artifacts(filesReadBy(leaf));
    const [written] = writablePaths(workflow, phase);
    const write: Choice = (facts) => {
      if (written !== undefined && facts.choose([false, true])) facts.changes = [...facts.changes, { written }];
    };
    return [
      ...this.tickable.map(
        (path): Choice =>
          (facts) =>
            tick(facts, path),
      ),
      ...once([...gate, ...forReview]).flatMap((leaf) => [
        ...domain.variablesReadBy(leaf, phase).map(decide),
        test(leaf),
      ]),
      ...once(later).flatMap((leaf) => [
        ...domain.variablesReadBy(leaf, phase).map(decide),
        leaf.kind === 'extension' ? look(leaf) : test(leaf),
      ]),
      ...tickedLater.map(
        (file): Choice =>
          (facts) =>
            facts.files.get(file) && facts.inspect({ kind: 'checkboxes_done', file }, file),
      ),
      ...(this.emptinessMatters
        ? [
            ...this.own.map(
              (path): Choice =>
                (facts) =>
                  facts.file(path),
            ),
            ...this.variables.map(decide),
            write,
          ]
        : []),
    ];
  }

  private chooseVariable(facts: SymbolicFacts, state: RunState, variable: DecisionVariable): void {
    if (facts.variables.has(variable)) return;
    const isPossible = this.attended && (variable.artifact === undefined || facts.file(variable.artifact) !== null);
    const chosen = variable.inherited
      ? decisionFor(state, variable) !== undefined && (!this.attended || facts.choose([true, false]))
      : isPossible && facts.choose([true, false]);
    facts.variables = new Map(facts.variables).set(variable, chosen);
  }

  /** The state with those of this phase's slots standing that have been chosen so far, and no others. */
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

  /** Drafts with the same key are alike. The cost puts first the one that fails in fewer ways, then the shorter one. */
  private score(
    { facts, state, unticked }: KeyContext,
    before: SymbolicFacts,
  ): { key: string; passes: boolean; cost: number } {
    const unchosen = (leaf: Condition): DecisionVariable[] =>
      this.domain.variablesReadBy(leaf, this.phase).filter((variable) => !facts.variables.has(variable));
    const context: KeyContext = {
      state: this.assumedState(facts, state),
      facts,
      unticked,
      unchosen: this.variables.length > 0 ? unchosen : undefined,
    };
    let [key, passes, failures] = ['', false, 0];
    for (const { stateKey, phase, firstOpen, required } of this.sides) {
      // A missing artifact holds a claim in place, as a condition that cannot be evaluated does.
      const files = stateKey.residuals(required, context, firstOpen).map((one) => (one === 'F' ? 'U' : one));
      const parts = [...files, ...stateKey.residuals(phase.prerequisites, { ...context, isNow: true }, firstOpen)];
      const gate = combine('all', parts);
      failures += parts.filter(cannotHold).length;
      passes ||= !cannotHold(gate);
      const review = stateKey.residuals([phase.review_if ?? []].flat(), { ...context, isNow: true }, firstOpen);
      key += `${gate}${cannotHold(gate) ? '' : `${review}${stateKey.ahead(context, firstOpen)}`}\n`;
    }
    const made = this.own.filter((path) => facts.files.get(path)).length + facts.changes.length - before.changes.length;
    let steps = made;
    let isEmpty = made === 0;
    for (const [variable, isChosen] of facts.variables) {
      const current = decisionFor(state, variable);
      steps += isChosen === (current !== undefined) ? 0 : isChosen ? 2 : 3;
      isEmpty &&= !isChosen || (current !== undefined && current.phase !== this.phase.id);
    }
    return { key: `${key}${passes && this.emptinessMatters && isEmpty}`, passes, cost: failures * 1000 + steps };
  }
}

/** Leaves an earlier phase's checkboxes as they are, or marks them anew: all done, or not. */
function tick(facts: SymbolicFacts, path: string): void {
  const file = facts.file(path);
  if (!file || !facts.inspect({ kind: 'file_has_checkboxes', file: path }, path).holds) return;
  if (!facts.choose([false, true])) return;
  const constraints = file.constraints.filter(({ condition }) => condition.kind !== 'checkboxes_done');
  facts.put(path, { ...file, constraints });
  facts.inspect({ kind: 'checkboxes_done', file: path }, path);
  facts.changes = [...facts.changes, { ticked: path }];
}
