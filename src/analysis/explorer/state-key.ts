import { evaluate } from '../../engine/rules/conditions.js';
import { declaredSkip } from '../../engine/rules/invariants.js';
import { effectiveDecisions } from '../../engine/rules/locks.js';
import type { RunState } from '../../engine/state.js';
import { type Condition, filesReadBy, leavesIn, leavesOf, typesReadBy } from '../../workflow/condition.js';
import { coveredBy, lookUp, ownerOf, type Phase, positionOf, type Workflow } from '../../workflow/workflow.js';
import type { DecisionVariable } from './domain.js';
import { resultKey, type SymbolicFacts, type Truth, UNDECIDED } from './symbolic-facts.js';
import { atomsOf, impliedBy, isAboutContent } from './symbolic-file.js';

/** What is left of a condition once the settled facts are put in: `T`, `F`, `U`, or a longer text while it is open. */
export type ResidualCondition = string;

/** A run as the outlook sees it. `unchosen` gives the slots that a leaf reads and that are yet to be chosen. */
export interface KeyContext {
  state: RunState;
  facts: SymbolicFacts;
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

export function cannotHold(residual: ResidualCondition): boolean {
  return residual === 'F' || residual === 'U' || residual.startsWith('(F&');
}

/** The residue of `all` or `any`, by the engine's rules for what cannot be evaluated. */
export function combine(kind: 'all' | 'any', parts: ResidualCondition[]): ResidualCondition {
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
      const gate = leavesIn([{ prerequisites, review_if }]).map((leaf) => this.recordSpan(leaf, position));
      const entry = when ? leavesOf(when) : [];
      // A `when` may be tested in the same command as an earlier gate, and then gets the same results.
      const shared = entry.some(isVolatile) ? -1 : position;
      return Math.min(...gate, ...entry.map((leaf) => this.recordSpan(leaf, position - 1)), shared);
    });
  }

  /** Of the gates from `frontier` up to `horizon`, given that the phases before it are settled. */
  ahead(context: KeyContext, firstOpen: number, horizon = this.workflow.phases.length): string {
    const { workflow } = this;
    let text = '';
    for (let position = firstOpen; position < horizon; position++) {
      const phase = workflow.phases[position] as Phase;
      if ((this.earliest[position] ?? 0) >= firstOpen) continue;
      const gate = combine('all', this.residuals(phase.prerequisites, context, firstOpen));
      const entry = phase.when ? this.residual(phase.when, context, firstOpen) : '';
      text += `;${position}${entry},${cannotHold(gate) && !phase.on_blocked ? 'F' : gate}`;
      if (phase.review_if && !cannotHold(gate)) text += `r${this.residual(phase.review_if, context, firstOpen)}`;
      const isAvoidable = phase.skippable || phase.when || declaredSkip({ workflow, state: context.state }, phase.id);
      if (cannotHold(gate) && !isAvoidable) break;
    }
    return text;
  }

  /** The leaves of later phases that the work of the phase at `position` bears on. */
  readersOf(position: number): Condition[] {
    const later = this.workflow.phases.slice(position + 1);
    const leaves = leavesIn(later);
    return leaves.filter((leaf) => this.positionsOf(leaf).includes(position));
  }

  residuals(conditions: Condition[], context: KeyContext, firstOpen: number): ResidualCondition[] {
    return conditions.map((condition) => this.residual(condition, context, firstOpen));
  }

  private residual(condition: Condition, context: KeyContext, firstOpen: number): ResidualCondition {
    if (condition.kind === 'not') {
      const inner = this.residual(condition.of, context, firstOpen);
      return inner.length === 1 ? ({ T: 'F', F: 'T' }[inner] ?? inner) : `!${inner}`;
    }
    if ('of' in condition) return combine(condition.kind, this.residuals(condition.of, context, firstOpen));
    const { first, last } = this.spans.get(condition) ?? { first: -1, last: -1 };
    if (first >= firstOpen && !isVolatile(condition)) return '??';
    const truth = this.knownTruth(condition, context);
    if (truth !== undefined && (last < firstOpen || context.isNow)) return letter(truth);
    return `??${letter(truth)}${truth === undefined || condition.kind === 'checkboxes_done' ? chosenInputs(condition, context.facts) : ''}`;
  }

  /** Undefined if it depends on something that is yet to be chosen. */
  private knownTruth(leaf: Condition, { state, facts, unchosen, unticked }: KeyContext): Truth | undefined {
    if (leaf.kind === 'checkboxes_done' && unticked?.some((path) => coveredBy([leaf.file], path))) return undefined;
    const evalContext = { workflow: this.workflow, state, facts, gone: [] };
    const isOpen = (unchosen?.(leaf).length ?? 0) > 0;
    try {
      if (leaf.kind === 'command_succeeds') return facts.results.get(leaf.command);
      if (leaf.kind === 'extension') {
        const bound = facts.boundOn(leaf, effectiveDecisions(evalContext), []);
        return bound === false && isOpen ? undefined : (bound ?? facts.results.get(resultKey(leaf)));
      }
      const { holds } = evaluate(leaf, evalContext);
      return holds === false && isOpen ? undefined : holds;
    } catch (thrown) {
      if (thrown === UNDECIDED) return undefined;
      throw thrown;
    }
  }

  /** Notes the span of a leaf that is tested once the phase at `position` has done its work, and returns its start. */
  private recordSpan(leaf: Condition, position: number): number {
    const positions = this.positionsOf(leaf).filter((one) => one <= position);
    // A command or an extension may say something else each time.
    const last = isVolatile(leaf) ? Number.POSITIVE_INFINITY : Math.max(-1, ...positions);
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

function isVolatile({ kind }: Condition): boolean {
  return kind === 'command_succeeds' || kind === 'extension';
}

/** What has been chosen so far of the things that a leaf looks at. */
function chosenInputs(leaf: Condition, facts: SymbolicFacts): string {
  const parts = isAboutContent(leaf) ? atomsOf(leaf) : [];
  const files = facts.domain.filesUnder(filesReadBy(leaf)).map((path) => {
    const file = facts.files.get(path);
    if (!file) return file === undefined && facts.open.includes(path) ? '?' : '-';
    return `${file.empty ? 'e' : 'p'}${parts.map((part) => letter(impliedBy(file, part)) || '?').join('')}`;
  });
  const types = typesReadBy(leaf);
  const variables = [...facts.variables].filter(
    ([{ type, artifact }]) => leaf.kind === 'file_confirmed' && artifact && types.includes(type),
  );
  return [...files, ...variables.map(([, decisionFor]) => letter(decisionFor))].join();
}
