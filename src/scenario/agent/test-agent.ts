import { resolve } from 'node:path';
import * as z from 'zod';
import type { AgentAdapter } from '../../agents/adapter.js';
import { describeHookRun, type HookRun, HookRunCollector } from '../../agents/claude-code/user-hooks.js';
import { adapterNamed } from '../../agents/registry.js';
import { type AgentEvent, AgentFailure } from '../../agents/types.js';
import { messageOf, RunthroughError } from '../../base/errors.js';
import { isFolder } from '../../base/fs/files.js';
import { mapping } from '../../input/fields.js';
import { assertMatchesSchema, MODEL_STEP, type ModelStep } from '../../scripted-model/script.js';
import { type ModelRequest, ScriptedModel } from '../../scripted-model/scripted-model.js';
import type { AgentName } from '../../workflow/settings/agent-settings.js';
import { isolatedAgent } from './isolated-agent.js';
import { ProjectCopy } from './project-copy.js';

/** A model's step, or a file or shell action that is translated into the program's own tool call. */
export interface AgentStep extends ModelStep {
  read?: string;
  write?: { path: string; text: string };
  shell?: string;
}

/** What `testAgent` runs: a program, a project and a script for its model. */
export interface AgentTest {
  agent: AgentName;
  /** The program's file. Default: found on PATH. */
  agentPath?: string;
  /** The folder to copy. Default: the current one. */
  project?: string;
  /** A folder whose files the temporary home starts with, for settings of the user's own. */
  home?: string;
  prompt?: string;
  /** One step for each request. The last is usually `say`, which ends the turn. */
  script: AgentStep[];
  /** In seconds. Default 60. */
  timeout?: number;
  /** Continues when a Claude Code hook exits with neither 0 nor 2. */
  allowHookErrors?: boolean;
}

/** One tool call of the script, and its result. */
export interface CallOutcome {
  tool: string;
  args: unknown;
  /** The result that the model received. */
  text: string;
  failed: boolean;
  /** A hook, a permission or the sandbox stopped it. */
  denied: boolean;
}

/** What the program did during a `testAgent` call. */
export interface AgentTestResult {
  /** The text files of the copy at the end, by path. */
  files: Record<string, string>;
  /** The paths that were added, changed or deleted. */
  changed: string[];
  /** One for each tool call whose result the model was sent. */
  results: CallOutcome[];
  denials: CallOutcome[];
  /** Each run of one of Claude Code's hooks. Empty for the other programs. */
  hooks: HookRun[];
  requests: ModelRequest[];
  /** The program's error, if a scripted `fault` made it give up. */
  error?: string;
}

const text = z.string().min(1).optional();
const step = mapping({
  ...MODEL_STEP,
  read: text,
  shell: text,
  write: mapping({ path: z.string(), text: z.string() }).optional(),
});
const schema = mapping({
  agent: z.string(),
  agentPath: text,
  project: text,
  home: text,
  prompt: text,
  script: z.array(step).min(1, 'Give at least one step.'),
  timeout: z.number().positive().max(86_400).optional(),
  allowHookErrors: z.boolean().optional(),
});

/**
 * Runs a real program on a copy of a project, with that project's own hooks, permissions, skills and MCP servers, against
 * a script in place of a model. Rejects with ScriptBroken if the program asks for more steps than there are, or fewer.
 */
export async function testAgent(test: AgentTest): Promise<AgentTestResult> {
  assertMatchesSchema(schema, test, 'test');
  const { project = '.', prompt = 'Do what the task needs.', timeout = 60, home } = test;
  const program = adapterNamed(test.agent);
  for (const folder of [project, home ?? project]) {
    if (!isFolder(folder))
      throw new RunthroughError('usage', `There is no folder ${resolve(folder)}. Give one that exists.`);
  }
  const script = test.script.map((one) => toModelStep(program, one));
  const model = await ScriptedModel.start(script);
  const copy = new ProjectCopy();
  const cwd = copy.dir;
  const hooks = new HookRunCollector();
  const cleanups: (() => unknown)[] = [() => copy.remove(), () => model.close()];
  try {
    copy.fill(project);
    const agent = await isolatedAgent(program, { path: test.agentPath, url: model.url, trusted: cwd, home });
    const events: AgentEvent[] = [];
    const session = await agent.open({
      cwd,
      tempDirs: [cwd],
      onRawMessage: hooks.onRawMessage,
      emit: (event) => events.push(event),
    });
    cleanups.push(agent.remove, session.close);

    let error: unknown;
    const timer = setTimeout(() => {
      error = new AgentFailure('model', `${program.title} took more than ${timeout} s.`);
      void session.close();
    }, timeout * 1000);
    model.broken.addEventListener('abort', () => void session.close());
    await session.prompt(prompt).catch((cause) => {
      error ??= cause;
    });
    clearTimeout(timer);
    await session.close();
    if (hooks.crashes.length > 0 && !test.allowHookErrors)
      throw new AgentFailure('program', 'A hook failed, and Claude Code ignored it. Fix it, or set allowHookErrors.');
    model.broken.throwIfAborted();
    if (error && !(error instanceof AgentFailure && script[model.requests.length - 1]?.fault)) throw error;
    await model.finish();

    const { requests } = model;
    const results = outcomesOf(program, script, requests, events);
    const denials = results.filter(({ denied }) => denied);
    const message = error ? messageOf(error) : undefined;
    return { ...copy.outcome(), results, denials, hooks: hooks.runs, requests, error: message };
  } catch (error) {
    throw withHooks(error, hooks);
  } finally {
    for (const cleanup of cleanups.reverse()) await cleanup();
  }
}

/** Adds the last hook runs to an error, since a hook is the likeliest reason for a script to diverge. */
function withHooks(error: unknown, { runs, crashes }: HookRunCollector): unknown {
  const recent = (crashes.length > 0 ? crashes : runs).slice(-3);
  if (!(error instanceof Error) || recent.length === 0) return error;
  error.message = [error.message, ...recent.map(describeHookRun)].join('\n');
  // The stack repeats the message, and now leads to the caller.
  Error.captureStackTrace(error);
  return error;
}

function toModelStep(program: AgentAdapter, { read, write, shell, ...rest }: AgentStep): ModelStep {
  const calls = [
    read === undefined ? undefined : program.nativeCall({ kind: 'read', path: read }, false),
    write && program.nativeCall({ kind: 'write', ...write }, false),
    shell === undefined ? undefined : program.nativeCall({ kind: 'shell', command: shell }, false),
    rest.call,
  ].flatMap((call) => call ?? []);
  return calls.length > 0 ? { ...rest, call: calls } : rest;
}

function outcomesOf(
  program: AgentAdapter,
  script: ModelStep[],
  requests: ModelRequest[],
  events: AgentEvent[],
): CallOutcome[] {
  const answers = requests.flatMap((request) => request.answers);
  return script.flatMap(({ call = [] }, step) =>
    [call].flat().flatMap(({ tool, args }, index) => {
      const id = `call_${step + 1}_${index + 1}`;
      const answer = answers.find((one) => one.id === id);
      if (!answer) return [];
      const own = events.filter((event) => 'id' in event && event.id === id);
      const result = own.find((event) => event.type === 'result');
      const failed = result?.failed ?? true;
      const denied =
        own.some(({ type }) => type === 'denied') || (failed && program.denialPattern?.test(answer.text) === true);
      return [{ tool, args, text: result?.text || answer.text, failed, denied }];
    }),
  );
}
