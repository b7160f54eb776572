import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { AgentActivity } from '../../server/activity.js';
import type { RunView } from '../../server/run-view.js';
import type { TimelineEntry } from '../../server/timeline.js';
import { FetchedDocument } from '../documents/document.js';
import { Button, Card, Switch, Timestamp } from '../shared/components.js';
import { isRejection, showHidden } from '../shared/text.js';

const TABS = ['Timeline', 'Agent', 'Files'] as const;
const FIRST_ENTRIES = 15;
const DETAIL_LENGTH = 2000;

interface HistoryProps {
  run: RunView;
  entries: TimelineEntry[];
  activity?: AgentActivity;
}

/** Tabs for a run's timeline, its agent's activity and its files. */
export function History({ run, entries, activity }: HistoryProps): VNode {
  const [tab, setTab] = useState<(typeof TABS)[number]>('Timeline');
  return (
    <section>
      <div class="headline">
        <h2>So far</h2>
        <Switch label="What to show" choices={[...TABS]} value={tab} onPick={setTab} />
      </div>
      {tab === 'Timeline' && <Timeline entries={entries} />}
      {tab === 'Agent' && <Sessions events={activity?.events ?? []} />}
      {tab === 'Files' && <Files run={run} />}
    </section>
  );
}

function Timeline({ entries }: { entries: TimelineEntry[] }): VNode {
  const [limit, setLimit] = useState(FIRST_ENTRIES);
  const voided = new Set(entries.flatMap(({ voids }) => voids));
  return (
    <div class="card">
      <ol class="timeline">
        {entries
          .slice(-limit)
          .reverse()
          .map(({ seq, at, event, line, details, type }) => {
            const content = [
              <b key="line">{showHidden(line)}</b>,
              ...details.map((text) => <Detail key={text} text={text} />),
            ];
            return (
              <li
                key={seq}
                class={voided.has(seq) ? 'voided' : isRejection(type) ? 'rejection' : event.replace('.', '-')}
              >
                <Timestamp at={at} />
                <span>
                  {voided.has(seq) ? (
                    <>
                      <del>{content}</del>
                      <small>Voided</small>
                    </>
                  ) : (
                    content
                  )}
                </span>
              </li>
            );
          })}
      </ol>
      {entries.length > limit && (
        <Button class="more" onClick={() => setLimit(limit * 10)}>
          Show earlier
        </Button>
      )}
    </div>
  );
}

/** A long text shows its start, with a button for the rest. */
function Detail({ text }: { text: string }): VNode {
  const [isWhole, setWhole] = useState(text.length <= DETAIL_LENGTH);
  return (
    <span class="pre-wrap dim" dir="auto">
      {showHidden(isWhole ? text : `${text.slice(0, DETAIL_LENGTH)}… `)}
      {!isWhole && (
        <Button class="small" onClick={() => setWhole(true)}>
          Show all
        </Button>
      )}
    </span>
  );
}

/** What an agent said and did, in order. */
export function ActivityLines({ events }: Pick<AgentActivity, 'events'>): VNode {
  return (
    <ol class="timeline activity">
      {events.map(({ at, kind, text }, index) => (
        <li key={index} class={kind}>
          <Timestamp at={at} />
          {kind === 'tool' ? <code>{showHidden(text)}</code> : <span class="pre-wrap">{showHidden(text)}</span>}
        </li>
      ))}
    </ol>
  );
}

/** A card for each agent session, latest first. Within a card, events are in order. */
function Sessions({ events }: Pick<AgentActivity, 'events'>): VNode {
  if (events.length === 0) return <p class="empty">No supervised agent has worked on this run.</p>;
  const sessions: { phase: string; agent?: string; lines: typeof events }[] = [];
  for (const event of events) {
    const { kind, phase, text } = event;
    if (kind === 'session') sessions.unshift({ phase, agent: text, lines: [] });
    else if (sessions[0]) sessions[0].lines.push(event);
    else sessions.push({ phase, lines: [event] });
  }
  return (
    <>
      {sessions.map(({ phase, agent, lines }, number) => (
        <Card key={number} title={phase} aside={<small>{agent}</small>}>
          <ActivityLines events={lines} />
        </Card>
      ))}
    </>
  );
}

function Files({ run }: { run: RunView }): VNode {
  const [path, setPath] = useState<string>();
  return (
    <>
      <ul class="files">
        {run.files.map((file) => (
          <li key={file}>
            <Button aria-pressed={file === path} onClick={() => setPath(file)}>
              {showHidden(file)}
            </Button>
          </li>
        ))}
      </ul>
      {path && <FetchedDocument key={`${run.seq} ${path}`} run={run.id} path={path} />}
    </>
  );
}
