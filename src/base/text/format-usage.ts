import { plural } from './plural.js';

/** What an agent has spent, as the terminal and the page both tell it. */
export function formatUsage({
  turns,
  input,
  output,
  cost,
}: {
  turns: number;
  input: number;
  output: number;
  cost?: number;
}): string {
  const tokens = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 }).format(input + output);
  const dollars = cost === undefined ? '' : `, $${cost.toFixed(cost < 0.1 ? 4 : 2)}`;
  return `${plural(turns, 'turn')}, ${tokens} tokens${dollars}`;
}
