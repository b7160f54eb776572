// Paths through the state space, and how they are printed. Output and the manual call a path a "walk".
import type { AgentCommand, DecideResult, ReviewerCommand, StartCommand } from '../../engine/commands.js';
import type { Status } from '../../engine/state.js';
import type { PhaseVisit } from '../../scenario/trace.js';
import type { Amendment, TruthValue } from './symbolic-facts.js';
import type { SymbolicFile } from './symbolic-file.js';

/** The commands that the explorer tries. */
export type ExploredCommand = StartCommand | AgentCommand | ReviewerCommand;

/** One way in which a child can complete: the files that it leaves in its folder, and a shortest path from its start. */
export interface ChildEnding {
  files: [path: string, file: SymbolicFile | null][];
  steps: PathStep[];
}

/** One step of a path, taken in `phase`: writing an artifact or a project file, completing the children, or a command. */
export type PathStep = { phase?: string } & ( // `items` is how many items the file must list, unless it lists none.
  | { kind: 'file'; path: string; file: SymbolicFile | null; how?: Amendment; items?: number }
  | { kind: 'children'; children: { name: string; alike: string[]; steps: PathStep[] }[] }
  | { kind: 'write'; path: string; isAllowed: boolean }
  | {
      kind: 'command';
      command: ExploredCommand;
      /** The results chosen for the named commands and extension conditions that it tests. */
      results: ReadonlyMap<string, TruthValue>;
      outcome: DecideResult['outcome'];
      reasons: string[];
      /** The run's status and phase afterwards, and the phases that it visited on the way. */
      to: { status: Status; phase?: string; way: PhaseVisit[] };
    }
);

/** A path as a list linked from its last step, so that paths share their prefixes. */
export interface StatePath {
  step: PathStep;
  before?: StatePath;
}

/** A path's steps, first to last. */
export function stepsOf(path: StatePath | undefined): PathStep[] {
  const steps: PathStep[] = [];
  for (let at = path; at; at = at.before) steps.push(at.step);
  return steps.reverse();
}

/** The ids of the phases that these steps skip. */
export function skippedOn(steps: PathStep[]): string[] {
  const visits = steps.flatMap((step) => (step.kind === 'command' ? step.to.way : []));
  return [...new Set(visits.flatMap((visit) => (typeof visit === 'string' ? [] : visit.skipped)))];
}

/** A few words for each command and project file of a path. The agent's artifacts are left out. */
export function describeSteps(steps: PathStep[]): string[] {
  return steps.flatMap((step) => {
    if (step.kind === 'write') return [`write ${step.path}`];
    if (step.kind === 'children')
      return step.children.map(({ name, alike, steps: [, ...own] }) => {
        const others = alike.length > 0 ? ` and ${alike.length} more` : '';
        return `child ${name}${others} (${describeSteps(own).join(' → ') || 'complete'})`;
      });
    const text = step.kind === 'command' ? describeCommand(step.command, step.phase) : undefined;
    if (step.kind === 'file' || text === undefined) return [];
    if (step.outcome !== 'accepted') return [`${text} (${step.outcome})`];
    const skipped = skippedOn([step])
      .filter((id) => id !== step.phase)
      .map((id) => `(${id} skipped)`);
    return [text, ...skipped, ...(step.to.status === 'complete' ? ['complete'] : [])];
  });
}

function describeCommand(command: ExploredCommand, phase = ''): string | undefined {
  switch (command.kind) {
    case 'start':
      return [
        'start',
        command.tier && `--tier ${command.tier}`,
        ...Object.entries(command.inputs ?? {}).map(([name, value]) => `--input ${name}=${value}`),
        ...(command.skip ?? []).map((id) => `--skip ${id}`),
      ]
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
