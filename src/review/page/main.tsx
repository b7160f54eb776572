import './styles/base.css';
import './styles/layout.css';
import './styles/reading.css';
import './styles/code.css';
import './styles/chart.css';
import { render, type VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { Inbox } from './inbox.js';
import { RunPage } from './run/run-page.js';
import { get, hasToken, isTeamPage, setToken } from './shared/api.js';
import { Button } from './shared/components.js';
import { showHidden } from './shared/text.js';
import { SignInForm } from './sign-in.js';
import { StatsPage } from './stats.js';

/** Who reads a team's page. It is null if they have to sign in. */
function useReader(): string | null | undefined {
  const [name, setName] = useState<string | null>();
  useEffect(() => {
    if (!isTeamPage) return;
    get<{ name: string }>('me').then(
      (me) => setName(me.name),
      (error) => error.connection === 'refused' && setName(null),
    );
  }, []);
  return name;
}

function App(): VNode {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => addEventListener('hashchange', () => setHash(location.hash)), []);
  const reader = useReader();
  const id = /^#\/runs\/([\w.-]+)$/.exec(hash)?.[1];
  const screen = id ? <RunPage key={id} id={id} /> : hash === '#/stats' ? <StatsPage /> : <Inbox />;
  return (
    <>
      <header class="top">
        <nav aria-label="Site">
          <a class="brand" href="#/">
            Runthrough
          </a>
          {id && <span class="crumb">{id}</span>}
          <span class="spaced" />
          <a href="#/stats">Stats</a>
          {reader && <span class="dim reader">{showHidden(reader)}</span>}
          {reader && hasToken() && (
            <Button class="quiet small" onClick={() => setToken()}>
              Sign out
            </Button>
          )}
        </nav>
      </header>
      <main>{reader === null ? <SignInForm /> : screen}</main>
    </>
  );
}

// The inbox restores its own position, once it has its rows.
history.scrollRestoration = 'manual';
render(<App />, document.body.appendChild(document.createElement('div')));
