// State abstraction by partial evaluation. The facts that can no longer change are substituted into the conditions of
// later gates, and what remains of those conditions identifies the state.

import { memoizeWeakly } from '../../base/memoize.js';
import { evaluate } from '../../engine/rules/conditions.js';
import { declaredSkip } from '../../engine/rules/invariants.js';
import { effectiveDecisions } from '../../engine/rules/locks.js';
import type { RunState } from '../../engine/state.js';
import {
  type Condition,
  childConditions,
  filesReadBy,
  leavesIn,
  leavesOf,
  typesReadBy,
} from '../../workflow/condition.js';
import { amendedBy, covers, lookUp, ownerOf, type Phase, positionOf, type Workflow } from '../../workflow/workflow.js';
import { resultKey, type SymbolicFacts, type TruthValue, UNDECIDED } from './symbolic-facts.js';
import { atomsOf, impliedBy, isAboutContent } from './symbolic-file.js';

/** A partly evaluated condition: `T`, `F` or `U` (cannot be evaluated) once it is decided, else a longer string. */
type ResidualCondition = string;

/** The run against which conditions are partly evaluated. */
export interface StateKeyContext {
  state: RunState;
  facts: SymbolicFacts;
  /** Whether a leaf reads a decision variable that has no value yet. */
  hasUnchosen?(leaf: Condition): boolean;
  /** The files for which it has not been chosen yet whether this phase ticks them or appends to them. */
  unamended?: string[];
  /** True if the next command tests the condition, so that nothing can change before then. */
  isNow?: boolean;
}

/** The positions of the first and last phase that can change a leaf before it is tested. */
interface Span {
  first: number;
  last: number;
}

const letter = (truth: TruthValue | undefined): ResidualCondition =>
  truth === undefined ? '' : truth === 'unknown' ? 'U' : truth ? 'T' : 'F';

/** Whether no choice that is still open can make the condition true. */
export function cannotHold(residual: ResidualCondition): boolean {
  return residual === 'F' || residual === 'U' || residual.startsWith('(F&');
}

/** The residual of `all` or `any`, by the engine's three-valued logic. */
export function combine(kind: 'all' | 'any', parts: ResidualCondition[]): ResidualCondition {
  const [decisive, lesser, neutral] = kind === 'all' ? ['U', 'F', 'T'] : ['T', 'U', 'F'];
  if (parts.includes(decisive)) return decisive;
  const soFar = parts.includes(lesser) ? lesser : neutral;
  let open = '';
  for (const [index, part] of parts.entries()) if (part.length !== 1) open += ` ${index}${part}`;
  return open === '' ? soFar : `(${soFar}${kind === 'all' ? '&' : '|'}${open})`;
}

/**
 * Computes what later conditions can still observe of a run's past. States that agree on this have the same futures, so
 * merging them keeps a long workflow from having exponentially many.
 */
export class StateKeyBuilder {
  private readonly spans = new Map<Condition, Span>();
  /** By phase: the first position that its gate or `when` depends on. */
  private readonly earliest: number[];

  constructor(readonly workflow: Workflow) {
    this.earliest = workflow.phases.map((phase, position) => {
      const { prerequisites, review_if } = phase;
      const gate = leavesIn([{ prerequisites, review_if }]).map((leaf) => this.recordSpan(leaf, position));
      const entry = entryConditions(phase).flatMap(leavesOf);
      // A `when` may be tested in the same command as an earlier gate, and then gets the same results.
      const shared = entry.some(isVolatile) ? -1 : position;
      return Math.min(...gate, ...entry.map((leaf) => this.recordSpan(leaf, position - 1)), shared);
    });
  }

  /** The key of the gates from `firstOpen` up to `horizon`, given that the phases before `firstOpen` are final. */
  ahead(context: StateKeyContext, firstOpen: number, horizon = this.workflow.phases.length): string {
    const { workflow } = this;
    let text = '';
    for (let position = firstOpen; position < horizon; position++) {
      const phase = workflow.phases[position] as Phase;
      // Only a file that is there can be appended to.
      for (const file of phase.appends ?? []) {
        if (positionOf(workflow, ownerOf(workflow, file)?.id) < firstOpen)
          text += chosenInputs({ kind: 'file_exists', file }, context.facts);
      }
      if ((this.earliest[position] ?? 0) >= firstOpen) continue;
      const gate = combine('all', this.residuals(phase.prerequisites, context, firstOpen));
      const entry = this.residuals(entryConditions(phase), context, firstOpen);
      text += `;${position}${entry},${cannotHold(gate) && !phase.on_blocked ? 'F' : gate}`;
      if (phase.review_if && !cannotHold(gate)) text += `r${this.residual(phase.review_if, context, firstOpen)}`;
      const isAvoidable = phase.skippable || phase.when || declaredSkip({ workflow, state: context.state }, phase.id);
      if (cannotHold(gate) && !isAvoidable) break;
    }
    return text;
  }

  /** The leaves of later phases that depend on the work of the phase at `position`. */
  readersOf(position: number): Condition[] {
    const leaves = leavesIn(this.workflow.phases.slice(position + 1));
    return leaves.filter((leaf) => this.positionsOf(leaf).includes(position));
  }

  residuals(conditions: Condition[], context: StateKeyContext, firstOpen: number): ResidualCondition[] {
    return conditions.map((condition) => this.residual(condition, context, firstOpen));
  }

  private residual(condition: Condition, context: StateKeyContext, firstOpen: number): ResidualCondition {
    if (condition.kind === 'not') {
      const inner = this.residual(condition.of, context, firstOpen);
      return inner.length === 1 ? ({ T: 'F', F: 'T' }[inner] ?? inner) : `!${inner}`;
    }
    if ('of' in condition) return combine(condition.kind, this.residuals(condition.of, context, firstOpen));
    const { first, last } = this.spans.get(condition) ?? { first: -1, last: -1 };
    if (first >= firstOpen && !isVolatile(condition)) return '??';
    const truth = this.knownTruth(condition, context);
    if (truth !== undefined && (last < firstOpen || context.isNow)) return letter(truth);
    const { appended } = context.facts.domain;
    const mayGrow = 'file' in condition && appended.some((path) => covers(condition.file, path));
    const needsInputs = truth === undefined || condition.kind === 'checkboxes_done' || mayGrow;
    return `??${letter(truth)}${needsInputs ? chosenInputs(condition, context.facts) : ''}`;
  }

  /** Undefined if it depends on something that has not been chosen yet. */
  private knownTruth(leaf: Condition, context: StateKeyContext): TruthValue | undefined {
    const { state, facts, hasUnchosen, unamended } = context;
    if ('file' in leaf && unamended?.some((path) => covers(leaf.file, path))) return undefined;
    const evalContext = { workflow: this.workflow, state, facts, archived: [] };
    const isOpen = hasUnchosen?.(leaf);
    try {
      if (leaf.kind === 'command_succeeds') return facts.results.get(leaf.command);
      if (leaf.kind === 'extension') {
        const forced = facts.forcedResult(leaf, effectiveDecisions(evalContext), []);
        return forced === false && isOpen ? undefined : (forced ?? facts.results.get(resultKey(leaf)));
      }
      const { holds } = evaluate(leaf, evalContext);
      return holds === false && isOpen ? undefined : holds;
    } catch (thrown) {
      if (thrown === UNDECIDED) return undefined;
      throw thrown;
    }
  }

  /** Records the span of a leaf that is tested after the work of the phase at `position`, and returns its start. */
  private recordSpan(leaf: Condition, position: number): number {
    const positions = this.positionsOf(leaf).filter((one) => one <= position);
    const last = isVolatile(leaf) ? Number.POSITIVE_INFINITY : Math.max(-1, ...positions);
    this.spans.set(leaf, { first: positions.length > 0 ? Math.min(...positions) : -1, last });
    return Math.min(...positions);
  }

  private positionsOf(leaf: Condition): number[] {
    const { workflow } = this;
    const files = filesReadBy(leaf);
    const amends = (phase: Phase): boolean =>
      (leaf.kind === 'checkboxes_done' ? amendedBy(phase) : (phase.appends ?? [])).some((one) =>
        files.some((file) => covers(one, file) || covers(file, one)),
      );
    const ids = [
      ...files.map((file) => ownerOf(workflow, file)?.id),
      ...workflow.phases.filter(amends).map(({ id }) => id),
      ...(leaf.kind === 'file_confirmed' ? [] : typesReadBy(leaf)).flatMap(
        (type) => lookUp(workflow.decisions, type) ?? [],
      ),
      ...(leaf.kind === 'phase_skipped' ? [leaf.phase] : []),
    ];
    return ids.map((id) => positionOf(workflow, id));
  }
}

/** The conditions that are tested when a phase is entered. */
const entryConditions = memoizeWeakly((phase: Phase): Condition[] => [phase.when ?? [], childConditions(phase)].flat());

/** A command or an extension may give a different result each time. */
function isVolatile({ kind }: Condition): boolean {
  return kind === 'command_succeeds' || kind === 'extension';
}

/** Encodes what has been chosen so far about the files and decisions that a leaf reads. */
function chosenInputs(leaf: Condition, facts: SymbolicFacts): string {
  const atoms = isAboutContent(leaf) ? atomsOf(leaf) : [];
  const { domain } = facts;
  const paths = domain.filesUnder(filesReadBy(leaf));
  const files = paths.map((path) => {
    const file = facts.files.get(path);
    if (!file) return file === undefined && facts.open.includes(path) ? '?' : '-';
    return `${file.empty ? 'e' : 'p'}${atoms.map((atom) => letter(impliedBy(file, atom)) || '?').join('')}`;
  });
  // Of the files that children leave in a folder, it only matters which kinds there are, unless a phase amends some.
  const isFinal = (text: string, index: number): boolean => domain.final.has(paths[index] ?? '') && text !== '?';
  const kinds =
    leaf.kind === 'file_confirmed' || leaf.kind === 'extension'
      ? files
      : [...files.filter((text, index) => !isFinal(text, index)), ...new Set(files.filter(isFinal).sort())];
  const types = typesReadBy(leaf);
  const variables = [...facts.variables].filter(
    ([{ type, artifact }]) => leaf.kind === 'file_confirmed' && artifact && types.includes(type),
  );
  return [...kinds, ...variables.map(([, value]) => letter(value))].join();
}
