import { runProcess } from '../base/process/run.js';
import type { ExecRequest, ExecResult, Executor, Policy } from './types.js';

/** Runs commands with no sandbox, for `sandbox: off`. It applies only a policy's environment. */
export class DirectExecutor implements Executor {
  async check(): Promise<void> {}

  async run(request: ExecRequest, { env }: Pick<Policy, 'env'>): Promise<ExecResult> {
    return { ...(await runProcess({ ...request, env: { ...env, ...request.env } })), denials: [] };
  }
}
