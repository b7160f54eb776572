import { setTimeout as sleep } from 'node:timers/promises';
import { RunthroughError } from '../base/errors.js';
import { removeFolder, temporaryFolder } from '../base/fs/files.js';
import { suggest } from '../base/text/suggest.js';
import { AGENT_NAMES } from '../workflow/load/agent-settings.js';
import type { AgentAdapter, AgentConnection, AgentLaunch } from './adapter.js';
import { claudeCode } from './claude-code/adapter.js';
import { codex } from './codex/adapter.js';
import { locate } from './locate.js';
import { pi } from './pi/adapter.js';
import { openGateway } from './transport/gateway.js';
import { JsonLinesProcess } from './transport/json-lines-process.js';
import { type Agent, AgentFailure, type AgentSession, type SessionSpec } from './types.js';

const START_SECONDS = 120;
export const ADAPTERS = [claudeCode, pi, codex];

interface AgentOptions {
  /** Default: found on the PATH of `env`. */
  path?: string;
  model?: string;
  /** All that the program gets. */
  env: NodeJS.ProcessEnv;
}

export function adapterNamed(name: string): AgentAdapter {
  const program = ADAPTERS.find((one) => one.name === name);
  if (program) return program;
  throw new RunthroughError('usage', `There is no agent program "${name}". ${suggest(String(name), AGENT_NAMES)}`);
}

export function otherPackages(program: AgentAdapter): string[] {
  return ADAPTERS.filter((one) => one !== program).map((one) => one.package);
}

/** A program, once it is found to be installed and new enough. Throws AgentFailure. */
export async function createAgent(program: AgentAdapter, { path, model, env }: AgentOptions): Promise<Agent> {
  const file = await locate(program, path, env, otherPackages(program));
  const { name, reportsCost } = program;
  return { name, model, reportsCost, open: (spec) => open(program, file, { model, env }, spec) };
}

/** The program starts with the first prompt, so that `close` can also end one that hangs as it starts. */
async function open(
  program: AgentAdapter,
  file: string,
  { model, env }: AgentOptions,
  spec: SessionSpec,
): Promise<AgentSession> {
  const gateway = spec.host && (await openGateway());
  const scratch = temporaryFolder('agent');
  const direct = [env.NO_PROXY ?? env.no_proxy, '127.0.0.1'].filter(Boolean).join(',');
  let channel: JsonLinesProcess | undefined;
  let conversation: AgentConnection | undefined;
  let isBusy = false;
  let closing: Promise<void> | undefined;

  const start: AgentLaunch['start'] = (args, more) => {
    if (closing) throw new AgentFailure('program', `${program.title} was stopped before it started.`);
    const whole = { ...env, ...spec.marks, ...more, NO_PROXY: direct, no_proxy: direct };
    const tempDirs = [scratch, ...(spec.tempDirs ?? [])];
    channel = new JsonLinesProcess({
      title: program.title,
      argv: [file, ...args],
      cwd: spec.cwd,
      env: whole,
      tempDirs,
    });
    if (spec.onRawMessage) channel.listen(spec.onRawMessage);
    return channel;
  };
  const close = async (): Promise<void> => {
    if (isBusy) await conversation?.interrupt?.();
    await Promise.all([channel?.close(), gateway?.close()]);
    removeFolder(scratch);
  };
  return {
    async prompt(text) {
      isBusy = true;
      try {
        conversation ??= await inTime(program, program.connect({ ...spec, model, env, scratch, gateway, start }));
        await conversation.prompt(text);
      } catch (error) {
        throw error instanceof AgentFailure ? withRemedy(program, error) : error;
      } finally {
        isBusy = false;
      }
    },
    close: () => (closing ??= close()),
  };
}

async function inTime<T>({ title }: AgentAdapter, starting: Promise<T>): Promise<T> {
  const late = sleep(START_SECONDS * 1000, undefined, { ref: false }).then(() => {
    throw new AgentFailure(
      'program',
      `${title} did not answer within ${START_SECONDS} s of its start. Check that the file is that program.`,
    );
  });
  return Promise.race([starting, late]);
}

export function withRemedy({ title, login }: AgentAdapter, failure: AgentFailure): AgentFailure {
  const { kind, message } = failure;
  if (kind === 'setup')
    return new AgentFailure(kind, `${title} is not logged in, or has no model. ${login}\nIt said: ${message}`);
  return kind === 'model' ? new AgentFailure(kind, `${title} got no reply from its model: ${message}`) : failure;
}
