import { field, numberAt, textAt } from '../../base/json.js';
import { firstLine } from '../../base/text/printable.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import { readTranscripts } from '../../runtime/transcripts.js';

/** What a run's agents have done and spent, for the page. */
export interface AgentActivity {
  /** The total of all sessions. `cost` is in US dollars, if the program reports it. */
  usage: { turns: number; input: number; output: number; cost?: number };
  /** The most recent events, oldest first. */
  events: { at: string; phase: string; kind: 'session' | 'text' | 'tool' | 'failure'; text: string }[];
}

const MAX_EVENTS = 200;
const MAX_TEXT_LENGTH = 2000;
/** The first of these arguments that a call has is shown with it. */
const SUBJECTS = ['file_path', 'path', 'command', 'pattern', 'glob', 'title', 'text', 'sql'];

/** What agents did in a run, from its transcripts. */
export async function activityOf(handle: RunHandle): Promise<AgentActivity> {
  const events: AgentActivity['events'] = [];
  const sessions: unknown[] = [];
  for await (const { phase, events: transcript } of readTranscripts(handle)) {
    let cwd = '';
    for (const event of transcript) {
      const type = textAt(event, 'type');
      const add = (kind: AgentActivity['events'][number]['kind'], text: string): void =>
        void events.push({ at: textAt(event, 'at'), phase, kind, text: text.slice(0, MAX_TEXT_LENGTH) });
      if (type === 'session') {
        sessions.push(undefined);
        cwd = textAt(event, 'cwd');
        add('session', [textAt(event, 'agent'), textAt(event, 'model')].filter(Boolean).join(', '));
      }
      // Each usage event holds its session's total so far.
      if (type === 'usage') sessions[sessions.length - 1] = field(event, 'usage');
      if (type === 'text') add('text', textAt(event, 'text'));
      if (type === 'retry' || (type === 'result' && field(event, 'failed'))) add('failure', textAt(event, 'text'));
      if (type === 'tool') {
        const subject = SUBJECTS.map((key) => textAt(event, 'args', key)).find(Boolean) ?? '';
        add('tool', `${textAt(event, 'name')} ${firstLine(subject.replace(`${cwd}/`, ''), 200)}`.trim());
      }
    }
  }
  const sum = (key: string): number => sessions.reduce((total: number, usage) => total + numberAt(usage, key), 0);
  const cost = sessions.some((usage) => field(usage, 'cost') !== undefined) ? sum('cost') : undefined;
  return {
    usage: { turns: sum('turns'), input: sum('input'), output: sum('output'), cost },
    events: events.slice(-MAX_EVENTS),
  };
}
