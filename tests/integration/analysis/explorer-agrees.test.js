import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SearchBudget } from '../../../src/analysis/explorer/budget.ts';
import { exploreReachability } from '../../../src/analysis/explorer/reachability.ts';
import { StateSpace } from '../../../src/analysis/explorer/state-space.ts';
import { WalkWriter } from '../../../src/analysis/generate/walk-writer.ts';
import { LoadedMutant, MutantRunner } from '../../../src/analysis/mutation/mutant-runner.ts';
import { mutantsOf } from '../../../src/analysis/mutation/mutants.ts';
import { checkWorkflow, loadWorkflow, runScenario } from '../../../src/index.ts';
import { bruteForce } from '../../support/brute-force.js';
import { COMPOSING_KEYS, composedWorkflows, RARE_COMPOSED } from '../../support/composed-workflows.js';
import { project, useQuickFolders } from '../../support/project.js';
import { RARE, REWRITTEN, smallWorkflows } from '../../support/small-workflows.js';

useQuickFolders();

const { SEED = 1, RUNS = 30, STATES = 40 } = process.env;
const options = { seed: Number(SEED), numRuns: Number(RUNS), endOnFailure: true };
const TIMEOUT = Number(RUNS) * 20_000;

/** Each generator, with the most states that brute force may take, and cases of its own. */
const FAMILIES = [
  {
    name: 'plain',
    workflows: smallWorkflows,
    states: Number(STATES),
    rare: RARE,
    rewritten: [[REWRITTEN, 0]],
    keys: [],
    findings: ['broken_invariant', 'empty_gate'],
  },
  {
    name: 'composed',
    workflows: composedWorkflows,
    states: 3 * STATES,
    rare: RARE_COMPOSED,
    rewritten: [],
    keys: COMPOSING_KEYS,
    findings: [],
  },
];

async function load(home, { child, isExtended, ...written }) {
  const extending = { schema_version: 1, extends: 'base.yaml', phases: [{ id: 'p0', prompt: 'Begin.' }] };
  home.write('base.yaml', JSON.stringify(written));
  home.write('child.yaml', JSON.stringify(child ?? {}));
  home.write('workflow.yaml', JSON.stringify(isExtended ? extending : written));
  return loadWorkflow(home.root, { root: home.root });
}

const sorted = (items) => [...new Set(items)].sort();

function reachable(starts, isOpen) {
  const nodes = new Set(starts);
  for (const node of nodes) for (const edge of node.edges) if (edge.to && isOpen(edge)) nodes.add(edge.to);
  return [...nodes];
}

function milestonesOf(edges) {
  const phases = (...events) =>
    sorted(
      edges.flatMap(({ entries }) => entries.filter(({ event }) => events.includes(event)).map((one) => one.phase)),
    );
  return {
    entered: phases('phase.entered'),
    skipped: phases('phase.skipped'),
    passed: phases('phase.approved', 'review.requested'),
    blocked: phases('gate.blocked'),
  };
}

/** Whether, for some tier and skips up to some phase, a run can complete only if a reviewer reopens a phase. */
function hasDeadEnd(origin, ids) {
  const isUnaided = ({ by }) => by !== 'reopen';
  const isForward = (edge) => isUnaided(edge) && edge.outcome === 'accepted' && !edge.name.includes('request_changes');
  const routes = new Map();
  for (const node of reachable([origin], isForward).filter(
    ({ state }) => state.seq > 0 && state.status === 'working',
  )) {
    const { tier, inputs, skip, phase, phases } = node.state;
    // A skip declared for a later phase is covered when the route reaches that phase.
    if (skip.some((id) => ids.indexOf(id) > ids.indexOf(phase))) continue;
    const route = JSON.stringify([tier, inputs, phase, ids.map((id) => phases.get(id)?.skipped), skip]);
    routes.set(route, [...(routes.get(route) ?? []), node]);
  }
  return [...routes.values()].some(
    (nodes) => !reachable(nodes, isUnaided).some(({ state }) => state.status === 'complete'),
  );
}

test.for(FAMILIES)(
  'the explorer agrees with brute force on the real Runtime: $name',
  { timeout: TIMEOUT },
  async (family) => {
    const [home, scratch] = [project(), project()];
    const kinds = new Set();
    let compared = '';
    const property = fc.asyncProperty(family.workflows, async (written) => {
      const loaded = await load(home, written);
      const { workflow } = loaded;
      const nodes = await bruteForce(scratch.root, workflow, family.rare.includes(written) ? 1000 : family.states);
      fc.pre(nodes !== undefined);
      const { findings, bounded } = checkWorkflow(loaded);
      compared += JSON.stringify(written);
      const found = (kind) => findings.filter((one) => one.kind === kind && one.workflowFile === loaded.file);
      for (const { kind } of findings) kinds.add(kind);
      expect(bounded).toBe(false);

      const edges = nodes.flatMap((node) => node.edges);
      const milestones = milestonesOf(edges);
      const seen = exploreReachability(new StateSpace([workflow], new SearchBudget()), 'everything');
      expect(Object.fromEntries(Object.keys(milestones).map((key) => [key, sorted(seen[key].keys())]))).toEqual(
        milestones,
      );

      const isBroken = edges.some(({ code }) => code === 'invariant');
      expect(found('broken_invariant').length > 0).toBe(isBroken);

      const alone = reachable([nodes[0]], ({ by }) => by === 'agent').filter(
        ({ state }) => state.status === 'complete',
      );
      expect(sorted(found('no_person').map(({ field }) => field))).toEqual(
        sorted(alone.map(({ state }) => `tiers.${state.tier}`)),
      );

      const at = (kind) =>
        sorted(found(kind).map(({ field }) => field.replace(/^phases\[(\d)\](\.parallel\.\w)?.*/, 'p$1$2')));
      expect(at('empty_gate')).toEqual(milestones.passed.filter((id) => !milestones.blocked.includes(id)));
      if (isBroken) return;
      const ids = workflow.phases.map(({ id }) => id);
      const unaided = reachable([nodes[0]], ({ by }) => by !== 'reopen');
      const unaidedEdges = unaided.flatMap((node) => node.edges.filter(({ by }) => by !== 'reopen'));
      const { entered } = milestonesOf(unaidedEdges);
      const isStuck = hasDeadEnd(nodes[0], ids);
      expect(found('dead_end').length > 0).toBe(isStuck);
      if (isStuck) return;
      const never = at('never_entered');
      expect(never.filter((id) => ids.includes(id))).toEqual(ids.filter((id) => !entered.includes(id)));
      const started = unaidedEdges.flatMap(({ entries }) =>
        entries.flatMap(({ phase, children = [] }) => children.map(({ name }) => `${phase}.parallel.${name}`)),
      );
      const isNeverStarted = ({ id, parallel = [] }) =>
        entered.includes(id) && parallel.some(({ name }) => !started.includes(`${id}.parallel.${name}`));
      expect(never.filter((child) => started.includes(child))).toEqual([]);
      expect(never.some((id) => !ids.includes(id))).toBe(workflow.phases.some(isNeverStarted));
    });
    const examples = family.rare.map((written) => [written]);
    await fc.assert(property, { ...options, examples, numRuns: options.numRuns + examples.length });
    expect(family.keys.filter((key) => !compared.includes(`"${key}`))).toEqual([]);
    expect([...kinds]).toEqual(expect.arrayContaining(['dead_end', 'never_entered', 'no_person', ...family.findings]));
  },
);

test.for(FAMILIES)('the walk of every finding replays as a scenario: $name', { timeout: TIMEOUT }, async (family) => {
  const home = project();
  let replayed = 0;
  const property = fc.asyncProperty(family.workflows, async (written) => {
    const findings = checkWorkflow(await load(home, written)).findings.filter(({ walk }) => walk.length > 0);
    for (const { pathSteps, title, message, workflowFile } of findings) {
      const writer = await WalkWriter.open(workflowFile, []);
      const saved = await writer.write({ pathSteps, title, description: message }, home.path(`walks-${replayed++}`));
      expect(saved.lacks, message).toBeUndefined();
      await runScenario(saved.scenario);
    }
  });
  await fc.assert(property, { ...options, numRuns: options.numRuns * 3 });
  expect(replayed).toBeGreaterThan(options.numRuns * 3);
});

test.for(FAMILIES)(
  'a mutant either has a walk that kills it, or is equivalent by brute force: $name',
  { timeout: TIMEOUT },
  async (family) => {
    const [home, scratch] = [project(), project()];
    const counts = { survived: 0, equivalent: 0 };
    const summarize = ({ name, outcome, entries }) => [
      name,
      outcome,
      entries.map(({ event, phase }) => `${event} ${phase}`),
    ];

    /** Follows both graphs in lockstep. A command's failures have edges only where the command is run. */
    function expectEquivalent(one, other, change) {
      const pairs = [[one[0], other[0]]];
      const known = new Set();
      for (const [a, b] of pairs) {
        const matchingEdge = (edge, { edges }) =>
          edges.find(({ name }) => name === edge.name) ??
          edges.find(({ name }) => name === edge.name.replace(/ \{"e[^{]*$/, ' {"exit":0}'));
        for (const [x, y] of [
          ...a.edges.map((edge) => [edge, matchingEdge(edge, b)]),
          ...b.edges.map((edge) => [matchingEdge(edge, a), edge]),
        ]) {
          expect(summarize(y).slice(1), `${change}: ${x.name}`).toEqual(summarize(x).slice(1));
          const key = `${one.indexOf(x.to)} ${other.indexOf(y.to)}`;
          if (x.to && !known.has(key) && known.add(key)) pairs.push([x.to, y.to]);
        }
      }
    }

    const property = fc.asyncProperty(family.workflows, fc.nat(), async (written, pick) => {
      const { file, workflow } = await load(home, written);
      const [runner, writer] = [new MutantRunner(file, []), await WalkWriter.open(file, [])];
      const same = [];
      for (const [index, mutant] of mutantsOf(workflow).entries()) {
        const { status, counterexample: pathSteps } = await runner.test(index);
        const loadedMutant = new LoadedMutant(file, mutant);
        if (status === 'equivalent') same.push([await loadedMutant.workflow(), mutant.change]);
        if (status !== 'survived') continue;
        const request = {
          pathSteps,
          title: 'walk',
          description: mutant.change,
          serves: (one) => loadedMutant.fails(one),
        };
        expect(
          (await writer.write(request, home.path(`walks-${counts.survived++}`))).lacks,
          mutant.change,
        ).toBeUndefined();
      }
      const [other, change] = same[pick % same.length] ?? [];
      const real = other && (await bruteForce(scratch.root, workflow, family.states / 2));
      const mutated = real && (await bruteForce(scratch.root, other, family.states, workflow));
      if (!mutated) return;
      expectEquivalent(real, mutated, change);
      counts.equivalent++;
    });
    await fc.assert(property, { ...options, examples: family.rewritten });
    expect(counts.survived).toBeGreaterThan(options.numRuns);
    expect(counts.equivalent).toBeGreaterThan(options.numRuns / 10);
  },
);
