import { inWords } from '../../workflow/condition.js';
import { keepersOf } from '../../workflow/privacy.js';
import { artifactsOf, COMPLETE, type Phase, phaseOf, positionOf } from '../../workflow/workflow.js';
import type { Run } from '../commands.js';
import type { SkipVia, WayBack } from '../entries.js';
import { evaluate } from '../rules/conditions.js';
import { declaredSkip, requireInvariants } from '../rules/invariants.js';
import { clearArtifactsOf } from '../rules/violations.js';
import { phaseState } from '../state.js';
import type { Turn } from '../transaction.js';

/** Enters the first phase from `position` on that is not skipped, or completes the run. */
export function goForward(turn: Turn, position: number): void {
  for (const phase of turn.workflow.phases.slice(position)) {
    const skip = reasonToSkip(turn, phase);
    if (!skip) {
      enter(turn, phase);
      return;
    }
    turn.record({ event: 'phase.skipped', phase: phase.id, ...skip });
  }
  requireInvariants(turn, COMPLETE);
  turn.record({ event: 'run.completed', tree: turn.facts.tree() });
}

function reasonToSkip(turn: Turn, phase: Phase): { via: SkipVia; reason: string } | undefined {
  const via = declaredSkip(turn, phase.id);
  if (via)
    return {
      via,
      reason: via === 'tier' ? `Tier ${turn.state.tier} skips it.` : 'A reviewer skipped it at the start.',
    };
  if (!phase.when || phaseState(turn.state, phase.id).kept) return undefined;
  const { holds, reasons } = evaluate(phase.when, turn);
  if (holds !== false) return undefined;
  const mayQuote = keepersOf(turn.workflow, phase.when).length === 0;
  return { via: 'when', reason: mayQuote ? reasons.join('\n') : `It is not so that ${inWords(phase.when)}.` };
}

function enter(turn: Turn, phase: Phase): void {
  requireInvariants(turn, phase.id);
  // The first baseline stays: a way back leaves the project's files alone, so earlier changes are still unreviewed.
  const needsBaseline = phase.advance === 'auto_if_empty' && phaseState(turn.state, phase.id).baseline === undefined;
  turn.record({ event: 'phase.entered', phase: phase.id, tree: needsBaseline ? turn.facts.tree() : undefined });
}

/** Sets aside what these phases produced: their files are to be archived, and their decisions voided. */
export function discard(turn: Turn, phases: Phase[]): { archived: string[]; voided: number[] } {
  const archived = turn.facts.artifacts(phases.flatMap(artifactsOf)).map((file) => file.path);
  const ids = new Set(phases.map((phase) => phase.id));
  const voided = [...turn.state.decisions.values()].filter(({ phase }) => ids.has(phase)).map(({ seq }) => seq);
  turn.gone.push(...archived);
  return { archived, voided };
}

export function goBack(turn: Turn, target: Phase, via: WayBack, note: string): void {
  const { workflow, state, actor } = turn;
  const later = workflow.phases.slice(positionOf(workflow, target.id) + 1);
  const from = state.phase ?? target.id;
  turn.record({ event: 'phase.reopened', phase: target.id, actor, from, via, note, ...discard(turn, later) });
  clearArtifactsOf(turn, target);
  enter(turn, target);
}

/** Where `on_changes` or `on_blocked` leads: a skipped target gives way to the first phase after it that ran. */
export function wayBackTo({ workflow, state }: Run, id = state.phase): Phase {
  const ahead = workflow.phases.slice(positionOf(workflow, id));
  return ahead.find((phase) => !phaseState(state, phase.id).skipped) ?? phaseOf(workflow, state.phase);
}
