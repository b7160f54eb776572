import { packageManifest } from '../../base/fs/package-root.js';
import { field, textAt } from '../../base/json.js';
import type { AgentProcess } from '../transport/message-stream.js';
import { AgentFailure, MCP_SERVER_NAME } from '../types.js';

/** The client's side of Codex's app server protocol. */
export class AppServer {
  /** Decides on a patch that Codex wants to apply. Nobody is there to approve anything else. */
  approvePatch = async (_params: unknown): Promise<boolean> => false;
  private sent = 0;

  constructor(readonly child: AgentProcess) {
    child.listen((message) => {
      const [id, method] = [field(message, 'id'), textAt(message, 'method')];
      if (id === undefined || method === '') return;
      const answer = (isApproved: boolean): void =>
        child.send({ id, result: { decision: isApproved ? 'accept' : 'decline' } });
      if (method === 'item/fileChange/requestApproval')
        this.approvePatch(field(message, 'params')).then(answer, () => answer(false));
      else if (method.endsWith('/requestApproval')) answer(false);
      else child.send({ id, error: { code: -32601, message: 'Nobody is there to answer.' } });
    });
  }

  async initialize(): Promise<void> {
    await this.request('initialize', {
      clientInfo: { name: MCP_SERVER_NAME, version: packageManifest().version },
      capabilities: { experimentalApi: true },
    });
    this.child.send({ method: 'initialized' });
  }

  request(method: string, params: object): Promise<unknown> {
    const id = ++this.sent;
    this.child.send({ id, method, params });
    return this.child.until((message) => {
      if (field(message, 'id') !== id || field(message, 'method')) return undefined;
      if (field(message, 'error')) throw new AgentFailure('program', `Codex: ${textAt(message, 'error', 'message')}`);
      return field(message, 'result') ?? null;
    });
  }
}
