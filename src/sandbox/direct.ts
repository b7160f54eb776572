import { runProcess } from '../base/process/run.js';
import type { ExecRequest, ExecResult, Executor, Policy } from './types.js';

/** For `sandbox: off`. Of a policy, it applies only the environment. */
export class DirectExecutor implements Executor {
  async check(): Promise<void> {}

  async run(request: ExecRequest, { env }: Pick<Policy, 'env'>): Promise<ExecResult> {
    return { ...(await runProcess({ ...request, env: { ...env, ...request.env } })), denials: [] };
  }
}
