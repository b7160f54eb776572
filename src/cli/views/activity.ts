import type { ReviewHandler, SupervisorEvent } from '../../agents/supervisor/supervisor.js';
import { displayPath } from '../../base/fs/paths.js';
import { textAt } from '../../base/json.js';
import { serialQueue } from '../../base/serial-queue.js';
import { firstLine } from '../../base/text/printable.js';
import { formatUsage, NO_USAGE } from '../../base/usage.js';
import type { Entry } from '../../engine/entries.js';
import { waitsForAnswer } from '../../engine/widget.js';
import type { Runtime } from '../../runtime/runtime.js';
import { type Output, type OutputLine, quoted, styled, type TextStyle } from '../output.js';
import { entryLines } from './ledger-entry.js';
import { nextStepLines } from './status.js';
import { fileLines } from './waiting.js';

const QUOTED_LINES = 12;
/** The arguments that best identify a tool call, in order of preference. */
const SUBJECTS = ['file_path', 'command', 'path', 'pattern', 'glob', 'title', 'url', 'query', 'subagent_type', 'name'];

const CHILD_STYLES: TextStyle[] = ['magenta', 'blue', 'cyan', 'green', 'yellow'];

/** What is known of one run's agent. */
interface AgentView {
  cwd: string;
  /** Whether a ledger entry already shows why the current tool call failed. */
  isInLedger: boolean;
  style?: TextStyle;
}

/** Prints a supervisor's events as they happen, in order. Each line about a child begins with its name. */
export class ActivityPrinter {
  private readonly queue = serialQueue();
  private usage = NO_USAGE;
  private readonly said = new Set<string>();
  private readonly agents = new Map<string, AgentView>();
  private nameWidth = 0;

  constructor(
    private readonly out: Output,
    private readonly id: string,
  ) {}

  show(event: SupervisorEvent, runtime: Runtime): void {
    // A read that fails here also fails in the supervisor, which reports it.
    this.queue(async () => this.out.print(this.named(event.child, await this.linesOf(event, runtime)))).catch(() => {});
  }

  flush(): Promise<void> {
    return this.queue(() => {});
  }

  /** Wraps a reviewer so that it prompts after the events so far, and later ones are printed once it is done. */
  holdDuring(reviewer: ReviewHandler): ReviewHandler {
    return (overtaken, id) => this.queue(() => reviewer(overtaken, id));
  }

  private agentOf(id = this.id): AgentView {
    const view = this.agents.get(id) ?? {
      cwd: '',
      isInLedger: false,
      style: CHILD_STYLES[this.agents.size % CHILD_STYLES.length],
    };
    this.agents.set(id, view);
    return view;
  }

  private nameOf(child: string): string {
    const name = child.slice(this.id.length + 1);
    this.nameWidth = Math.max(this.nameWidth, name.length);
    return name;
  }

  private named(child: string | undefined, lines: OutputLine[]): OutputLine[] {
    if (child === undefined) return lines;
    const margin = styled(this.agentOf(child).style ?? 'dim', `  ${this.nameOf(child).padEnd(this.nameWidth)} ▏`);
    return lines.filter((line) => line !== '').map((line) => [margin, line]);
  }

  /** Those of the lines that no earlier session has had. */
  private unlessSaid(lines: string[]): string[] {
    return lines.filter((line) => !this.said.has(line) && this.said.add(line));
  }

  private async linesOf(event: SupervisorEvent, runtime: Runtime): Promise<OutputLine[]> {
    const note = (text: string): OutputLine[] => [styled('dim', `  ${text}`)];
    const view = this.agentOf(event.child);
    const id = event.child ?? this.id;
    switch (event.type) {
      case 'session': {
        const { phase, role, agent, model, transcript } = event;
        view.cwd = event.cwd;
        const who = `${agent}${model ? ` (${model})` : ''} works on ${phase}${role === 'agent' ? '' : ` as ${role}`}`;
        return [['  ', styled('cyan', who)], ...(transcript ? note(`Transcript: ${displayPath(transcript)}`) : [])];
      }
      case 'instructions': {
        const lists = Object.entries({ Loaded: event.loaded, 'Left out': event.leftOut });
        return this.unlessSaid(
          lists.flatMap(([label, names]) => (names.length > 0 ? `${label}: ${names.join(', ')}` : [])),
        ).flatMap(note);
      }
      case 'login':
        return this.unlessSaid([`It uses ${event.model}, with ${event.login}.`]).flatMap(note);
      case 'prompt':
        return event.kind === 'reminder'
          ? [styled('yellow', '  The agent stopped without a claim, and is reminded')]
          : [];
      case 'text':
        return [styled('dim', '    The agent says:'), ...quoted(event.text, '    ', QUOTED_LINES)];
      case 'tool': {
        const subject = SUBJECTS.map((key) => textAt(event.args, key)).find(Boolean) ?? '';
        const call = `${firstLine(event.name, 60)} ${firstLine(subject.replace(`${view.cwd}/`, ''), 100)}`;
        const spent = this.usage.turns > 0 ? `${''.padEnd(44 - call.length)}  ${formatUsage(this.usage)}` : '';
        view.isInLedger = false;
        return [['    ', call, styled('dim', spent)]];
      }
      case 'verdict':
        view.isInLedger = event.result.outcome === 'blocked';
        return [];
      case 'result':
        return event.failed && !view.isInLedger
          ? [['      ', styled('red', '✗ '), firstLine(event.text.replace(/^(Exit code \d+)\n/, '$1: '), 300)]]
          : [];
      case 'usage':
        this.usage = event.usage;
        return [];
      case 'retry':
        return [styled('yellow', `    The model failed, and is tried again: ${firstLine(event.text, 200)}`)];
      case 'hook_failed':
        return this.unlessSaid([firstLine(event.text, 300)]).map((line) => styled('yellow', `    ${line}`));
      case 'sleeping':
        return event.message.split('\n').map((line) => styled('yellow', `  ${firstLine(line, 300)}`));
      case 'discarded':
        return [
          styled('yellow', "    Discarded from the agent's copy:"),
          ...quoted(event.reasons.join('\n'), '    ', QUOTED_LINES),
        ];
      case 'claiming':
        return note(`Testing the gate of ${event.phase}, which needs no agent`);
      case 'waiting':
        return [
          ...nextStepLines(await runtime.status(id), runtime),
          '',
          ...note('Waiting for that, from another terminal…'),
        ];
      case 'entry':
        return this.entryLines(event.entry, runtime, id);
      default:
        return [];
    }
  }

  private async entryLines(entry: Entry, runtime: Runtime, id: string): Promise<OutputLine[]> {
    if (entry.event === 'children.started') {
      this.nameWidth = 0;
      for (const child of entry.children) this.nameOf(child.id);
    }
    // Its parent says so.
    if (entry.event === 'run.completed' && id !== this.id) return [];
    if (entry.event === 'phase.entered') return ['', ...entryLines(entry)];
    // A question gets one line here, because it is shown in full when the user is prompted.
    const isQuestion =
      entry.event === 'session.awaiting_input' || (entry.event === 'widget.presented' && waitsForAnswer(entry.widget));
    const lines = entryLines(entry, '  ').slice(0, isQuestion ? 1 : undefined);
    if (entry.event !== 'widget.presented' || entry.widget.widget !== 'artifact') return lines;
    const shown = await runtime.artifact(id, entry.widget.artifact ?? '');
    return [...lines.slice(0, -1), ...fileLines(entry.widget.artifact ?? '', shown, '    ')];
  }
}
