// Enumerates every run of a small workflow, on the real Runtime and real files. It shares no code with the explorer.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Runtime } from '../../dist/index.js';
import { isFromPerson } from '../../src/engine/decide.ts';
import { evolve } from '../../src/engine/evolve.ts';
import { emptyState } from '../../src/engine/state.ts';
import { OWNER as by } from './project.js';

const RESULTS = [{ exit: 0 }, { exit: 1 }, { error: 'timed out' }];

const product = (...lists) =>
  lists.reduce((rows, list) => rows.flatMap((row) => list.map((one) => [...row, one])), [[]]);
const subsets = (items) => product(...items.map((item) => [[], [item]])).map((row) => row.flat());

/**
 * Every state, as `{state, edges}`; the first is the one before the start. An edge is `{by, name, outcome, entries,
 * code, to}`. Resolves to undefined past `maxStates`. The files and steps to try are derived from `subject`.
 */
export async function bruteForce(root, workflow, maxStates, subject = workflow) {
  const disk = new RestorableFolder(root);
  const origin = { files: new Map(), state: emptyState(), edges: [] };
  const nodes = new Map([['', origin]]);
  for (const node of nodes.values()) {
    for (const { work, ...move } of movesAt(node.state, subject)) {
      for (const result of RESULTS) {
        let wasAsked = false;
        const runCommand = async () => {
          wasAsked = true;
          return { ...result, output: '' };
        };
        disk.restore(node.files);
        const env = { GIT_CEILING_DIRECTORIES: dirname(root) };
        const runtime = new Runtime({ root, env, reviewers: [by.name], runCommand, scratch: true, tape: false });
        const all = [];
        const execute = async (command) => {
          const { kind, ...options } = command;
          const given = await (kind === 'start'
            ? runtime.start(workflow, { id: 'r', task: 'Task', by, ...options })
            : runtime.execute('r', isFromPerson(command) ? { by, ...command } : command));
          all.push(...given.entries);
          return given;
        };
        const { outcome, entries, code } = await work(execute, disk);
        const [files, state] = [disk.read(), all.reduce(evolve, node.state)];
        const key = keyOf(state, files);
        if (outcome !== 'refused' && !nodes.has(key)) nodes.set(key, { files, state, edges: [] });
        const to = outcome === 'refused' ? undefined : nodes.get(key);
        node.edges.push({ ...move, name: `${move.name} ${JSON.stringify(result)}`, outcome, entries, code, to });
        if (!wasAsked) break;
      }
    }
    if (nodes.size > maxStates) return undefined;
  }
  return [...nodes.values()];
}

function* movesAt(state, workflow) {
  const command = (who, value) => ({ by: who, name: JSON.stringify(value), work: (execute) => execute(value) });
  if (state.seq === 0) {
    const skips = subsets(workflow.phases.filter((one) => one.skippable).map(({ id }) => id));
    for (const [tier, skip] of product(Object.keys(workflow.tiers), skips))
      yield command(skip.length > 0 ? 'reviewer' : 'agent', { kind: 'start', tier, skip });
    return;
  }
  for (const kind of ['approve', 'skip']) yield command('reviewer', { kind });
  yield command('reviewer', { kind: 'request_changes', note: 'Again' });
  for (const { id } of workflow.phases) yield command('reopen', { kind: 'reopen', phase: id });
  if (state.status === 'working') yield* claimsAt(state, workflow);
}

/** Every way to do the work and claim it. Only what some condition can distinguish is varied. */
function* claimsAt(state, workflow) {
  const phase = workflow.phases.find(({ id }) => id === state.phase);
  const artifact = `${phase.id}.md`;
  const leaves = workflow.phases
    .flatMap((one) => [one.when ?? [], one.prerequisites, one.review_if ?? []].flat())
    .flatMap(leavesOf);
  const reads = (kind) => leaves.some((leaf) => leaf.kind === kind && leaf.file === artifact);
  const hasBoxes = reads('checkboxes_done') || workflow.phases.some(({ ticks }) => ticks.includes(artifact));
  const texts = product(
    reads('file_has_sections') ? ['Words\n', '# Title\n\nWords\n'] : ['Words\n'],
    hasBoxes ? ['', '\n- [ ] Box\n', '\n- [x] Box\n'] : [''],
  ).map((parts) => parts.join(''));
  const mayDecide = workflow.decisions.choice.includes(phase.id);
  const decisions = mayDecide ? ['none', 'pick', ...(reads('file_confirmed') ? ['confirm'] : [])] : ['keep'];
  const marks = phase.ticks.length > 0 ? [undefined, ' ', 'x'] : [undefined];
  const writes = phase.writes.length > 0 ? [false, true] : [false];

  for (const [text, decision, mark, write] of product([undefined, '', ...texts], decisions, marks, writes)) {
    if (decision === 'confirm' && text === undefined) continue;
    const inEffect = [...state.decisions.values()];
    const work = async (execute, disk) => {
      const decide = async (widget, answer) => {
        await execute({ kind: 'present', widget: { title: phase.id + widget.widget, decision: 'choice', ...widget } });
        await execute({ kind: 'answer', answer });
      };
      const pick = () => decide({ widget: 'select', options: [{ id: 'a', label: 'A' }] }, { choose: ['a'] });
      disk.put(`runs/r/${artifact}`, text);
      const ticked = mark && disk.text(`runs/r/${phase.ticks[0]}`);
      if (ticked) disk.put(`runs/r/${phase.ticks[0]}`, ticked.replace(/\[.\]/, `[${mark}]`));
      if (write) disk.put(phase.writes[0], 'Code\n');
      for (const { seq } of inEffect.filter((one) => one.phase === phase.id)) await execute({ kind: 'retract', seq });
      if (decision === 'pick') await pick();
      if (decision === 'confirm') await decide({ widget: 'artifact-gate', artifact }, { confirm: true });
      return execute({ kind: 'complete' });
    };
    const isAlone = ['none', 'keep'].includes(decision) && !inEffect.some((one) => one.phase === phase.id);
    yield { by: isAlone ? 'agent' : 'reviewer', name: JSON.stringify([text, decision, mark, write]), work };
    // An earlier phase's decision is removed by replacing it with one about the same subject, and retracting that.
    const earlier = inEffect.filter((one) => one.phase !== phase.id);
    if (decision !== 'none' || earlier.length === 0) continue;
    const undo = async (execute, disk) => {
      for (const { subject } of earlier) {
        const options = [{ id: 'a', label: 'A', subject }];
        await execute({ kind: 'present', widget: { widget: 'select', title: 'Undo', decision: 'choice', options } });
        await execute({ kind: 'answer', answer: { choose: ['a'] } });
        await execute({ kind: 'retract', type: 'choice', subject });
      }
      return work(execute, disk);
    };
    yield { by: 'reviewer', name: JSON.stringify([text, 'undo', mark, write]), work: undo };
  }
}

function leavesOf(condition) {
  return condition.of ? [condition.of].flat().flatMap(leavesOf) : [condition];
}

/** The current phase's file and decisions are left out, since each claim sets them again. */
function keyOf({ tier, skip, status, phase, phases, decisions }, files) {
  const atWork = status === 'working' ? phase : undefined;
  const flags = [...phases].map(([id, { approval, skipped, needsPerson, wasReopened, attempts, baseline }]) =>
    [id, approval?.auto, skipped, needsPerson || '', wasReopened || '', attempts || '', baseline].join(),
  );
  const decided = [...decisions.values()].map((one) => [one.phase, one.phase === atWork || one.subject].join());
  const seen = [...files].filter(([path]) => /^src|^runs.*\/p\d\.md$/.test(path) && !path.endsWith(`/${atWork}.md`));
  return JSON.stringify([tier, skip, status, phase, flags.sort(), decided.sort(), seen.map(String).sort()]);
}

/** A folder whose files can be restored from a snapshot. */
class RestorableFolder {
  constructor(root) {
    this.root = root;
    this.now = this.read();
  }

  read() {
    const entries = readdirSync(this.root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    const paths = entries.map((entry) => join(entry.parentPath, entry.name));
    this.now = new Map(paths.map((path) => [path.slice(this.root.length + 1), readFileSync(path, 'utf8')]));
    return this.now;
  }

  restore(files) {
    if (files.size === 0) for (const name of readdirSync(this.root)) rmSync(join(this.root, name), { recursive: true });
    for (const path of new Set([...this.now.keys(), ...files.keys()]))
      if (this.now.get(path) !== files.get(path)) this.put(path, files.get(path));
  }

  text(path) {
    return existsSync(join(this.root, path)) ? readFileSync(join(this.root, path), 'utf8') : undefined;
  }

  put(path, text) {
    if (text === undefined) return rmSync(join(this.root, path), { force: true });
    mkdirSync(dirname(join(this.root, path)), { recursive: true });
    writeFileSync(join(this.root, path), text);
  }
}
