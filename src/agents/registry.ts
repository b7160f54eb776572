import { realpathSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { RunthroughError } from '../base/errors.js';
import { removeFolder, temporaryFolder } from '../base/fs/files.js';
import { suggest } from '../base/text/suggest.js';
import { AGENT_NAMES } from '../workflow/settings/agent-settings.js';
import { opencode } from './acp/opencode.js';
import { type AgentAdapter, type AgentLaunch, type RunningAgent, withRemedy } from './adapter.js';
import { claudeCode } from './claude-code/adapter.js';
import { codex } from './codex/adapter.js';
import { locate } from './locate.js';
import { pi } from './pi/adapter.js';
import { openGateway } from './transport/gateway.js';
import { JsonLinesProcess } from './transport/json-lines-process.js';
import type { AgentProcess } from './transport/message-stream.js';
import { installationRules, SandboxedProcess } from './transport/sandboxed-process.js';
import { type Agent, AgentFailure, type AgentSession, type SessionSpec } from './types.js';

const START_SECONDS = 120;
/** Every agent program that can be chosen by name. */
export const ADAPTERS = [claudeCode, pi, codex, opencode()];

interface AgentOptions {
  /** Default: found on the PATH of `env`. */
  path?: string;
  model?: string;
  /** The program's whole environment. */
  env: NodeJS.ProcessEnv;
}

/** The adapter of that name. Throws a usage error if there is none. */
export function adapterNamed(name: string): AgentAdapter {
  const adapter = ADAPTERS.find((one) => one.name === name);
  if (adapter) return adapter;
  throw new RunthroughError('usage', `There is no agent program "${name}". ${suggest(String(name), AGENT_NAMES)}`);
}

/** The other programs' npm packages, for detecting a path to the wrong program. */
export function otherPackages(adapter: AgentAdapter): string[] {
  return ADAPTERS.filter(({ name }) => name !== adapter.name).flatMap((one) => one.package?.name ?? []);
}

/** Makes an agent of a program. Throws AgentFailure unless it is installed and new enough. */
export async function createAgent(adapter: AgentAdapter, { path, model, env }: AgentOptions): Promise<Agent> {
  const file = await locate(adapter, { path, env, others: otherPackages(adapter) });
  const { name, reports } = adapter;
  const personalInstructions = adapter.personalInstructions?.(env);
  const subagentTool = adapter.hasSubagentTool ? 'own' : undefined;
  return {
    name,
    model,
    reports,
    personalInstructions,
    subagentTool,
    open: (spec) => open(adapter, file, { model, env }, spec),
  };
}

/** The program starts with the first prompt, so that `close` can also end one that hangs as it starts. */
async function open(
  adapter: AgentAdapter,
  file: string,
  { model, env }: AgentOptions,
  spec: SessionSpec,
): Promise<AgentSession> {
  const gateway = spec.host && (await openGateway());
  const scratch = temporaryFolder('agent');
  const tempDirs = [scratch, ...(spec.tempDirs ?? [])];
  const noProxy = [env.NO_PROXY ?? env.no_proxy, '127.0.0.1'].filter(Boolean).join(',');
  let child: AgentProcess | undefined;
  let connection: RunningAgent | undefined;
  let isBusy = false;
  let closing: Promise<void> | undefined;

  const stoppedEarly = (): AgentFailure =>
    new AgentFailure('program', `${adapter.title} was stopped before it started.`);
  const start: AgentLaunch['start'] = (args, more, cwd = spec.cwd) => {
    if (closing) throw stoppedEarly();
    const fullEnv = { ...env, ...spec.marks, ...more, NO_PROXY: noProxy, no_proxy: noProxy };
    child = new JsonLinesProcess(adapter.title, [file, ...args], { cwd, env: fullEnv, tempDirs });
    if (spec.onRawMessage) child.listen(spec.onRawMessage);
    return child;
  };
  const startAgent = spec.host?.startAgent;
  const startInSandbox: AgentLaunch['startInSandbox'] =
    startAgent &&
    (async (request) => {
      const argv = [realpathSync.native(file), ...request.argv];
      const files = [...installationRules(argv, [spec.cwd]), ...(request.files ?? [])];
      child = new SandboxedProcess(adapter.title, await startAgent({ ...request, argv, files, tempDirs }));
      if (!closing) return child;
      await child.close();
      throw stoppedEarly();
    });
  const close = async (): Promise<void> => {
    if (isBusy) await connection?.interrupt?.();
    await Promise.all([child?.close(), gateway?.close()]);
    connection?.cleanUp?.();
    removeFolder(scratch);
  };
  return {
    async prompt(text) {
      isBusy = true;
      try {
        const launch = { ...spec, model, env, scratch, gateway, start, startInSandbox };
        connection ??= await Promise.race([adapter.connect(launch), startTimeout(adapter)]);
        await connection.prompt(text);
      } catch (error) {
        throw error instanceof AgentFailure ? withRemedy(adapter, error) : error;
      } finally {
        isBusy = false;
      }
    },
    close: () => (closing ??= close()),
  };
}

async function startTimeout({ title }: AgentAdapter): Promise<never> {
  await sleep(START_SECONDS * 1000, undefined, { ref: false });
  const remedy = 'Check that the file is that program.';
  throw new AgentFailure('program', `${title} did not answer within ${START_SECONDS} s of its start. ${remedy}`);
}
