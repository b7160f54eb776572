import { once } from 'node:events';
import { EXIT, type Invocation } from '../invocation.js';
import { projectRuntime } from '../open-run.js';
import { openPage } from '../review-page.js';
import { interruption } from '../supervision.js';

export default async function review({ flags, out }: Invocation): Promise<number> {
  const stopped = once(interruption(), 'abort');
  const { close, ...address } = await openPage(projectRuntime(), flags, out);
  out.data(address);
  await stopped;
  await close();
  return EXIT.done;
}
