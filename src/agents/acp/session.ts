import * as acp from '@agentclientprotocol/sdk';
import { messageOf } from '../../base/errors.js';
import { packageManifest } from '../../base/fs/package-root.js';
import { field } from '../../base/json.js';
import type { AgentLaunch, RunningAgent } from '../adapter.js';
import type { AgentProcess } from '../transport/message-stream.js';
import { AgentFailure, MCP_SERVER_NAME, modelFailure } from '../types.js';
import { AcpEventParser } from './events.js';
import { whyRefused } from './permissions.js';

const AUTH_REQUIRED = -32_000;

/** What differs between the programs that speak the protocol. */
export interface AcpSessionOptions {
  title: string;
  /** How Runthrough's tools are offered, given whether the program can reach them over HTTP. */
  servers(hasHttp: boolean): acp.McpServer[];
  /** The protocol has no system prompt, so this goes before the first prompt. */
  preamble?: string;
  /** Reads the messages that a known program sends beside the protocol's, and reports its usage. A failure ends the turn. */
  extension?: { onMessage(message: unknown): AgentFailure | undefined };
}

/** Opens a session with a program that has been started. */
export async function openSession(
  launch: AgentLaunch,
  child: AgentProcess,
  options: AcpSessionOptions,
): Promise<RunningAgent> {
  const { host, cwd } = launch;
  const { title, extension } = options;
  const events = new AcpEventParser((event) => {
    if (event.type !== 'usage' || !extension) launch.emit(event);
  });
  /** Refusals that the agent has not been told the reason for, since the protocol carries none. */
  let refusals: string[] = [];
  const { agent } = acp
    .client({ name: MCP_SERVER_NAME })
    .onNotification(acp.methods.client.session.update, ({ params }) => events.onUpdate(params.update))
    .onRequest(acp.methods.client.session.requestPermission, async ({ params: { toolCall, options: choices } }) => {
      const why = host ? await whyRefused(host, events.merged(toolCall)) : 'Nobody is there to answer.';
      if (why) launch.emit({ type: 'denied', id: toolCall.toolCallId });
      refusals = why && host ? [...refusals, why] : [];
      const choice = choices.find(({ kind }) => kind === (why ? 'reject_once' : 'allow_once'));
      return { outcome: choice ? { outcome: 'selected', optionId: choice.optionId } : { outcome: 'cancelled' } };
    })
    .connect({
      readable: new ReadableStream({
        start: (queue) => child.listen((message) => queue.enqueue(message as acp.AnyMessage)),
      }),
      writable: new WritableStream({ write: (message) => child.send(message) }),
    });
  const ended = child.until<never>(() => undefined);
  ended.catch(() => {});
  const answer = <T>(request: Promise<T>): Promise<T> =>
    Promise.race([request, ended]).catch((error) => {
      if (error instanceof AgentFailure) throw error;
      const detail = field(error, 'data', 'details') ?? field(error, 'data', 'message');
      const message = [messageOf(error), detail ?? []].flat().join(': ');
      throw field(error, 'code') === AUTH_REQUIRED ? new AgentFailure('setup', message) : modelFailure(message);
    });

  const { protocolVersion, agentCapabilities } = await answer(
    agent.request(acp.methods.agent.initialize, {
      protocolVersion: acp.PROTOCOL_VERSION,
      clientInfo: { name: MCP_SERVER_NAME, version: packageManifest().version },
    }),
  );
  if (protocolVersion !== acp.PROTOCOL_VERSION)
    throw new AgentFailure(
      'program',
      `${title} speaks version ${protocolVersion} of ACP, and Runthrough ${acp.PROTOCOL_VERSION}.`,
    );
  const mcpServers = options.servers(agentCapabilities?.mcpCapabilities?.http === true);
  const { sessionId, configOptions } = await answer(agent.request(acp.methods.agent.session.new, { cwd, mcpServers }));
  const choice = configOptions?.find(({ category }) => category === 'model');
  const { model = String(choice?.currentValue ?? 'its default model') } = launch;
  if (launch.model !== undefined && model !== choice?.currentValue) {
    if (!choice)
      throw new AgentFailure(
        'program',
        `${title} offers no choice of model. Remove "model", and name it in the command.`,
      );
    await answer(
      agent.request(acp.methods.agent.session.setConfigOption, { sessionId, configId: choice.id, value: model }),
    );
  }
  if (host) launch.emit({ type: 'login', login: `your login in ${title}`, model });

  let { preamble } = options;
  let turn = Promise.resolve();
  let failure: AgentFailure | undefined;
  child.listen((message) => {
    const found = extension?.onMessage(message);
    if (!found) return;
    failure = found;
    agent.notify(acp.methods.agent.session.cancel, { sessionId }).catch(() => {});
  });
  const send = async (text: string): Promise<void> => {
    const prompt: acp.ContentBlock[] = [{ type: 'text', text: `${preamble ?? ''}${text}` }];
    [preamble, refusals, failure] = [undefined, [], undefined];
    const response = await answer(agent.request(acp.methods.agent.session.prompt, { sessionId, prompt }));
    if (failure) throw failure;
    events.onTurnEnd(response);
    if (response.stopReason === 'refusal') throw new AgentFailure('model', 'The model refused to go on.');
    if (refusals.length > 0) await send(`The guard refused that.\n${refusals.join('\n')}\nGo on with what is allowed.`);
  };
  return {
    // A program that was paused in mid-turn first finishes that turn.
    prompt(text) {
      turn = turn.catch(() => {}).then(() => send(text));
      return turn;
    },
  };
}
