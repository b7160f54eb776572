import { evaluate } from '../../engine/rules/conditions.js';
import { declaredSkip } from '../../engine/rules/invariants.js';
import { effectiveDecisions } from '../../engine/rules/locks.js';
import type { RunState } from '../../engine/state.js';
import { type Condition, filesReadBy, leavesIn, leavesOf, typesReadBy } from '../../workflow/condition.js';
import { coveredBy, lookUp, ownerOf, type Phase, positionOf, type Workflow } from '../../workflow/workflow.js';
import type { DecisionVariable } from './domain.js';
import { resultKey, type SymbolicFacts, type Truth, UNDECIDED } from './symbolic-facts.js';
import { impliedBy, isAboutContent, partsOf } from './symbolic-file.js';

/** What is left of a condition once the settled facts are put in: `T`, `F`, `U`, or a longer text while it is open. */
export type ResidualCondition = string;

/** A run as the outlook sees it. `unchosen` gives the slots that a leaf reads and that are yet to be chosen. */
export interface View {
  state: RunState;
  world: SymbolicFacts;
  unchosen?(leaf: Condition): DecisionVariable[];
  /** The files whose checkboxes are yet to be marked. */
  unticked?: string[];
  /** Whether the condition is tested by the command that is being prepared. */
  isNow?: boolean;
}

/** The positions of the first and last phase that can change a leaf before it is tested. */
interface Span {
  first: number;
  last: number;
}

const letter = (truth: Truth | undefined): ResidualCondition =>
  truth === undefined ? '' : truth === 'unknown' ? 'U' : truth ? 'T' : 'F';

export function isDoomed(residue: ResidualCondition): boolean {
  return residue === 'F' || residue === 'U' || residue.startsWith('(F&');
}

/** The residue of `all` or `any`, by the engine's rules for what cannot be evaluated. */
export function joined(kind: 'all' | 'any', parts: ResidualCondition[]): ResidualCondition {
  const [decisive, lesser, neutral] = kind === 'all' ? ['U', 'F', 'T'] : ['T', 'U', 'F'];
  if (parts.includes(decisive)) return decisive;
  const soFar = parts.includes(lesser) ? lesser : neutral;
  let open = '';
  for (const [index, part] of parts.entries()) if (part.length !== 1) open += ` ${index}${part}`;
  return open === '' ? soFar : `(${soFar}${kind === 'all' ? '&' : '|'}${open})`;
}

/**
 * What the conditions ahead can still tell of a run's past. Two states with the same outlook have the same futures,
 * which is what keeps a long workflow from having exponentially many.
 */
export class StateKey {
  private readonly spans = new Map<Condition, Span>();
  /** By phase: the first position that its gate or `when` reads. */
  private readonly earliest: number[];

  constructor(readonly workflow: Workflow) {
    this.earliest = workflow.phases.map(({ prerequisites, review_if, when }, position) => {
      const gate = leavesIn([{ prerequisites, review_if }]).map((leaf) => this.measure(leaf, position));
      const entry = when ? leavesOf(when) : [];
      // A `when` may be tested in the same command as an earlier gate, and then gets the same results.
      const shared = entry.some(isMomentary) ? -1 : position;
      return Math.min(...gate, ...entry.map((leaf) => this.measure(leaf, position - 1)), shared);
    });
  }

  /** Of the gates from `frontier` up to `horizon`, given that the phases before it are settled. */
  ahead(view: View, frontier: number, horizon = this.workflow.phases.length): string {
    const { workflow } = this;
    let text = '';
    for (let position = frontier; position < horizon; position++) {
      const phase = workflow.phases[position] as Phase;
      if ((this.earliest[position] ?? 0) >= frontier) continue;
      const gate = joined('all', this.residues(phase.prerequisites, view, frontier));
      const entry = phase.when ? this.residue(phase.when, view, frontier) : '';
      text += `;${position}${entry},${isDoomed(gate) && !phase.on_blocked ? 'F' : gate}`;
      if (phase.review_if && !isDoomed(gate)) text += `r${this.residue(phase.review_if, view, frontier)}`;
      const isAvoidable = phase.skippable || phase.when || declaredSkip({ workflow, state: view.state }, phase.id);
      if (isDoomed(gate) && !isAvoidable) break;
    }
    return text;
  }

  /** The leaves of later phases that the work of the phase at `position` bears on. */
  readersOf(position: number): Condition[] {
    const later = this.workflow.phases.slice(position + 1);
    const leaves = leavesIn(later);
    return leaves.filter((leaf) => this.positionsOf(leaf).includes(position));
  }

  residues(conditions: Condition[], view: View, frontier: number): ResidualCondition[] {
    return conditions.map((condition) => this.residue(condition, view, frontier));
  }

  private residue(condition: Condition, view: View, frontier: number): ResidualCondition {
    if (condition.kind === 'not') {
      const inner = this.residue(condition.of, view, frontier);
      return inner.length === 1 ? ({ T: 'F', F: 'T' }[inner] ?? inner) : `!${inner}`;
    }
    if ('of' in condition) return joined(condition.kind, this.residues(condition.of, view, frontier));
    const { first, last } = this.spans.get(condition) ?? { first: -1, last: -1 };
    if (first >= frontier && !isMomentary(condition)) return '??';
    const truth = this.peek(condition, view);
    if (truth !== undefined && (last < frontier || view.isNow)) return letter(truth);
    return `??${letter(truth)}${truth === undefined || condition.kind === 'checkboxes_done' ? clues(condition, view.world) : ''}`;
  }

  /** Undefined if it depends on something that is yet to be chosen. */
  private peek(leaf: Condition, { state, world, unchosen, unticked }: View): Truth | undefined {
    if (leaf.kind === 'checkboxes_done' && unticked?.some((path) => coveredBy([leaf.file], path))) return undefined;
    const trial = { workflow: this.workflow, state, facts: world, gone: [] };
    const isOpen = (unchosen?.(leaf).length ?? 0) > 0;
    try {
      if (leaf.kind === 'command_succeeds') return world.results.get(leaf.command);
      if (leaf.kind === 'extension') {
        const bound = world.boundOn(leaf, effectiveDecisions(trial), []);
        return bound === false && isOpen ? undefined : (bound ?? world.results.get(resultKey(leaf)));
      }
      const { holds } = evaluate(leaf, trial);
      return holds === false && isOpen ? undefined : holds;
    } catch (thrown) {
      if (thrown === UNDECIDED) return undefined;
      throw thrown;
    }
  }

  /** Notes the span of a leaf that is tested once the phase at `position` has done its work, and returns its start. */
  private measure(leaf: Condition, position: number): number {
    const positions = this.positionsOf(leaf).filter((one) => one <= position);
    // A command or an extension may say something else each time.
    const last = isMomentary(leaf) ? Number.POSITIVE_INFINITY : Math.max(-1, ...positions);
    this.spans.set(leaf, { first: positions.length > 0 ? Math.min(...positions) : -1, last });
    return Math.min(...positions);
  }

  private positionsOf(leaf: Condition): number[] {
    const { workflow } = this;
    const files = filesReadBy(leaf);
    const ticks = ({ ticks }: Phase): boolean =>
      files.some((file) => coveredBy(ticks, file) || ticks.some((one) => coveredBy([file], one)));
    const ids = [
      ...files.map((file) => ownerOf(workflow, file)?.id),
      ...(leaf.kind === 'checkboxes_done' ? workflow.phases.filter(ticks).map(({ id }) => id) : []),
      ...(leaf.kind === 'file_confirmed' ? [] : typesReadBy(leaf)).flatMap(
        (type) => lookUp(workflow.decisions, type) ?? [],
      ),
      ...(leaf.kind === 'phase_skipped' ? [leaf.phase] : []),
    ];
    return ids.map((id) => positionOf(workflow, id));
  }
}

function isMomentary({ kind }: Condition): boolean {
  return kind === 'command_succeeds' || kind === 'extension';
}

/** What has been chosen so far of the things that a leaf looks at. */
function clues(leaf: Condition, world: SymbolicFacts): string {
  const parts = isAboutContent(leaf) ? partsOf(leaf) : [];
  const files = world.layout.filesUnder(filesReadBy(leaf)).map((path) => {
    const sketch = world.files.get(path);
    if (!sketch) return sketch === undefined && world.open.includes(path) ? '?' : '-';
    return `${sketch.empty ? 'e' : 'p'}${parts.map((part) => letter(impliedBy(sketch, part)) || '?').join('')}`;
  });
  const types = typesReadBy(leaf);
  const slots = [...world.slots].filter(
    ([{ type, artifact }]) => leaf.kind === 'file_confirmed' && artifact && types.includes(type),
  );
  return [...files, ...slots.map(([, stands]) => letter(stands))].join();
}
