import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { isOpen } from '../../../engine/state.js';
import { ACCESS_KINDS, type Access, describeAccess, requestFor } from '../../../workflow/sandbox.js';
import { Button } from '../shared/components.js';
import { showHidden } from '../shared/text.js';
import type { RunProps } from './controls.js';

const LABELS: Record<Access['kind'], string> = {
  host: 'Host',
  port: 'Local port',
  read: 'Path to read',
  write: 'Path to write',
  command: 'Command',
};

/** What the agent's code was denied, each with a button that allows it for this run. */
export function Denials({ run, send }: RunProps): VNode | null {
  if (run.denials.length === 0) return null;
  const allow = (access: Access): unknown => send({ kind: 'allow', ...requestFor(access) });
  return (
    <div class="notice">
      <b>The sandbox denied</b>
      <ul class="denials">
        {run.denials.map((access) => (
          <li key={`${access.kind} ${access.target}`}>
            <span class="pre-wrap">{showHidden(describeAccess(access))}</span>
            <Button aria-label={`Allow ${describeAccess(access)}`} onClick={() => allow(access)}>
              Allow
            </Button>
          </li>
        ))}
      </ul>
    </div>
  );
}

/** What reviewers have allowed in the sandbox, with a form to allow more. */
export function Permissions({ run, send }: RunProps): VNode | null {
  const [access, setAccess] = useState<Access>({ kind: 'host', target: '' });
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (await send({ kind: 'allow', ...requestFor({ ...access, target: access.target.trim() }) }))
      setAccess({ ...access, target: '' });
  };
  if (!isOpen(run.status) && run.allowed.length === 0) return null;
  return (
    <details class="sandbox" open={run.allowed.length > 0}>
      <summary>Sandbox</summary>
      {run.allowed.map((one) => (
        <p key={`${one.kind} ${one.target}`} class="pre-wrap">
          Allowed: {showHidden(describeAccess(one))}
        </p>
      ))}
      {isOpen(run.status) && (
        <form onSubmit={submit}>
          <select
            aria-label="What to allow"
            value={access.kind}
            onChange={({ currentTarget }) => setAccess({ ...access, kind: currentTarget.value as Access['kind'] })}
          >
            {ACCESS_KINDS.map((kind) => (
              <option key={kind} value={kind}>
                {LABELS[kind]}
              </option>
            ))}
          </select>
          <input
            aria-label={LABELS[access.kind]}
            required
            value={access.target}
            onInput={({ currentTarget }) => setAccess({ ...access, target: currentTarget.value })}
          />
          <button type="submit">Allow for this run</button>
        </form>
      )}
    </details>
  );
}
