import type { Json } from '../values.js';
import type { AppliedAdderCall } from './script.js';

/** The number of lines before the first step in the generated source. */
export const HEADER_LINES = 2;

/** Prints a generated case as source code, one step per line. */
export function sourceOf(name: string, replay: string, applied: readonly AppliedAdderCall[]): string {
  const used = new Set(applied.flatMap(({ call }) => [call.subject, ...(call.targets ?? [])]));
  const names = new Map<number | undefined, string>();
  const counts = new Map<string, number>();
  const lines = applied.map(({ call, options, token }) => {
    const targets = call.targets && `[${call.targets.map((id) => names.get(id)).join(', ')}]`;
    const args = [
      names.get(call.subject),
      ...call.args.map(literal),
      targets ?? (call.adder === 'expectRelated' && options ? '[]' : undefined),
      options && literal({ ...options }),
    ];
    const statement = `c.${call.adder}(${args.filter(Boolean).join(', ')});`;
    if (!token || !used.has(call.id)) return statement;
    const stem =
      token.type.replace(/^[^A-Za-z]*|[^A-Za-z]/g, '').replace(/^./, (first) => first.toLowerCase()) || 'entity';
    counts.set(stem, (counts.get(stem) ?? 0) + 1);
    names.set(call.id, `${stem}${counts.get(stem)}`);
    return `const ${names.get(call.id)} = ${statement}`;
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
