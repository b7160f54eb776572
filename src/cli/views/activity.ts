import type { ReviewHandler, SupervisorEvent } from '../../agents/supervisor/supervisor.js';
import { NO_USAGE } from '../../agents/types.js';
import { displayPath } from '../../base/fs/paths.js';
import { textAt } from '../../base/json.js';
import { serialQueue } from '../../base/serial-queue.js';
import { formatUsage } from '../../base/text/format-usage.js';
import { firstLine } from '../../base/text/printable.js';
import type { Entry } from '../../engine/entries.js';
import { waitsForAnswer } from '../../engine/widget.js';
import type { Runtime } from '../../runtime/runtime.js';
import { type Line, type Output, quoted, styled } from '../output.js';
import { nextStepLines } from './status.js';
import { entryLines } from './story.js';
import { fileLines } from './waiting.js';

const SAID_LINES = 12;
/** The argument that says most about a call. */
const SUBJECTS = ['file_path', 'path', 'command', 'pattern', 'glob', 'title'];

/** Shows what a supervisor tells, as it happens and in order. */
export class ActivityPrinter {
  private readonly queue = serialQueue();
  private usage = NO_USAGE;
  private cwd = '';
  /** The calls whose outcome the ledger tells. */
  private isOnRecord = false;

  constructor(
    private readonly out: Output,
    private readonly id: string,
  ) {}

  show(event: SupervisorEvent, runtime: Runtime): void {
    // What cannot be read here stops the supervisor too, which reports it.
    this.queue(async () => this.out.say(await this.linesOf(event, runtime))).catch(() => {});
  }

  shown(): Promise<void> {
    return this.queue(() => {});
  }

  /** A reviewer that waits until all has been shown. */
  before(reviewer: ReviewHandler): ReviewHandler {
    return (overtaken) => this.shown().then(() => reviewer(overtaken));
  }

  private async linesOf(event: SupervisorEvent, runtime: Runtime): Promise<Line[]> {
    const note = (text: string): Line[] => [styled('dim', `  ${text}`)];
    switch (event.type) {
      case 'session': {
        const { phase, role, agent, model, transcript } = event;
        this.cwd = event.cwd;
        const who = `${agent}${model ? ` (${model})` : ''} works on ${phase}${role === 'agent' ? '' : ` as ${role}`}`;
        return [['  ', styled('cyan', who)], ...note(`Transcript: ${displayPath(transcript)}`)];
      }
      case 'prompt':
        return event.kind === 'reminder'
          ? [styled('yellow', '  The agent stopped without a claim, and is reminded')]
          : [];
      case 'text':
        return [styled('dim', '    The agent says:'), ...quoted(event.text, '    ', SAID_LINES)];
      case 'tool': {
        const subject = SUBJECTS.map((key) => textAt(event.args, key)).find(Boolean) ?? '';
        const deed = `${firstLine(event.name, 60)} ${firstLine(subject.replace(`${this.cwd}/`, ''), 100)}`;
        const spent = this.usage.turns > 0 ? `${''.padEnd(44 - deed.length)}  ${formatUsage(this.usage)}` : '';
        this.isOnRecord = false;
        return [['    ', deed, styled('dim', spent)]];
      }
      case 'verdict':
        this.isOnRecord = event.result.outcome === 'blocked';
        return [];
      case 'result':
        return event.failed && !this.isOnRecord
          ? [['      ', styled('red', '✗ '), firstLine(event.text.replace(/^(Exit code \d+)\n/, '$1: '), 300)]]
          : [];
      case 'usage':
        this.usage = event.usage;
        return [];
      case 'retry':
        return [styled('yellow', `    The model failed, and is tried again: ${firstLine(event.text, 200)}`)];
      case 'discarded':
        return [
          styled('yellow', "    Discarded from the agent's copy:"),
          ...quoted(event.reasons.join('\n'), '    ', SAID_LINES),
        ];
      case 'claiming':
        return note(`Testing the gate of ${event.phase}, which needs no agent`);
      case 'waiting':
        return [
          ...nextStepLines(await runtime.status(this.id), runtime),
          '',
          ...note('Waiting for that, from another terminal…'),
        ];
      case 'entry':
        return this.entryLines(event.entry, runtime);
      default:
        return [];
    }
  }

  private async entryLines(entry: Entry, runtime: Runtime): Promise<Line[]> {
    if (entry.event === 'phase.entered') return ['', ...entryLines(entry)];
    // A question is shown whole when it is put to the person.
    const isQuestion =
      entry.event === 'session.awaiting_input' || (entry.event === 'widget.presented' && waitsForAnswer(entry.widget));
    const lines = entryLines(entry, '  ').slice(0, isQuestion ? 1 : undefined);
    if (entry.event !== 'widget.presented' || entry.widget.widget !== 'artifact') return lines;
    const shown = await runtime.artifact(this.id, entry.widget.artifact ?? '');
    return [...lines.slice(0, -1), ...fileLines(entry.widget.artifact ?? '', shown, '    ')];
  }
}
