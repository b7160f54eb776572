import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Answer, Widget } from '../../../engine/widget.js';
import type { AnswerEffect, RunSummary } from '../../../runtime/views/summary.js';
import { showHidden } from '../documents/code.js';
import { Document, ExtensionViews, FetchedDocument } from '../documents/document.js';
import { Markdown } from '../documents/markdown.js';
import type { SendAction } from '../shared/api.js';
import { Button, Card, Field } from '../shared/components.js';
import type { RunProps } from './controls.js';

type OpenWidget = NonNullable<RunSummary['widget']>;

/** A widget that only displays something, and needs no answer. */
export function WidgetDisplay({ run, widget: { title, content, artifact } }: { run: string; widget: Widget }): VNode {
  return (
    <>
      {content ? (
        <Card title={showHidden(title)}>
          <Markdown text={content} />
        </Card>
      ) : (
        <h3>{showHidden(title)}</h3>
      )}
      {artifact && <FetchedDocument run={run} path={artifact} />}
    </>
  );
}

/** The form for a widget that waits for an answer. */
export function WidgetForm({ run, widget, send }: RunProps & { widget: OpenWidget }): VNode {
  const { id, widget: kind, title, content, options, parents } = widget;
  const [chosen, setChosen] = useState<string[]>([]);
  const [text, setText] = useState('');
  const answer = (given: Answer) => () => send({ kind: 'answer', widget: id, answer: given });
  const pick = (option: string): void => {
    if (kind === 'select') setChosen([option]);
    else setChosen(chosen.includes(option) ? chosen.filter((one) => one !== option) : [...chosen, option]);
  };
  const note = text.trim() ? text : undefined;
  return (
    <>
      {run.evidence.artifacts.map((file) => (
        <Document key={file.path} {...file} />
      ))}
      <ExtensionViews views={run.widget_views} />
      <div class="card question">
        {parents && <p class="dim">{showHidden(parents.join(' › '))} ›</p>}
        <h3 id="question">{showHidden(title)}</h3>
        {content && <Markdown text={content} />}
        <Effect {...widget} />
        {options && (
          <fieldset aria-labelledby="question">
            {options.map((option) => (
              <label key={option.id} class="option">
                <input
                  type={kind === 'select' ? 'radio' : 'checkbox'}
                  name="option"
                  checked={chosen.includes(option.id)}
                  onChange={() => pick(option.id)}
                />
                <span>
                  <b>{showHidden(option.label)}</b>{' '}
                  {option.recommended && <span class="badge complete">Recommended</span>}
                  {option.detail && <span class="pre-wrap">{showHidden(option.detail)}</span>}
                  <Effect {...option} />
                  {option.opens && <small>Then asks: {showHidden(option.opens.title)}</small>}
                </span>
              </label>
            ))}
          </fieldset>
        )}
        <Field
          label={kind === 'freetext' ? 'Your answer' : 'A note, or an answer in your own words'}
          value={text}
          onInput={setText}
        />
        <div class="actions">
          {run.can_go_back && (
            <Button class="quiet" onClick={answer({ control: 'back', note })}>
              Back a phase
            </Button>
          )}
          <Button class="quiet spaced" onClick={answer({ control: 'exit' })}>
            Stop the agent
          </Button>
          <Button class={kind === 'freetext' ? 'primary' : ''} onClick={answer({ other: text })}>
            {kind === 'freetext' ? 'Answer' : 'Send only my words'}
          </Button>
          {options && (
            <Button class="primary" onClick={answer({ choose: chosen, note })}>
              {chosen.length === 0 && widget.allow_empty ? 'Choose none' : 'Choose'}
            </Button>
          )}
          {kind === 'artifact-gate' && <Button onClick={answer({ confirm: false, note })}>No</Button>}
          {kind === 'artifact-gate' && (
            <Button class="primary" onClick={answer({ confirm: true, note })}>
              Yes
            </Button>
          )}
        </div>
      </div>
    </>
  );
}

/** The form for replying to the agent's question. */
export function ReplyForm({ question, send }: { question: string; send: SendAction }): VNode {
  const [text, setText] = useState('');
  return (
    <div class="card question">
      <Markdown text={question} />
      <Field label="Your reply" value={text} onInput={setText} />
      <div class="actions">
        <Button class="primary" onClick={() => send({ kind: 'reply', text })}>
          Reply
        </Button>
      </div>
    </div>
  );
}

function Effect({ records, replaces = [] }: Partial<AnswerEffect>): VNode {
  return (
    <>
      {records && (
        <small>
          Records {records.type}: <code>{showHidden(records.subject)}</code>
        </small>
      )}
      {replaces.map(({ seq, type, subject }) => (
        <small key={seq}>
          Replaces {type}: <code>{showHidden(subject)}</code>
        </small>
      ))}
    </>
  );
}
