import './styles/base.css';
import './styles/layout.css';
import './styles/reading.css';
import './styles/code.css';
import './styles/chart.css';
import { render, type VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { Inbox } from './inbox.js';
import { RunPage } from './run/run-page.js';

function App(): VNode {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => addEventListener('hashchange', () => setHash(location.hash)), []);
  const id = /^#\/runs\/([\w.-]+)$/.exec(hash)?.[1];
  return (
    <>
      <header class="top">
        <nav aria-label="Site">
          <a class="brand" href="#/">
            Runthrough
          </a>
          {id && <span class="crumb">{id}</span>}
        </nav>
      </header>
      <main>{id ? <RunPage key={id} id={id} /> : <Inbox />}</main>
    </>
  );
}

// The inbox restores its own position, once it has its rows.
history.scrollRestoration = 'manual';
render(<App />, document.body.appendChild(document.createElement('div')));
