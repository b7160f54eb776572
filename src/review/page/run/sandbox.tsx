import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { ACCESS_KINDS, type Access, describeAccess, requestFor } from '../../../workflow/sandbox.js';
import type { RunView } from '../../server/run-view.js';
import { visible } from '../documents/code.js';
import type { SendCommand } from '../shared/api.js';
import { isOpen } from './controls.js';

interface Props {
  run: RunView;
  act: SendCommand;
}

const LABELS: Record<Access['kind'], string> = {
  host: 'Host',
  port: 'Local port',
  read: 'Path to read',
  write: 'Path to write',
  command: 'Command',
};

/** What the agent's code was denied, each with a button that allows it for this run. */
export function Denials({ run, act }: Props): VNode | null {
  if (run.denials.length === 0) return null;
  return (
    <div class="notice">
      <b>The sandbox denied</b>
      <ul class="denials">
        {run.denials.map((access) => {
          const words = visible(describeAccess(access));
          return (
            <li key={`${access.kind} ${access.target}`}>
              <span class="said">{words}</span>
              <button
                type="button"
                aria-label={`Allow ${describeAccess(access)}`}
                onClick={() => act({ kind: 'allow', ...requestFor(access) })}
              >
                Allow
              </button>
            </li>
          );
        })}
      </ul>
    </div>
  );
}

/** What has been allowed, with a form for more. */
export function Allowed({ run, act }: Props): VNode | null {
  const [access, setAccess] = useState<Access>({ kind: 'host', target: '' });
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (await act({ kind: 'allow', ...requestFor({ ...access, target: access.target.trim() }) }))
      setAccess({ ...access, target: '' });
  };
  if (!isOpen(run) && run.allowed.length === 0) return null;
  return (
    <details class="sandbox" open={run.allowed.length > 0}>
      <summary>Sandbox</summary>
      {run.allowed.map((one) => (
        <p key={`${one.kind} ${one.target}`} class="said">
          Allowed: {visible(describeAccess(one))}
        </p>
      ))}
      {isOpen(run) && (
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
