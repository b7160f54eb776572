import { plural } from './plural.js';

/** An agent's turns, tokens and cost, as the terminal and the page both show them. */
export function formatUsage(usage: { turns: number; input: number; output: number; cost?: number }): string {
  const { turns, input, output, cost } = usage;
  const tokens = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 }).format(input + output);
  const dollars = cost === undefined ? '' : `, $${cost.toFixed(cost < 0.1 ? 4 : 2)}`;
  return `${plural(turns, 'turn')}, ${tokens} tokens${dollars}`;
}
