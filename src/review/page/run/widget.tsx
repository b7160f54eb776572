import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Answer, Widget } from '../../../engine/widget.js';
import type { AnswerEffect, RunSummary } from '../../../runtime/views/summary.js';
import { Document, FetchedDocument } from '../documents/document.js';
import { Markdown } from '../documents/markdown.js';
import { Passages } from '../documents/passages.js';
import { Button, Card } from '../shared/components.js';
import { discardDrafts, readDraft, useDraft } from '../shared/drafts.js';
import { Actions, Field, Form } from '../shared/forms.js';
import { describeDecision, isRejection, showHidden } from '../shared/text.js';
import type { RunProps } from './controls.js';
import { openFormKey } from './unsent.js';

/** A list of more options than this has a filter. */
const SHORT_LIST = 8;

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

interface WidgetFormProps extends RunProps {
  widget: OpenWidget;
  hasAgent: boolean;
  onBack(): void;
}

/** A widget that waits for an answer, with the file that it asks about. */
export function OpenQuestion(props: WidgetFormProps): VNode {
  const { run } = props;
  return (
    <>
      {run.evidence.artifacts.map((file) => (
        <Document key={file.path} run={run.id} {...file} />
      ))}
      <Passages run={run.id} passages={run.widget_views} />
      <WidgetForm {...props} />
    </>
  );
}

function WidgetForm({ run, widget, hasAgent, send, onBack }: WidgetFormProps): VNode {
  const { id, widget: kind, title, content, options, parents } = widget;
  const form = openFormKey(run);
  const [{ text, chosen: saved = [] }, write] = useDraft(form);
  const chosen = saved.filter((one) => options?.some((option) => option.id === one));
  const answer = (given: Answer) => async () => {
    if ((await send({ kind: 'answer', widget: id, answer: given })) && !given.control) discardDrafts(form);
  };
  const note = text.trim() ? text : undefined;
  const [onlyText, choose] = [answer({ other: text }), answer({ choose: chosen, note })];
  return (
    <Form class="card question" onSubmit={options ? choose : kind === 'freetext' ? onlyText : () => {}}>
      {parents && <p class="dim">{showHidden(parents.join(' › '))} ›</p>}
      <h3 id="question">{showHidden(title)}</h3>
      {content && <Markdown text={content} />}
      <Effect {...widget} />
      {options && <Options widget={widget} chosen={chosen} onChange={(ids) => write({ chosen: ids })} />}
      <Field label={kind === 'freetext' ? 'Your answer' : 'A note, or an answer in your own words'} draft={form} />
      <Actions>
        {run.back_to && (
          <Button class="quiet" onClick={onBack}>
            Back to {run.phases.find((phase) => phase.id === run.back_to)?.name}
          </Button>
        )}
        {hasAgent && (
          <Button class="quiet" onClick={answer({ control: 'exit' })}>
            Stop the agent
          </Button>
        )}
        <span class="spaced" />
        {kind !== 'freetext' && <Button onClick={onlyText}>Send only my words</Button>}
        {kind === 'artifact-gate' ? (
          <>
            <Button onClick={answer({ confirm: false, note })}>No</Button>
            <Button
              class="primary"
              disabled={run.evidence.drifted !== undefined}
              onClick={answer({ confirm: true, note })}
            >
              Yes
            </Button>
          </>
        ) : (
          <button type="submit" class="primary">
            {!options ? 'Answer' : chosen.length === 0 && widget.allow_empty ? 'Choose none' : 'Choose'}
          </button>
        )}
      </Actions>
    </Form>
  );
}

function Options({
  widget,
  chosen,
  onChange,
}: {
  widget: OpenWidget;
  chosen: string[];
  onChange(ids: string[]): void;
}): VNode {
  const { widget: kind, options = [] } = widget;
  const [filter, setFilter] = useState('');
  const pick = (id: string): void =>
    onChange(kind === 'select' ? [id] : chosen.includes(id) ? chosen.filter((one) => one !== id) : [...chosen, id]);
  const matching = options.filter(({ id, label, detail = '' }) =>
    `${id} ${label} ${detail}`.toLowerCase().includes(filter.trim().toLowerCase()),
  );
  const isCommon = ({ seq }: { seq: number }): boolean =>
    options.every(({ replaces }) => replaces.some((one) => one.seq === seq));
  // A chosen option is never hidden, since it will be sent.
  const shown = options.filter((option) => matching.includes(option) || chosen.includes(option.id));
  // Enter in the filter picks a lone match, and never sends an empty choice.
  const onFilterKey = (event: KeyboardEvent): void => {
    const [only, other] = matching;
    const picksMatch = only && !other && !chosen.includes(only.id);
    if (event.key !== 'Enter' || (chosen.length > 0 && !picksMatch)) return;
    event.preventDefault();
    if (picksMatch) pick(only.id);
  };
  return (
    <>
      <Effect replaces={options[0]?.replaces.filter(isCommon)} />
      {options.length > SHORT_LIST && (
        <input
          type="search"
          aria-label="Filter the options"
          placeholder={`Filter ${options.length} options`}
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
          onKeyDown={onFilterKey}
        />
      )}
      <fieldset class="options" aria-labelledby="question">
        {shown.map((option) => (
          <label key={option.id} class="option">
            <input
              type={kind === 'select' ? 'radio' : 'checkbox'}
              name="option"
              checked={chosen.includes(option.id)}
              onChange={() => pick(option.id)}
            />
            <span>
              <b dir="auto">{showHidden(option.label)}</b>{' '}
              {option.recommended && <span class="badge complete">Recommended</span>}
              {isRejection(option.records?.type) && <span class="badge bad">Records a rejection</span>}
              {option.detail && <span class="pre-wrap">{showHidden(option.detail)}</span>}
              <Effect {...option} replaces={option.replaces.filter((one) => !isCommon(one))} />
              {option.opens && <small>Then asks: {showHidden(option.opens.title)}</small>}
            </span>
          </label>
        ))}
      </fieldset>
      {matching.length === 0 && <p class="dim">No option matches.</p>}
    </>
  );
}

/** The form for replying to the agent's question. */
export function ReplyForm({ run, send }: RunProps): VNode {
  const form = openFormKey(run);
  const reply = async (): Promise<void> => {
    if (await send({ kind: 'reply', text: readDraft(form)?.text ?? '' })) discardDrafts(form);
  };
  return (
    <Form class="card question" onSubmit={reply}>
      <p class="pre-wrap" dir="auto">
        {showHidden(run.question ?? '')}
      </p>
      <Field label="Your reply" draft={form} />
      <Actions>
        <button type="submit" class="primary">
          Reply
        </button>
      </Actions>
    </Form>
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
      {replaces.map((decision) => (
        <small key={decision.seq}>Replaces {showHidden(describeDecision(decision))}</small>
      ))}
    </>
  );
}
