import { evaluate } from '../../engine/rules/conditions.js';
import type { Decision, RunState } from '../../engine/state.js';
import { isMarkdown } from '../../input/markdown/parse.js';
import { type Condition, filesReadBy, leavesOf } from '../../workflow/condition.js';
import { artifactsOf, coveredBy, type Phase, phaseOf, positionOf } from '../../workflow/workflow.js';
import type { DecisionVariable, Domain } from './domain.js';
import { writablePaths } from './glob-samples.js';
import { isDoomed, joined, type StateKey, type View } from './state-key.js';
import type { SymbolicFacts } from './symbolic-facts.js';

/** One way in which a phase's work can stand when it is claimed. */
export interface WorkVariant {
  world: SymbolicFacts;
  /** Whether the gate holds, in any of the workflows. */
  passes: boolean;
}

/** Chooses one thing more about a draft. */
type Choice = (world: SymbolicFacts, state: RunState) => unknown;

/** One of the workflows that are explored side by side. */
interface Side {
  outlook: StateKey;
  phase: Phase;
  frontier: number;
  required: Condition[];
}

export function stands(state: RunState, { type, subject }: DecisionVariable): Decision | undefined {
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
  private readonly slots: DecisionVariable[];
  /** The first choices are of these files' marks. */
  private readonly tickable: string[];
  private readonly choices: Choice[];
  private readonly mindsEmptiness: boolean;
  private lastSupposed?: { slots: SymbolicFacts['slots']; from: RunState; state: RunState };

  /** Unless it is `attended`, no person is there to decide anything. */
  constructor(
    private readonly outlooks: [StateKey, ...StateKey[]],
    private readonly layout: Domain,
    id: string,
    private readonly attended: boolean,
  ) {
    this.sides = outlooks.map((outlook) => {
      const phase = phaseOf(outlook.workflow, id);
      const required = phase.artifacts_out.map((file): Condition => ({ kind: 'file_exists', file }));
      return { outlook, phase, frontier: positionOf(outlook.workflow, id) + 1, required };
    });
    this.phase = phaseOf(outlooks[0].workflow, id);
    // With no extension, nothing can write a generated file.
    const unwritable = outlooks[0].workflow.uses.length === 0 ? this.phase.generated : [];
    this.own = layout.filesUnder(artifactsOf(this.phase)).filter((path) => !coveredBy(unwritable, path));
    this.slots = layout.slotsOf(this.phase);
    this.tickable = layout.filesUnder(this.phase.ticks).filter(isMarkdown);
    this.mindsEmptiness = this.sides.some(({ phase }) => phase.advance === 'auto_if_empty');
    this.choices = this.listChoices();
  }

  from(before: SymbolicFacts, state: RunState): WorkVariant[] {
    const files = new Map([...before.files].filter(([path]) => !this.own.includes(path)));
    let drafts = [{ world: before.with({ files, open: this.own }), passes: true, cost: 0 }];
    for (const [index, choice] of this.choices.entries()) {
      const unticked = this.tickable.slice(index + 1);
      const kept = new Map<string, (typeof drafts)[number]>();
      for (const draft of drafts) {
        for (const [world] of draft.world.branches((one) => choice(one, state))) {
          const { key, ...rated } = this.rate({ world, state, unticked }, before);
          if (rated.cost < (kept.get(key)?.cost ?? Number.POSITIVE_INFINITY)) kept.set(key, { world, ...rated });
        }
      }
      drafts = [...kept.values()];
    }
    return drafts.map(({ world, passes }) => ({ world: world.with({ open: [] }), passes }));
  }

  private listChoices(): Choice[] {
    const { layout, phase, sides } = this;
    const [{ workflow }] = this.outlooks;
    const gate = sides.flatMap((side) => [...side.phase.prerequisites.flatMap(leavesOf), ...side.required]);
    const forReview = sides.flatMap(({ phase: { review_if } }) => (review_if ? leavesOf(review_if) : []));
    const later = sides.flatMap(({ outlook, frontier }) => outlook.readersOf(frontier - 1));
    const tickedLater = layout
      .filesUnder(workflow.phases.flatMap(({ ticks }) => ticks))
      .filter((file) => this.own.includes(file));
    const once = (leaves: Condition[]): Condition[] => [
      ...new Map(leaves.map((leaf) => [JSON.stringify(leaf), leaf])).values(),
    ];
    const decide =
      (slot: DecisionVariable): Choice =>
      (world, state) =>
        this.chooseSlot(world, state, slot);
    const test =
      (leaf: Condition): Choice =>
      (world, state) =>
        evaluate(leaf, { workflow, state: this.supposed(world, state), facts: world, gone: [] });
    const look =
      (leaf: Condition): Choice =>
      (world) =>
        world.artifacts(filesReadBy(leaf));
    const [written] = writablePaths(workflow, phase);
    const write: Choice = (world) => {
      if (written !== undefined && world.choose([false, true])) world.changes = [...world.changes, { written }];
    };
    return [
      ...this.tickable.map(
        (path): Choice =>
          (world) =>
            tick(world, path),
      ),
      ...once([...gate, ...forReview]).flatMap((leaf) => [...layout.slotsReadBy(leaf, phase).map(decide), test(leaf)]),
      ...once(later).flatMap((leaf) => [
        ...layout.slotsReadBy(leaf, phase).map(decide),
        leaf.kind === 'extension' ? look(leaf) : test(leaf),
      ]),
      ...tickedLater.map(
        (file): Choice =>
          (world) =>
            world.files.get(file) && world.inspect({ kind: 'checkboxes_done', file }, file),
      ),
      ...(this.mindsEmptiness
        ? [
            ...this.own.map(
              (path): Choice =>
                (world) =>
                  world.sketch(path),
            ),
            ...this.slots.map(decide),
            write,
          ]
        : []),
    ];
  }

  private chooseSlot(world: SymbolicFacts, state: RunState, slot: DecisionVariable): void {
    if (world.slots.has(slot)) return;
    const isPossible = this.attended && (slot.artifact === undefined || world.sketch(slot.artifact) !== null);
    const chosen = slot.inherited
      ? stands(state, slot) !== undefined && (!this.attended || world.choose([true, false]))
      : isPossible && world.choose([true, false]);
    world.slots = new Map(world.slots).set(slot, chosen);
  }

  /** The state with those of this phase's slots standing that have been chosen so far, and no others. */
  private supposed(world: SymbolicFacts, state: RunState): RunState {
    if (this.slots.length === 0) return state;
    if (this.lastSupposed?.slots === world.slots && this.lastSupposed.from === state) return this.lastSupposed.state;
    const managed = new Set(
      this.slots.map((slot) => (slot.inherited && world.slots.get(slot) !== false ? undefined : stands(state, slot))),
    );
    const decisions = new Map([...state.decisions].filter(([, decision]) => !managed.has(decision)));
    for (const [slot, isChosen] of world.slots) {
      if (!isChosen || slot.inherited) continue;
      const seq = -decisions.size - 1;
      const hash = slot.artifact && world.artifacts([slot.artifact])[0]?.hash;
      decisions.set(seq, { ...slot, seq, hash, phase: this.phase.id, detail: '', rationale: '', asked: [] });
    }
    this.lastSupposed = { slots: world.slots, from: state, state: { ...state, decisions } };
    return this.lastSupposed.state;
  }

  /** Drafts with the same key are alike. The cost puts first the one that fails in fewer ways, then the shorter one. */
  private rate(
    { world, state, unticked }: View,
    before: SymbolicFacts,
  ): { key: string; passes: boolean; cost: number } {
    const unchosen = (leaf: Condition): DecisionVariable[] =>
      this.layout.slotsReadBy(leaf, this.phase).filter((slot) => !world.slots.has(slot));
    const view: View = {
      state: this.supposed(world, state),
      world,
      unticked,
      unchosen: this.slots.length > 0 ? unchosen : undefined,
    };
    let [key, passes, faults] = ['', false, 0];
    for (const { outlook, phase, frontier, required } of this.sides) {
      // A missing artifact holds a claim in place, as a condition that cannot be evaluated does.
      const files = outlook.residues(required, view, frontier).map((one) => (one === 'F' ? 'U' : one));
      const parts = [...files, ...outlook.residues(phase.prerequisites, { ...view, isNow: true }, frontier)];
      const gate = joined('all', parts);
      faults += parts.filter(isDoomed).length;
      passes ||= !isDoomed(gate);
      const review = outlook.residues([phase.review_if ?? []].flat(), { ...view, isNow: true }, frontier);
      key += `${gate}${isDoomed(gate) ? '' : `${review}${outlook.ahead(view, frontier)}`}\n`;
    }
    const made = this.own.filter((path) => world.files.get(path)).length + world.changes.length - before.changes.length;
    let steps = made;
    let isEmpty = made === 0;
    for (const [slot, isChosen] of world.slots) {
      const standing = stands(state, slot);
      steps += isChosen === (standing !== undefined) ? 0 : isChosen ? 2 : 3;
      isEmpty &&= !isChosen || (standing !== undefined && standing.phase !== this.phase.id);
    }
    return { key: `${key}${passes && this.mindsEmptiness && isEmpty}`, passes, cost: faults * 1000 + steps };
  }
}

/** Leaves an earlier phase's checkboxes as they are, or marks them anew: all done, or not. */
function tick(world: SymbolicFacts, path: string): void {
  const sketch = world.sketch(path);
  if (!sketch || !world.inspect({ kind: 'file_has_checkboxes', file: path }, path).holds) return;
  if (!world.choose([false, true])) return;
  const traits = sketch.traits.filter(({ condition }) => condition.kind !== 'checkboxes_done');
  world.put(path, { ...sketch, traits });
  world.inspect({ kind: 'checkboxes_done', file: path }, path);
  world.changes = [...world.changes, { ticked: path }];
}
