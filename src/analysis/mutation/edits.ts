// Edits of a workflow's parsed YAML.

import { valueAt } from '../../input/value-at.js';
import { isMapping, type ValuePath } from '../../input/zod-issues.js';

/** A change to the values of a workflow's file, and where it is. */
interface Edit {
  at: ValuePath;
  alter(source: unknown): void;
}

/** Sets a value. */
export const setting = (at: ValuePath, value: unknown): Edit => ({ at, alter: (source) => put(source, at, value) });
/** Adds an item to a list. */
export const appending = (at: ValuePath, item: string): Edit => ({ at, alter: (source) => append(source, at, item) });
/** Removes an item or a key. */
export const removing = (at: ValuePath): Edit => ({ at, alter: (source) => remove(source, at) });
/** Gives the only key of a mapping another name. */
export const renaming = (at: ValuePath, from: string, to: string): Edit => ({
  at,
  alter: (source) => put(source, at, { [to]: valueAt(source, [...at, from]) }),
});

/** Creates any mapping on the path that was left blank. */
export function put(source: unknown, path: ValuePath, value: unknown): void {
  const [above, key = ''] = [path.slice(0, -1), path.at(-1)];
  const parent = valueAt(source, above);
  if (isMapping(parent) || Array.isArray(parent)) Reflect.set(parent, key, value);
  else put(source, above, { [key]: value });
}

/** Adds an item to a list, which may be missing. */
export function append(source: unknown, path: ValuePath, item: string): void {
  put(source, path, [valueAt(source, path) ?? [], item].flat());
}

/** Removes an item of a list, or a key of a mapping. */
export function remove(source: unknown, path: ValuePath): void {
  const items = valueAt(source, path.slice(0, -1));
  if (Array.isArray(items)) items.splice(Number(path.at(-1)), 1);
  else if (isMapping(items)) delete items[String(path.at(-1))];
}
