import type { Json } from '../values.js';
import type { Played } from './script.js';

/** How many lines come before the first step's. */
export const HEADING = 2;

/** A case as its author would have written it, one step a line. */
export function sourceOf(name: string, replay: string, played: readonly Played[]): string {
  const used = new Set(played.flatMap(({ move }) => [move.subject, ...(move.targets ?? [])]));
  const names = new Map<number | undefined, string>();
  const counts = new Map<string, number>();
  const lines = played.map(({ move, options, token }) => {
    const targets = move.targets && `[${move.targets.map((id) => names.get(id)).join(', ')}]`;
    const args = [
      names.get(move.subject),
      ...move.args.map(literal),
      targets ?? (move.adder === 'expectRelated' && options ? '[]' : undefined),
      options && literal({ ...options }),
    ];
    const call = `c.${move.adder}(${args.filter(Boolean).join(', ')});`;
    if (!token || !used.has(move.id)) return call;
    const stem =
      token.type.replace(/^[^A-Za-z]*|[^A-Za-z]/g, '').replace(/^./, (first) => first.toLowerCase()) || 'entity';
    counts.set(stem, (counts.get(stem) ?? 0) + 1);
    names.set(move.id, `${stem}${counts.get(stem)}`);
    return `const ${names.get(move.id)} = ${call}`;
  });
  return [`// ${replay}`, `const c = testCase(${literal(name)}, model);`, ...lines, ''].join('\n');
}

function literal(value: Json): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(literal).join(', ')}]`;
  const nameOf = (name: string): string =>
    name === '__proto__' ? '["__proto__"]' : /^[A-Za-z_$][\w$]*$/.test(name) ? name : JSON.stringify(name);
  const fields = Object.entries(value).map(([name, inner]) => `${nameOf(name)}: ${literal(inner)}`);
  return fields.length === 0 ? '{}' : `{ ${fields.join(', ')} }`;
}
