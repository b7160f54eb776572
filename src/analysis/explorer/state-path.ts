import type { AgentCommand, DecideResult, ReviewerCommand, StartCommand } from '../../engine/commands.js';
import type { Status } from '../../engine/state.js';
import type { PhaseVisit } from '../../scenario/trace.js';
import type { Truth } from './symbolic-facts.js';
import type { SymbolicFile } from './symbolic-file.js';

/** One thing that is done on a walk, in the phase `phase`. */
export type PathStep = { phase?: string } & (
  | { kind: 'file'; path: string; file: SymbolicFile | null }
  | { kind: 'write'; path: string; isAllowed: boolean }
  | {
      kind: 'command';
      command: StartCommand | AgentCommand | ReviewerCommand;
      /** Of the commands and the extensions' conditions that it tests. */
      results: ReadonlyMap<string, Truth>;
      outcome: DecideResult['outcome'];
      reasons: string[];
      /** Where it leaves the run. */
      to: { status: Status; phase?: string; way: PhaseVisit[] };
    }
);

/** A walk, from its last act back, so that walks share their beginnings. */
export interface StatePath {
  step: PathStep;
  before?: StatePath;
}

export function stepsOf(path: StatePath | undefined): PathStep[] {
  const steps: PathStep[] = [];
  for (let at = path; at; at = at.before) steps.push(at.step);
  return steps.reverse();
}

export function skippedOn(steps: PathStep[]): string[] {
  const visits = steps.flatMap((step) => (step.kind === 'command' ? step.to.way : []));
  return [...new Set(visits.flatMap((visit) => (typeof visit === 'string' ? [] : visit.skipped)))];
}

/** Each command of a walk, as a few words. What the agent writes on the way goes without saying. */
export function describeSteps(steps: PathStep[]): string[] {
  return steps.flatMap((step) => {
    if (step.kind === 'write') return [`write ${step.path}`];
    const words = step.kind === 'command' ? describeCommand(step.command, step.phase) : undefined;
    if (step.kind === 'file' || words === undefined) return [];
    if (step.outcome !== 'accepted') return [`${words} (${step.outcome})`];
    const skipped = skippedOn([step])
      .filter((id) => id !== step.phase)
      .map((id) => `(${id} skipped)`);
    return [words, ...skipped, ...(step.to.status === 'complete' ? ['complete'] : [])];
  });
}

function describeCommand(command: StartCommand | AgentCommand | ReviewerCommand, phase = ''): string | undefined {
  switch (command.kind) {
    case 'start':
      return ['start', command.tier && `--tier ${command.tier}`, ...(command.skip ?? []).map((id) => `--skip ${id}`)]
        .filter(Boolean)
        .join(' ');
    case 'complete':
      return `claim ${phase}`;
    case 'present':
      return `decide ${command.widget.decision}`;
    case 'answer':
      return undefined;
    case 'request_changes':
      return `request changes to ${phase}`;
    case 'reopen':
      return `reopen ${command.phase}`;
    case 'retract':
      return `retract ${command.type}`;
    default:
      return ['approve', 'skip'].includes(command.kind) ? `${command.kind} ${phase}` : command.kind;
  }
}
