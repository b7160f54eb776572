import { expect } from 'vitest';
import { decide } from '../../src/engine/decide.ts';
import { evolve } from '../../src/engine/evolve.ts';
import { emptyState } from '../../src/engine/state.ts';
import { loadWorkflow } from '../../src/index.ts';
import { coveredBy } from '../../src/workflow/workflow.ts';
import { OWNER, project } from './project.js';

export const NOW = '2030-01-01T00:00:00.000Z';

/** The engine alone. Its facts come from plain objects, and a file's hash is its text. */
export async function engineFor(written, extensions = []) {
  const { root } = project({ 'workflow.yaml': { schema_version: 1, ...written } });
  const { workflow } = await loadWorkflow(root, { root, extensions });
  const self = { workflow, state: emptyState(), artifacts: {}, faults: {}, files: {}, results: {} };
  self.facts = {
    now: NOW,
    isReviewer: (name) => name === OWNER.name,
    artifacts: (names) =>
      Object.entries(self.artifacts)
        .filter(([path]) => coveredBy(names, path))
        .map(([path, hash]) => ({
          path,
          hash,
          lockHash: hash.replaceAll('[x]', '[ ]'),
          empty: hash === '',
          unusableBecause: self.faults[path],
        })),
    inspect: ({ text }, path) => ({ holds: self.artifacts[path].includes(text), reasons: [`${path} lacks ${text}.`] }),
    command: (name) => ({ output: '', ...self.results[name] }),
    tree: () => JSON.stringify(self.files),
    changedSince: (tree, { phases }) =>
      Object.keys(self.files).filter(
        (path) => JSON.parse(tree)[path] !== self.files[path] && phases.some(({ writes }) => writes.includes(path)),
      ),
    copy: (path) => `copy of ${path}`,
    fileHash: (path) => self.files[path] ?? null,
    hasCopy: () => true,
  };

  self.try = (kind, more) => {
    const before = structuredClone(self.state);
    const verdict = decide(workflow, self.state, { kind, by: OWNER, ...more }, self.facts);
    expect(self.state).toEqual(before);
    if (verdict.outcome === 'refused') return verdict;
    expect(verdict.entries.reduce(evolve, self.state)).toEqual(verdict.state);
    self.state = verdict.state;
    return verdict;
  };
  const having = (outcome, pick) => (kind, more) => {
    const verdict = self.try(kind, more);
    expect(verdict.outcome, verdict.reason ?? verdict.reasons?.join()).toBe(outcome);
    return pick(verdict);
  };
  self.do = having('accepted', ({ entries }) => entries);
  self.blocked = having('blocked', ({ entries }) => entries.find(({ event }) => event === 'gate.blocked'));
  self.refused = having('refused', ({ code, reason }) => (code === 'invalid_argument' ? `Misuse: ${reason}` : reason));
  self.start = (more) => self.do('start', { run: 'r', task: 'A task', ...more });
  return self;
}

export async function begun(written, start) {
  const run = await engineFor(written);
  run.start(start);
  return run;
}

export const eventsOf = (entries) => entries.map(({ event }) => event);
