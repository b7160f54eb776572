import { setMaxListeners } from 'node:events';
import { SIGNALS } from '../../../base/process/run.js';
import { serveTester } from '../../../tester/server/serve.js';
import type { Invocation } from '../../invocation.js';

/** Serves the tester over HTTP until a signal arrives. */
export async function serve({ args: [folder = '.'], options, out }: Invocation<'tester serve'>): Promise<void> {
  // Each running child process adds signal listeners, so there may be many.
  setMaxListeners(0, process);
  const stopped = new Promise((resolve) => {
    for (const name of SIGNALS) process.on(name, resolve);
  });
  const { port, host, agentPath, model } = options;
  const print = (line: string): void => (out.json ? out.warn([line]) : out.print([line]));
  const server = await serveTester({ folder, port, host, agentPath, model, print });
  out.data({ port: server.port });
  await stopped;
  await server.close();
}
