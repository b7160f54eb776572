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
    for (const { work, ...move } of movesAt(node, subject)) {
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
        const execute = async (command, id = 'r') => {
          const { kind, ...options } = command;
          const given = await (kind === 'start'
            ? runtime.start(workflow, { id, task: 'Task', by, ...options })
            : runtime.execute(id, isFromPerson(command) ? { by, ...command } : command));
          if (id === 'r') all.push(...given.entries);
          else all.push(...(await runtime.log('r')).slice(node.state.seq + all.length));
          return given;
        };
        const { outcome, entries, code } = await work(execute, disk);
        const [files, state] = [disk.read(), all.reduce(evolve, node.state)];
        const key = outcome !== 'refused' && keyOf(workflow, state, files);
        if (key && !nodes.has(key)) nodes.set(key, { files, state, edges: [] });
        const to = outcome === 'refused' ? undefined : nodes.get(key);
        node.edges.push({ ...move, name: `${move.name} ${JSON.stringify(result)}`, outcome, entries, code, to });
        if (!wasAsked) break;
      }
    }
    if (nodes.size > maxStates) return undefined;
  }
  return [...nodes.values()];
}

function* movesAt({ state, files }, workflow) {
  const command = (who, value) => ({ by: who, name: JSON.stringify(value), work: (execute) => execute(value) });
  if (state.seq === 0) {
    const skips = subsets(workflow.phases.filter((one) => one.skippable).map(({ id }) => id));
    const inputSets = JSON.stringify(workflow.phases).includes('flag') ? [{}, { flag: true }] : [undefined];
    for (const [tier, skip, inputs] of product(Object.keys(workflow.tiers), skips, inputSets))
      yield command(skip.length > 0 ? 'reviewer' : 'agent', { kind: 'start', tier, skip, inputs });
    return;
  }
  for (const kind of ['approve', 'skip']) yield command('reviewer', { kind });
  yield command('reviewer', { kind: 'request_changes', note: 'Again' });
  for (const { id } of workflow.phases) yield command('reopen', { kind: 'reopen', phase: id });
  if (state.status !== 'working') return;
  const { children } = state.phases.get(state.phase);
  const waiting = children?.find(({ locks }) => !locks);
  if (children) yield command('agent', { kind: 'complete' });
  else yield* claimsAt(state, files, workflow);
  if (waiting) yield* childMoves(state, workflow, waiting);
}

/** The texts of a file, as far as conditions on any of these names can tell them apart. */
function textsOf(workflow, names, { hasBoxes = false, isList = false } = {}) {
  const reads = (kind) => names.some((name) => isRead(workflow, kind, name));
  const boxes = ['', '\n- [ ] Box\n', '\n- [x] Box\n', ...(isList ? ['\n- [ ] One\n- [ ] Two\n'] : [])];
  return product(
    reads('field_equals')
      ? ['', '---\nverdict: yes\n---\n', '---\nverdict: no\n---\n', '---\nverdict: odd\n---\n']
      : [''],
    reads('file_has_sections') ? ['Words\n', '# Title\n\nWords\n'] : ['Words\n'],
    hasBoxes || reads('checkboxes_done') ? boxes : [''],
  ).map((parts) => parts.join(''));
}

/** Whether a condition anywhere in a workflow or its children is of this kind, and about this file. */
function isRead(value, kind, file) {
  if (typeof value !== 'object' || value === null) return false;
  return (value.kind === kind && value.file === file) || Object.values(value).some((one) => isRead(one, kind, file));
}

/** Every way to take a child of one phase to its end. One that does not get there counts as refused. */
function* childMoves({ phase: id }, workflow, child) {
  const { parallel, for_each } = workflow.phases.find((phase) => phase.id === id);
  const [{ advance }] = (for_each ?? parallel[0]).workflow.phases;
  const path = `${id}/${child.name}/c.md`;
  const hasBoxes = workflow.phases.some(({ ticks }) => ticks.includes(`${id}/`));
  for (const text of [undefined, '', ...textsOf(workflow, ['c.md', `${id}/`, path], { hasBoxes })]) {
    const work = async (execute, disk) => {
      disk.put(`runs/r/${path}`, text);
      const claimed = await execute({ kind: 'complete' }, child.id);
      const { outcome } = advance === 'review' ? await execute({ kind: 'approve' }, child.id) : claimed;
      return { outcome: outcome === 'accepted' ? outcome : 'refused', entries: [] };
    };
    yield { by: advance === 'review' ? 'reviewer' : 'agent', name: JSON.stringify([child.name, text]), work };
  }
}

/** Every way to do the work and claim it. Only what some condition can distinguish is varied. */
function* claimsAt(state, files, workflow) {
  const phase = workflow.phases.find(({ id }) => id === state.phase);
  const artifact = `${phase.id}.md`;
  const isList = workflow.phases.some(({ for_each }) => for_each?.items === artifact);
  const hasBoxes = workflow.phases.some(({ ticks }) => ticks.includes(artifact));
  const texts = phase.for_each ? [] : ['', ...textsOf(workflow, [artifact], { hasBoxes, isList })];
  const mayDecide = workflow.decisions.choice?.includes(phase.id);
  const mayConfirm = isRead(workflow, 'file_confirmed', artifact);
  const decisions = mayDecide ? ['none', 'pick', ...(mayConfirm ? ['confirm'] : [])] : ['keep'];
  const ticked = phase.ticks.flatMap((name) =>
    name.endsWith('/') ? ['a', 'b', 'c'].map((one) => `${name}${one}/c.md`) : name,
  );
  const marks = product(...ticked.map((name) => (files.has(`runs/r/${name}`) ? [undefined, ' ', 'x'] : [undefined])));
  const writes = phase.writes.length > 0 ? [false, true] : [false];
  const lists = phase.artifacts_optional.includes('list.json')
    ? [undefined, '{}', '[]', '["a"]', '["a","b"]']
    : [undefined];
  const additions = [undefined, ...(phase.appends ? textsOf(workflow, phase.appends, { hasBoxes: true }) : [])];
  const ways = product(
    [undefined, ...texts],
    decisions,
    marks,
    writes,
    lists,
    additions.filter((one) => !one?.startsWith('---')),
  );

  for (const [text, decision, mark, write, list, added] of ways) {
    if (decision === 'confirm' && text === undefined) continue;
    const inEffect = [...state.decisions.values()];
    const work = async (execute, disk) => {
      const decide = async (widget, answer) => {
        await execute({ kind: 'present', widget: { title: phase.id + widget.widget, decision: 'choice', ...widget } });
        await execute({ kind: 'answer', answer });
      };
      const pick = () => decide({ widget: 'select', options: [{ id: 'a', label: 'A' }] }, { choose: ['a'] });
      disk.put(`runs/r/${artifact}`, text);
      const change = (name, edit) => {
        const before = disk.text(`runs/r/${name}`);
        if (before !== undefined) disk.put(`runs/r/${name}`, edit(before));
      };
      for (const [at, name] of ticked.entries())
        if (mark[at]) change(name, (one) => one.replace(/\[.\]/g, `[${mark[at]}]`));
      if (added) change(phase.appends[0], (one) => `${one}\n${added}`);
      if (lists.length > 1) disk.put('runs/r/list.json', list);
      if (write) disk.put(phase.writes[0], 'Code\n');
      for (const { seq } of inEffect.filter((one) => one.phase === phase.id)) await execute({ kind: 'retract', seq });
      if (decision === 'pick') await pick();
      if (decision === 'confirm') await decide({ widget: 'artifact-gate', artifact }, { confirm: true });
      return execute({ kind: 'complete' });
    };
    const isAlone = ['none', 'keep'].includes(decision) && !inEffect.some((one) => one.phase === phase.id);
    yield {
      by: isAlone ? 'agent' : 'reviewer',
      name: JSON.stringify([text, decision, mark, write, list, added]),
      work,
    };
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

/** The current phase's file and decisions are left out, since each claim sets them again. */
function keyOf(workflow, { tier, inputs, skip, status, phase, phases, decisions, drafts }, files) {
  const atWork = status === 'working' ? phase : undefined;
  const flags = workflow.phases.map(({ id, when, skippable, for_each, advance }) => {
    const { approval, skipped, needsPerson, wasReopened, attempts, changeRequests, baseline, ...more } = phases.get(id);
    // A reopen matters only to a phase that could be passed over, or approved with no person.
    const isInTier = Object.values(workflow.tiers[tier]).flat().includes(id);
    const reopens = [
      (isInTier || advance !== 'review') && needsPerson,
      (isInTier || when || skippable || for_each) && wasReopened,
    ];
    const children = id === atWork && more.children?.map(({ name, locks }) => name + (locks ? '+' : ''));
    const items = ['a', 'b'].map((item) => more.finishedItems?.includes(item));
    const marks = [...reopens, ...items, more.finishedItems?.length].map(Boolean);
    return [id, approval?.auto, skipped, attempts || '', changeRequests || '', baseline, children, marks].join();
  });
  const decided = [...decisions.values()].map((one) => [one.phase, one.phase === atWork || one.subject].join());
  const isSeen = (path) =>
    /^src|^runs\/r\/(p\d\.md|p\d\/.*|list\.json)$/.test(path) &&
    ![`${atWork}.md`, atWork === 'p0' && 'list.json', ...drafts.map((one) => one.path)].includes(
      path.slice('runs/r/'.length),
    );
  // A file that is appended to has no end of texts, so each line counts once.
  const seen = [...files].flatMap(([path, text]) =>
    isSeen(path) ? `${path} ${[...new Set(text.split('\n'))].sort()}` : [],
  );
  return JSON.stringify([tier, inputs, skip, status, phase, flags.sort(), decided.sort(), seen.sort()]);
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
    // An empty folder would count as a run that has lost its ledger.
    for (const path of this.now.keys())
      if (path.endsWith('/ledger.jsonl') && !files.has(path))
        rmSync(join(this.root, dirname(path)), { recursive: true, force: true });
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
