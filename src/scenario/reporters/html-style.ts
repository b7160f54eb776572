import { markup } from './markup.js';

/** The HTML report's style sheet. */
export const STYLE = markup`
:root { color-scheme: light dark; --ink: #1c2128; --dim: #59636e; --line: #d1d9e0; --paper: #fff; --shade: #f6f8fa; --good: #1a7f37; --bad: #cf222e; --warn: #9a6700; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e6edf3; --dim: #9aa4af; --line: #3d444d; --paper: #0d1117; --shade: #161b22; --good: #3fb950; --bad: #ff7b72; --warn: #d29922; }
}
body { max-width: 68rem; margin: 0 auto; padding: 1rem 1rem 4rem; font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper); overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; margin-bottom: 0; } h2 { font-size: 1.2rem; margin-top: 2rem; } h3 { font-size: 1rem; }
h1 + p span + span::before { content: " · "; color: var(--dim); }
.dim { color: var(--dim); fill: var(--dim); font-size: 13px; font-weight: normal; }
.passed { color: var(--good); } .failed, .refused { color: var(--bad); } .skipped, .blocked { color: var(--warn); }
.sides { display: flex; flex-wrap: wrap; gap: 1.5rem; align-items: start; } .sides > div { flex: 1 1 22rem; min-width: 0; }
.sides h3:first-child { margin-top: 0; }
svg { display: block; max-width: 100%; } .sides svg { height: auto; } text { fill: var(--ink); font-size: 14px; }
rect { fill: var(--shade); stroke: var(--line); stroke-width: 1.5; } path { fill: none; stroke: var(--dim); stroke-width: 1.5; } marker path { fill: var(--dim); }
.full rect, path.full { stroke: var(--good); } .part rect { stroke: var(--warn); } .none rect, path.none { stroke: var(--bad); stroke-dasharray: 5 3; }
table { border-collapse: collapse; width: 100%; } td, th { padding: .2rem .5rem .2rem 0; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top; }
td:first-child, th { white-space: nowrap; } td:first-child { width: 1%; }
details { padding: .4rem 0; } details.scenario { border-bottom: 1px solid var(--line); } summary { cursor: pointer; }
pre { margin: .3rem 0; padding: .5rem .7rem; background: var(--shade); border-radius: 6px; white-space: pre-wrap; font-size: 13px; }
ol { padding-left: 2.5rem; } ol > li { margin: .3rem 0; } ol > li::marker { color: var(--dim); }
`;
