import { groupBy } from '../../base/group-by.js';
import { field, textAt } from '../../base/json.js';
import { plural } from '../../base/text/plural.js';
import { firstLine } from '../../base/text/printable.js';
import { addUsage, NO_USAGE, type Usage } from '../../base/usage.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import { readTranscripts } from '../../runtime/transcripts.js';
import { usageIn } from '../../runtime/views/run-usage.js';

/** What a run's agents have done and spent, for the page. */
export interface AgentActivity {
  /** The total of all sessions. */
  usage: Usage;
  /** The same for each phase in which an agent has worked. */
  phases: { phase: string; usage: Usage }[];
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
  const sessions: { phase: string; usage: Usage }[] = [];
  for await (const { phase, events: transcript } of readTranscripts(handle)) {
    sessions.push({ phase, usage: usageIn(transcript) });
    let cwd = '';
    for (const event of transcript) {
      const type = textAt(event, 'type');
      const add = (kind: AgentActivity['events'][number]['kind'], text: string): void =>
        void events.push({ at: textAt(event, 'at'), phase, kind, text: shortened(text) });
      if (type === 'session') {
        cwd = textAt(event, 'cwd');
        add('session', [textAt(event, 'agent'), textAt(event, 'model')].filter(Boolean).join(', '));
      }
      if (type === 'text') add('text', textAt(event, 'text'));
      if (type === 'retry' || type === 'hook_failed' || (type === 'result' && field(event, 'failed')))
        add('failure', textAt(event, 'text'));
      if (type === 'tool') {
        const subject = SUBJECTS.map((key) => textAt(event, 'args', key)).find(Boolean) ?? '';
        add('tool', `${textAt(event, 'name')} ${firstLine(subject.replace(`${cwd}/`, ''), 200)}`.trim());
      }
    }
  }
  const sum = (some: typeof sessions): Usage => some.map(({ usage }) => usage).reduce(addUsage, NO_USAGE);
  return {
    usage: sum(sessions),
    phases: groupBy(sessions, ({ phase }) => phase).map((own) => ({ phase: own[0].phase, usage: sum(own) })),
    events: events.slice(-MAX_EVENTS),
  };
}

function shortened(text: string): string {
  const more = text.length - MAX_TEXT_LENGTH;
  return more > 0 ? `${text.slice(0, MAX_TEXT_LENGTH)}… (and ${plural(more, 'more character')})` : text;
}
