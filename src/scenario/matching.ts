import { contains, normalizeText } from '../input/encoding.js';
import { isMapping } from '../input/zod-issues.js';

/**
 * Whether a value matches what a scenario expects. A mapping is compared only on the fields that it names, a list on
 * all of its items, and `{contains: text}` searches a string or the items of a list.
 */
export function matches(wanted: unknown, found: unknown): boolean {
  if (wanted === null || found === null || found === undefined) return wanted === (found ?? null);
  if (Array.isArray(wanted)) {
    return Array.isArray(found) && found.length === wanted.length && wanted.every((one, at) => matches(one, found[at]));
  }
  if (!isMapping(wanted)) {
    const written = typeof found === 'boolean' ? String(wanted).toLowerCase() : String(wanted);
    return typeof found !== 'object' && normalizeText(written) === normalizeText(String(found));
  }
  if (isMapping(found)) return Object.entries(wanted).every(([key, value]) => matches(value, found[key]));
  const texts = [found].flat().map((item) => (isMapping(item) ? formatValue(item) : item));
  return 'contains' in wanted && contains(texts.join('\n'), String(wanted.contains));
}

/** A value on one line, as it would be written in a scenario. */
export function formatValue(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(formatValue).join(', ')}]`;
  if (isMapping(value)) {
    const fields = Object.entries(value).filter(([, field]) => field !== undefined);
    return `{${fields.map(([key, field]) => `${key}: ${formatValue(field)}`).join(', ')}}`;
  }
  return typeof value === 'string' && !/^[\p{L}\p{N}_./:-]+$/u.test(value) ? JSON.stringify(value) : String(value);
}
