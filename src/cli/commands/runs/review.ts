import { once } from 'node:events';
import type { Invocation } from '../../invocation.js';
import { projectRuntime } from '../../shared/open-run.js';
import { openPage } from '../../shared/review-page.js';
import { abortOnSignal } from '../../shared/supervision.js';

/** Serves the review page until a signal arrives. */
export async function review({ options, out }: Invocation<'review'>): Promise<void> {
  const stopped = once(abortOnSignal(), 'abort');
  const { close, ...address } = await openPage(projectRuntime(), options, out);
  out.data(address);
  await stopped;
  await close();
}
