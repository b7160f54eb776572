import type { RunListing, Runtime } from '../../runtime/runtime.js';

const ORDER: RunListing['status'][][] = [
  ['awaiting_review', 'awaiting_input', 'halted'],
  ['damaged', 'newer'],
  ['working'],
];

/** The project's runs. Those that wait for a person come first, and each group starts with its most recent. */
export async function inbox(runtime: Runtime): Promise<RunListing[]> {
  const rank = ({ status }: RunListing): number => (ORDER.findIndex((group) => group.includes(status)) + 4) % 4;
  const timeOf = (run: RunListing): string => ('at' in run ? run.at : '');
  const runs = (await runtime.list()).map((run) => ('task' in run ? { ...run, task: run.task.slice(0, 300) } : run));
  return runs.sort((a, b) => rank(a) - rank(b) || (timeOf(a) < timeOf(b) ? 1 : timeOf(a) > timeOf(b) ? -1 : 0));
}
