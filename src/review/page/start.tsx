import type { RenderableProps, VNode } from 'preact';
import { useId, useState } from 'preact/hooks';
import type { Passage } from '../../runtime/extensions/passage.js';
import type { StartResult } from '../../runtime/start-run.js';
import type { InputChoice, StartRequest, WorkflowChoice } from '../server/agents.js';
import { post } from './shared/api.js';
import { Button } from './shared/components.js';
import { discardDrafts, draftKey, readDraft } from './shared/drafts.js';
import { Field, Form } from './shared/forms.js';
import { showHidden } from './shared/text.js';

const noticesKey = (run: string): string => `notices ${run}`;

interface StartFormProps {
  label: string;
  action: string;
  draft: string;
  request: Omit<StartRequest, 'task'>;
}

/** Starts a run, and then goes to its page. */
function StartForm({ label, action, draft, request, children }: RenderableProps<StartFormProps>): VNode {
  const [{ isStarting, error }, setState] = useState<{ isStarting?: boolean; error?: string }>({});
  const start = async (): Promise<void> => {
    if (isStarting) return;
    setState({ isStarting: true });
    try {
      const task = readDraft(draft)?.text ?? '';
      const { id, outcome, reasons, notices = [] } = await post<StartResult>('runs', { ...request, task });
      if (outcome !== 'accepted') throw new Error(reasons.join('\n'));
      discardDrafts(draft);
      sessionStorage.setItem(noticesKey(id), JSON.stringify(notices));
      location.hash = `#/runs/${id}`;
    } catch (thrown) {
      setState({ error: (thrown as Error).message });
    }
  };
  return (
    <Form class="card question" onSubmit={start}>
      <Field label={label} draft={draft} rows={3} />
      {error && (
        <p class="notice bad pre-wrap" role="alert">
          {showHidden(error)}
        </p>
      )}
      <div class="actions settings">
        {children}
        <span class="spaced" />
        <button type="submit" class="primary" disabled={isStarting}>
          {isStarting ? 'Starting…' : action}
        </button>
      </div>
    </Form>
  );
}

/** An input that is left empty has its default. */
function InputField({ input, onChange }: { input: InputChoice; onChange(value: string): void }): VNode {
  const { name, description, values, isRequired } = input;
  const id = useId();
  const unset = isRequired ? '' : 'default';
  return (
    <label class="check" title={description} htmlFor={id}>
      {name}
      {values ? (
        <select id={id} required={isRequired} onChange={({ currentTarget }) => onChange(currentTarget.value)}>
          <option value="">{unset}</option>
          {values.map((value) => (
            <option key={value}>{value}</option>
          ))}
        </select>
      ) : (
        <input
          id={id}
          required={isRequired}
          placeholder={unset}
          onInput={({ currentTarget }) => onChange(currentTarget.value)}
        />
      )}
    </label>
  );
}

/** The form for a new task or question. */
export function NewRunForm({ workflows }: { workflows: WorkflowChoice[] }): VNode | null {
  const [{ id, tier, inputs }, choose] = useState<{ id?: string } & Pick<StartRequest, 'tier' | 'inputs'>>({});
  const [worktree, setWorktree] = useState(false);
  const workflow = workflows.find((one) => one.id === id) ?? workflows[0];
  if (!workflow) return null;
  const { isQuestion, tiers, defaultTier } = workflow;
  const setInput = (name: string, value: string): void => {
    const given = Object.entries({ ...inputs, [name]: value }).filter(([, one]) => one !== '');
    choose({ id: workflow.id, tier, inputs: Object.fromEntries(given) });
  };
  return (
    <StartForm
      label={isQuestion ? 'Your question' : 'The task'}
      action={isQuestion ? 'Ask' : 'Start'}
      draft={draftKey('new run')}
      request={{ workflow: workflow.id, tier, inputs, worktree: worktree && !isQuestion }}
    >
      <select
        aria-label="Workflow"
        value={workflow.id}
        onChange={({ currentTarget }) => choose({ id: currentTarget.value })}
      >
        {workflows.map((one) => (
          <option key={one.id} value={one.id}>
            {one.name}
          </option>
        ))}
      </select>
      {tiers.length > 0 && (
        <select
          aria-label="Tier"
          value={tier ?? defaultTier ?? ''}
          onChange={({ currentTarget }) => choose({ id: workflow.id, inputs, tier: currentTarget.value || undefined })}
        >
          {defaultTier === undefined && <option value="">No tier</option>}
          {tiers.map((name) => (
            <option key={name} value={name}>
              Tier {name}
            </option>
          ))}
        </select>
      )}
      {workflow.inputs.map((input) => (
        <InputField
          key={`${workflow.id} ${input.name}`}
          input={input}
          onChange={(value) => setInput(input.name, value)}
        />
      ))}
      {!isQuestion && (
        <label class="check">
          <input type="checkbox" checked={worktree} onChange={() => setWorktree(!worktree)} /> In a worktree of its own
        </label>
      )}
    </StartForm>
  );
}

/** The form for a question that starts from the answer of the run `from`. */
export function FollowUpForm({ from, draft }: { from: string; draft: string }): VNode {
  return <StartForm label="A follow-up question" action="Ask" draft={draft} request={{ from }} />;
}

/** What `start` would have printed, for the tab that started a run. */
export function StartNotices({ run }: { run: string }): VNode | null {
  const [notices, setNotices] = useState<Passage[]>(() => JSON.parse(sessionStorage.getItem(noticesKey(run)) ?? '[]'));
  const dismiss = (): void => {
    sessionStorage.removeItem(noticesKey(run));
    setNotices([]);
  };
  if (notices.length === 0) return null;
  return (
    <div class="notice info stack">
      {notices.map(({ title, body }) => (
        <p key={body} class="pre-wrap">
          <b>{title}: </b>
          {showHidden(body)}
        </p>
      ))}
      <Button onClick={dismiss}>Dismiss</Button>
    </div>
  );
}
