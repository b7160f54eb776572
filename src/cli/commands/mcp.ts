import { serveTools } from '../../agents/own-agent.js';
import { EXIT, type Invocation } from '../invocation.js';
import { openRun } from '../open-run.js';

export default async function mcp({ args }: Invocation): Promise<number> {
  const { runtime, id } = await openRun(args[0]);
  await serveTools(runtime, id, process.stdin, process.stdout);
  return EXIT.done;
}
