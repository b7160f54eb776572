import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Answer, Widget } from '../../../engine/widget.js';
import type { Consequence, RunSummary } from '../../../runtime/views/summary.js';
import type { RunView } from '../../server/run-view.js';
import { visible } from '../documents/code.js';
import { Document, FetchedDocument, Views } from '../documents/document.js';
import { Markdown } from '../documents/markdown.js';
import type { SendCommand } from '../shared/api.js';
import { Card, Field } from '../shared/components.js';

type Open = NonNullable<RunSummary['widget']>;

/** A widget that waits for nothing. */
export function Shown({ run, widget: { title, content, artifact } }: { run: string; widget: Widget }): VNode {
  return (
    <>
      {content ? (
        <Card title={visible(title)}>
          <Markdown text={content} />
        </Card>
      ) : (
        <h3>{visible(title)}</h3>
      )}
      {artifact && <FetchedDocument run={run} path={artifact} />}
    </>
  );
}

export function Asked({ run, widget, act }: { run: RunView; widget: Open; act: SendCommand }): VNode {
  const { id, widget: kind, title, content, options, parents } = widget;
  const [chosen, setChosen] = useState<string[]>([]);
  const [words, setWords] = useState('');
  const answer = (given: Answer) => () => act({ kind: 'answer', widget: id, answer: given });
  const pick = (option: string): void =>
    setChosen(
      kind === 'select'
        ? [option]
        : chosen.includes(option)
          ? chosen.filter((one) => one !== option)
          : [...chosen, option],
    );
  const note = words.trim() ? words : undefined;
  return (
    <>
      {run.evidence.artifacts.map((file) => (
        <Document key={file.path} {...file} />
      ))}
      <Views views={run.widget_views} />
      <div class="card asked">
        {parents && <p class="dim">{visible(parents.join(' › '))} ›</p>}
        <h3 id="asked">{visible(title)}</h3>
        {content && <Markdown text={content} />}
        <Effect {...widget} />
        {options && (
          <fieldset aria-labelledby="asked">
            {options.map((option) => (
              <label key={option.id} class="option">
                <input
                  type={kind === 'select' ? 'radio' : 'checkbox'}
                  name="option"
                  checked={chosen.includes(option.id)}
                  onChange={() => pick(option.id)}
                />
                <span>
                  <b>{visible(option.label)}</b> {option.recommended && <span class="badge complete">Recommended</span>}
                  {option.detail && <span class="said">{visible(option.detail)}</span>}
                  <Effect {...option} />
                  {option.opens && <small>Then asks: {visible(option.opens.title)}</small>}
                </span>
              </label>
            ))}
          </fieldset>
        )}
        <Field
          label={kind === 'freetext' ? 'Your answer' : 'A note, or an answer in your own words'}
          value={words}
          onInput={setWords}
        />
        <div class="actions">
          {run.can_go_back && (
            <button type="button" class="quiet" onClick={answer({ control: 'back', note })}>
              Back a phase
            </button>
          )}
          <button type="button" class="quiet spaced" onClick={answer({ control: 'exit' })}>
            Stop the agent
          </button>
          <button type="button" class={kind === 'freetext' ? 'primary' : ''} onClick={answer({ other: words })}>
            {kind === 'freetext' ? 'Answer' : 'Send only my words'}
          </button>
          {options && (
            <button type="button" class="primary" onClick={answer({ choose: chosen, note })}>
              {chosen.length === 0 && widget.allow_empty ? 'Choose none' : 'Choose'}
            </button>
          )}
          {kind === 'artifact-gate' && (
            <button type="button" onClick={answer({ confirm: false, note })}>
              No
            </button>
          )}
          {kind === 'artifact-gate' && (
            <button type="button" class="primary" onClick={answer({ confirm: true, note })}>
              Yes
            </button>
          )}
        </div>
      </div>
    </>
  );
}

export function Reply({ question, act }: { question: string; act: SendCommand }): VNode {
  const [text, setText] = useState('');
  return (
    <div class="card asked">
      <Markdown text={question} />
      <Field label="Your reply" value={text} onInput={setText} />
      <div class="actions">
        <button type="button" class="primary" onClick={() => act({ kind: 'reply', text })}>
          Reply
        </button>
      </div>
    </div>
  );
}

function Effect({ records, replaces = [] }: Partial<Consequence>): VNode {
  return (
    <>
      {records && (
        <small>
          Records {records.type}: <code>{visible(records.subject)}</code>
        </small>
      )}
      {replaces.map(({ seq, type, subject }) => (
        <small key={seq}>
          Replaces {type}: <code>{visible(subject)}</code>
        </small>
      ))}
    </>
  );
}
