import type { Usage } from '../../agents/session.js';
import { count } from '../output.js';

export function usageInWords({ turns, input, output, cost }: Usage): string {
  const tokens = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 }).format(input + output);
  const dollars = cost === undefined ? '' : `, $${cost.toFixed(cost < 0.1 ? 4 : 2)}`;
  return `${count(turns, 'turn')}, ${tokens} tokens${dollars}`;
}
