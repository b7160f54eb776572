import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Activity } from '../../server/activity.js';
import type { RunPosition, RunView } from '../../server/run-view.js';
import { visible } from '../documents/code.js';
import { FetchedDocument } from '../documents/document.js';
import { Card, Switch, When } from '../shared/components.js';

const TABS = ['Timeline', 'Agent', 'Files'] as const;
const FIRST_MOMENTS = 15;

export function History({
  run,
  moments,
  activity,
}: {
  run: RunView;
  moments: RunPosition[];
  activity?: Activity;
}): VNode {
  const [tab, setTab] = useState<(typeof TABS)[number]>('Timeline');
  return (
    <section>
      <div class="headline">
        <h2>So far</h2>
        <Switch label="What to show" choices={[...TABS]} value={tab} onPick={setTab} />
      </div>
      {tab === 'Timeline' && <Timeline moments={moments} />}
      {tab === 'Agent' && <Sessions events={activity?.events ?? []} />}
      {tab === 'Files' && <Files run={run} />}
    </section>
  );
}

function Timeline({ moments }: { moments: RunPosition[] }): VNode {
  const [most, setMost] = useState(FIRST_MOMENTS);
  const voided = new Set(moments.flatMap(({ voids }) => voids));
  return (
    <div class="card">
      <ol class="timeline">
        {moments
          .slice(-most)
          .reverse()
          .map(({ seq, at, event, line, details }) => {
            const words = [
              <b key="line">{visible(line)}</b>,
              ...details.map((text) => (
                <span key={text} class="said dim">
                  {visible(text.slice(0, 2000))}
                </span>
              )),
            ];
            return (
              <li key={seq} class={event.replace('.', '-')}>
                <When at={at} />
                <span>
                  {voided.has(seq) ? (
                    <>
                      <del>{words}</del>
                      <small>No longer stands</small>
                    </>
                  ) : (
                    words
                  )}
                </span>
              </li>
            );
          })}
      </ol>
      {moments.length > most && (
        <button type="button" class="more" onClick={() => setMost(most * 10)}>
          Show earlier
        </button>
      )}
    </div>
  );
}

/** A card for each session, the latest first. Within one, a result follows its call. */
function Sessions({ events }: Pick<Activity, 'events'>): VNode {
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
          <ol class="timeline deeds">
            {lines.map(({ at, kind, text }, index) => (
              <li key={index} class={kind}>
                <When at={at} />
                {kind === 'tool' ? <code>{visible(text)}</code> : <span class="said">{visible(text)}</span>}
              </li>
            ))}
          </ol>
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
            <button type="button" aria-pressed={file === path} onClick={() => setPath(file)}>
              {visible(file)}
            </button>
          </li>
        ))}
      </ul>
      {path && <FetchedDocument key={`${run.seq} ${path}`} run={run.id} path={path} />}
    </>
  );
}
