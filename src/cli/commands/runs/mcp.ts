import { serveTools } from '../../../agents/tools/serve-stdio.js';
import { EXIT, type Invocation } from '../../invocation.js';
import { openRun } from '../../shared/open-run.js';

export default async function mcp({ args }: Invocation): Promise<number> {
  const { runtime, id } = await openRun(args[0]);
  await serveTools(runtime, id, process.stdin, process.stdout);
  return EXIT.done;
}
