import { once } from 'node:events';
import { EXIT, type Invocation } from '../../invocation.js';
import { projectRuntime } from '../../shared/open-run.js';
import { openPage } from '../../shared/review-page.js';
import { interruption } from '../../shared/supervision.js';

export default async function review({ flags, out }: Invocation): Promise<number> {
  const stopped = once(interruption(), 'abort');
  const { close, ...address } = await openPage(projectRuntime(), flags, out);
  out.data(address);
  await stopped;
  await close();
  return EXIT.done;
}
