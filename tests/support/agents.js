import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { onTestFinished, vi } from 'vitest';
import { PROGRAMS, requireOffline } from '../../scripts/offline.js';
import { adapterNamed } from '../../src/agents/registry.ts';
import { ScriptedModel } from '../../src/index.ts';
import { wireName } from '../../src/runtime/tools/call.ts';
import { unlessEnded } from './processes.js';
import { project, started } from './project.js';
import { pathIn } from './review.js';

requireOffline();

export { PROGRAMS };
/** The programs that have an adapter of their own. opencode takes seconds to start, so it joins only the tests that concern it. */
export const AGENTS = process.env.AGENT_VERSIONS ? ['claude-code', 'pi'] : ['claude-code', 'pi', 'codex'];
export const ALL_AGENTS = process.env.AGENT_VERSIONS ? AGENTS : Object.keys(PROGRAMS);
export const DONE = { say: 'Done.' };

/** Builds a script's steps as the tool calls of one guarded program. */
export function dialect(agent) {
  const program = adapterNamed(agent);
  const tool = (name, args = {}) => ({ call: program.hostToolCall(name, args) });
  const nativeOrHost = (own, name, args) => ({
    call: program.nativeCall(own, true) ?? program.hostToolCall(name, args),
  });
  const edits = {
    'claude-code': (file_path, old_string, new_string) => ({
      call: { tool: 'Edit', args: { file_path, old_string, new_string } },
    }),
    pi: (path, oldText, newText) => ({ call: { tool: 'edit', args: { path, edits: [{ oldText, newText }] } } }),
  };
  return {
    tool,
    complete: tool('complete'),
    edit: edits[agent] ?? ((path, old_text, new_text) => tool('edit', { path, old_text, new_text })),
    read: (path) => nativeOrHost({ kind: 'read', path }, 'read', { path }),
    write: (path, text) => nativeOrHost({ kind: 'write', path, text }, 'write', { path, content: text }),
    shell: (command) => nativeOrHost({ kind: 'shell', command }, 'run', { command }),
  };
}

/** The model's replies for the agent's part of some shared steps. A review's go to its own session. */
export function scriptOf(agent, run, steps) {
  const { read, write, tool, complete } = dialect(agent);
  const repliesTo = (kind, value) => {
    // Claude Code overwrites only a file that it has read.
    if (kind === 'emit') return [read(pathIn(run, value)), write(pathIn(run, value), value.text)];
    if (kind === 'call')
      return [tool(wireName(value.tool), value.args), ...(value.tool.startsWith('reviewer_') ? [DONE] : [])];
    return kind === 'complete' ? [complete, DONE] : [];
  };
  return steps.flatMap(([kind, value = {}]) =>
    repliesTo(kind, value).map((reply) => ({ ...reply, for: value.in && `${value.in}-review.md` })),
  );
}

/** The replies with which one of delivery's reviews finds nothing. */
export function reviewScript(agent, name, more) {
  const { write, complete } = dialect(agent);
  const written = { ...write(`runs/r/reviews/${name}/${name}-review.md`, '- [x] No findings.\n'), ...more };
  return [written, complete, DONE].map((reply) => ({ ...reply, for: `${name}-review.md` }));
}

/** A temporary home in which a program's own settings name a scripted model, as a user's would name a real one. */
export async function userOf(agent, script, options) {
  const model = await ScriptedModel.start(script, options);
  onTestFinished(() => model.close());
  const home = project({ 'tmp/.keep': '' });
  const configured = adapterNamed(agent).configureForTest(home.root, model.url);
  return {
    model,
    home,
    env: { HOME: home.root, TMPDIR: home.path('tmp'), ...configured.env },
    flags: ['--agent', agent, '--agent-path', PROGRAMS[agent], '--model', configured.model],
    /** The result that the model received for a step's first call. */
    told: (step) => model.requests.flatMap(({ answers }) => answers).find(({ id }) => id === `call_${step}_1`)?.text,
  };
}

/** A started run `r`, and `run`, which supervises it with a real program on this script. */
export async function supervised(agent, workflow, script, { patient, ...options } = {}) {
  const place = await started(workflow, { git: true, ...options });
  const user = await userOf(agent, script, { patient });
  const run = (more = [], env = {}) => {
    const running = place.spawn(['run', 'r', ...user.flags, ...more], { env: { ...user.env, ...env } });
    onTestFinished(() => void running.child.kill('SIGKILL'));
    return running;
  };
  const events = async () => (await place.runtime.log('r')).map(({ event }) => event);
  return { ...place, ...user, run, events };
}

/** Flags for a wrapper that runs a line of shell, which can corrupt the program's input, and then the real program. */
export function wrapped(place, agent, line) {
  place.write(
    'wrapper',
    `#!/bin/sh\nreal='${PROGRAMS[agent]}'\n[ "$1" = --version ] && exec "$real" "$@" 2>&1\n${line}\n`,
  );
  chmodSync(place.path('wrapper'), 0o755);
  return ['--agent-path', place.path('wrapper')];
}

export const until = (check) => vi.waitFor(check, { timeout: 60_000, interval: 50 });

/** The pids of all that descends from a process. */
export function descendants(pid) {
  const children = unlessEnded(() => readdirSync(`/proc/${pid}/task`)).flatMap((task) =>
    unlessEnded(() =>
      readFileSync(`/proc/${pid}/task/${task}/children`, 'utf8').split(' ').filter(Boolean).map(Number),
    ),
  );
  return children.flatMap((child) => [child, ...descendants(child)]);
}
