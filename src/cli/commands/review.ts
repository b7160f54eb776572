import { once } from 'node:events';
import { Runtime } from '../../runtime/runtime.js';
import { EXIT, type Invocation } from '../invocation.js';
import { openPage } from '../review-page.js';
import { interruption } from '../supervision.js';

export default async function review({ flags, out }: Invocation): Promise<number> {
  const stopped = once(interruption(), 'abort');
  const { close, ...address } = await openPage(new Runtime(), flags, out);
  out.data(address);
  await stopped;
  await close();
  return EXIT.done;
}
