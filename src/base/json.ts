// Reads JSON that another program wrote. Nothing here throws if its shape is not the expected one.

/** The value at a path, or undefined. */
export function field(value: unknown, ...path: (string | number)[]): unknown {
  let inner = value;
  for (const key of path) inner = typeof inner === 'object' && inner !== null ? Reflect.get(inner, key) : undefined;
  return inner;
}

/** The string at a path, or an empty one. */
export function textAt(value: unknown, ...path: (string | number)[]): string {
  const inner = field(value, ...path);
  return typeof inner === 'string' ? inner : '';
}

/** The number at a path, or 0. */
export function numberAt(value: unknown, ...path: (string | number)[]): number {
  const inner = field(value, ...path);
  return typeof inner === 'number' ? inner : 0;
}

/** The array at a path, or an empty one. */
export function listAt(value: unknown, ...path: (string | number)[]): unknown[] {
  const inner = field(value, ...path);
  return Array.isArray(inner) ? inner : [];
}

/** The strings of the array at a path. */
export function textsAt(value: unknown, ...path: (string | number)[]): string[] {
  return listAt(value, ...path).filter((one) => typeof one === 'string');
}

/** Undefined if the text is not JSON. */
export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Whether objects and arrays are nested more than `levels` deep. */
export function isDeeperThan(levels: number, value: unknown): boolean {
  if (levels < 0) return true;
  return (
    typeof value === 'object' && value !== null && Object.values(value).some((inner) => isDeeperThan(levels - 1, inner))
  );
}

/** The text of a message's content, which is a string or a list of blocks. */
export function textOfContent(content: unknown): string {
  if (typeof content === 'string') return content;
  return listAt(content)
    .map((block) => textAt(block, 'text'))
    .filter(Boolean)
    .join('\n');
}
