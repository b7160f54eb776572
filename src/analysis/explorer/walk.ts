import type { AgentCommand, DecideResult, ReviewerCommand, StartCommand } from '../../engine/commands.js';
import type { Status } from '../../engine/state.js';
import type { PhaseVisit } from '../../scenario/trace.js';
import type { Truth } from './symbolic-facts.js';
import type { SymbolicFile } from './symbolic-file.js';

/** One thing that is done on a walk, in the phase `phase`. */
export type PathStep = { phase?: string } & (
  | { kind: 'file'; path: string; sketch: SymbolicFile | null }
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
  act: PathStep;
  before?: StatePath;
}

export function actsOf(trail: StatePath | undefined): PathStep[] {
  const acts: PathStep[] = [];
  for (let at = trail; at; at = at.before) acts.push(at.act);
  return acts.reverse();
}

export function skippedOn(acts: PathStep[]): string[] {
  const strides = acts.flatMap((act) => (act.kind === 'command' ? act.to.way : []));
  return [...new Set(strides.flatMap((stride) => (typeof stride === 'string' ? [] : stride.skipped)))];
}

/** Each command of a walk, as a few words. What the agent writes on the way goes without saying. */
export function walkInWords(acts: PathStep[]): string[] {
  return acts.flatMap((act) => {
    if (act.kind === 'write') return [`write ${act.path}`];
    const words = act.kind === 'command' ? commandInWords(act.command, act.phase) : undefined;
    if (act.kind === 'file' || words === undefined) return [];
    if (act.outcome !== 'accepted') return [`${words} (${act.outcome})`];
    const skipped = skippedOn([act])
      .filter((id) => id !== act.phase)
      .map((id) => `(${id} skipped)`);
    return [words, ...skipped, ...(act.to.status === 'complete' ? ['complete'] : [])];
  });
}

function commandInWords(command: StartCommand | AgentCommand | ReviewerCommand, phase = ''): string | undefined {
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
