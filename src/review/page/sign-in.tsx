import type { VNode } from 'preact';
import { useId, useState } from 'preact/hooks';
import { hasToken, setToken } from './shared/api.js';
import { PageTitle } from './shared/components.js';
import { Form } from './shared/forms.js';

/** Asks for a person's own token. The address stays, so that a link to a run leads there afterwards. */
export function SignInForm(): VNode {
  const [token, setText] = useState('');
  const id = useId();
  return (
    <div class="inbox">
      <PageTitle tab="Sign in">Sign in</PageTitle>
      <Form class="card question" onSubmit={() => setToken(token.replace(/[^\w-]/g, ''))}>
        {hasToken() && (
          <p class="notice bad" role="alert">
            That token was not accepted. It may have been replaced or revoked.
          </p>
        )}
        <label htmlFor={id}>Your token</label>
        <input
          id={id}
          type="password"
          required
          autocomplete="current-password"
          onInput={({ currentTarget }) => setText(currentTarget.value)}
        />
        <p class="dim">
          Whoever set the store up makes one with <code>runthrough store token NAME</code>.
        </p>
        <div class="actions">
          <button type="submit" class="primary">
            Sign in
          </button>
        </div>
      </Form>
    </div>
  );
}
