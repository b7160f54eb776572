import { plural } from './text/plural.js';

/** What an agent has spent. */
export interface Usage {
  /** The number of replies from the model. */
  turns: number;
  /** Tokens, cached ones included. */
  input: number;
  output: number;
  /** In US dollars, if the program reports it. */
  cost?: number;
  /** The tokens that `cost` leaves out, because no price was reported for them. */
  unpriced?: number;
}

/** The usage before the first turn. */
export const NO_USAGE: Usage = { turns: 0, input: 0, output: 0 };

/** Pi reports a cost of 0 for a model whose price it does not know. */
const unpricedIn = ({ input, output, cost, unpriced = 0 }: Usage): number => (cost ? unpriced : input + output);

/** The sum of two usages. It has a cost if either of them does. */
export function addUsage(a: Usage, b: Usage): Usage {
  const cost = a.cost === undefined && b.cost === undefined ? undefined : (a.cost ?? 0) + (b.cost ?? 0);
  const unpriced = (cost && unpricedIn(a) + unpricedIn(b)) || undefined;
  return { turns: a.turns + b.turns, input: a.input + b.input, output: a.output + b.output, cost, unpriced };
}

/** A number of tokens, such as "12.3K". */
export const formatTokens = (count: number): string =>
  new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 }).format(count);

/** The cost, with the tokens that it leaves out. It is empty if no price is known. */
export function formatCost({ cost, unpriced }: Usage): string {
  if (!cost) return '';
  return `$${cost.toFixed(cost < 0.1 ? 4 : 2)}${unpriced ? ` and ${formatTokens(unpriced)} unpriced tokens` : ''}`;
}

/** An agent's turns, tokens and cost, as the terminal and the page both show them. */
export function formatUsage(usage: Usage): string {
  const tokens = usage.input + usage.output;
  const isUnknown = tokens === 0 && usage.turns > 0;
  const parts = [plural(usage.turns, 'turn'), isUnknown ? '' : `${formatTokens(tokens)} tokens`, formatCost(usage)];
  return parts.filter(Boolean).join(', ');
}
