// Edits of a fixture's text, each of which makes one condition true or false.
import { parseDocument, stringify } from 'yaml';
import { normalizeText } from '../../input/encoding.js';
import { checkboxesOf, replaceMarks } from '../../input/markdown/checkboxes.js';
import { frontMatterOf, withoutFrontMatter } from '../../input/markdown/front-matter.js';
import { isMarkdown } from '../../input/markdown/parse.js';
import { withoutSection } from '../../input/markdown/sections.js';
import { valueAt } from '../../input/value-at.js';
import { isMapping } from '../../input/zod-issues.js';
import type { FileConstraint } from '../explorer/symbolic-file.js';

/** Text that matches no schema, because it does not parse. */
export const UNPARSABLE = '{\n';
/** Stands where any text will do. */
export const PLACEHOLDER = 'Placeholder text.';

/** A text that is changed to meet one constraint, if that can be done. */
export function editToMeet(path: string, text: string, { condition, holds }: FileConstraint): string {
  const plus = (more: string): string => `${text.trimEnd()}\n\n${more}\n`.trimStart();
  const [first] = checkboxesOf(text);
  switch (condition.kind) {
    case 'file_has_sections': {
      const [heading = ''] = condition.headings;
      const rest = withoutSection(text, heading);
      if (holds) return `${rest.trimEnd()}\n\n## ${heading.replace(/^#+\s+/, '')}\n\n${PLACEHOLDER}\n`;
      return rest.trim() ? rest : `${PLACEHOLDER}\n`;
    }
    case 'file_contains':
      return holds ? plus(condition.text) : text.replaceAll(normalizeText(condition.text), '…');
    case 'file_has_checkboxes': {
      const lines = new Set(checkboxesOf(text).map(({ line }) => line - 1));
      const unboxed = text
        .split('\n')
        .map((line, index) => (lines.has(index) ? line.replace(/\[.{0,3}?\] ?/, '') : line));
      return holds ? plus(`- [ ] ${PLACEHOLDER}`) : unboxed.join('\n');
    }
    case 'checkboxes_done':
      return replaceMarks(text, ({ line, mark }) => (holds ? 'x' : line === first?.line ? ' ' : mark));
    case 'field_equals': {
      const { field, value } = condition;
      if (value === undefined) return withField(path, text, field, holds ? PLACEHOLDER : undefined);
      return withField(path, text, field, valueFor(value, holds));
    }
    case 'file_lists': {
      const items = [itemWith(condition.uses)];
      const [ifTrue, ifFalse] = condition.empty ? [[], items] : [items, PLACEHOLDER];
      return withField(path, text, condition.field, holds ? ifTrue : ifFalse);
    }
    default:
      return holds ? text : UNPARSABLE;
  }
}

/** A value that is written as this text, or another of its type, since a schema may ask for that type. */
function valueFor(text: string, isEqual: boolean): unknown {
  if (text === 'true' || text === 'false') return (text === 'true') === isEqual;
  if (String(Number(text)) === text && Number.isFinite(Number(text))) return Number(text) + (isEqual ? 0 : 1);
  return isEqual ? text : `Not ${text}`;
}

/** Lines to add to a text's end so that it meets a constraint. */
export function linesToMeet({ condition, holds }: FileConstraint, isDone: boolean): string {
  if (condition.kind === 'file_has_sections')
    return `## ${condition.headings[0]?.replace(/^#+\s+/, '')}\n\n${PLACEHOLDER}`;
  if (condition.kind === 'file_contains') return condition.text;
  return `- [${holds && isDone ? 'x' : ' '}] ${PLACEHOLDER}`;
}

/** A list of items, made longer until it has `count` to do. One with none stays so. */
export function withItems(path: string, text: string, field: string | undefined, count: number): string {
  const more = <T>(items: T[]): T[] => Array(items.length > 0 ? Math.max(0, count - items.length) : 0).fill(items[0]);
  if (isMarkdown(path)) {
    const added = more(checkboxesOf(text).filter(({ done }) => !done)).map(() => `- [ ] ${PLACEHOLDER}\n`);
    return added.length > 0 ? `${text.trimEnd()}\n\n${added.join('')}` : text;
  }
  const list = valueAt(dataIn(text), field?.split('.') ?? []);
  return Array.isArray(list) && more(list).length > 0 ? withField(path, text, field, [...list, ...more(list)]) : text;
}

const itemWith = (fields: string[] = []): unknown =>
  fields.reduce<unknown>((item, field) => withValue(item, field.split('.'), PLACEHOLDER), PLACEHOLDER);

function dataIn(text: string): unknown {
  const document = parseDocument(text);
  return document.errors.length > 0 ? undefined : document.toJS();
}

/** Sets a field of a JSON or YAML text, or of front matter. With no field, the value is the whole text's. */
function withField(path: string, text: string, field: string | undefined, value: unknown): string {
  const data = withValue(dataIn(isMarkdown(path) ? frontMatterOf(text) : text), field?.split('.') ?? [], value);
  if (isMarkdown(path)) return `---\n${stringify(data)}---\n${withoutFrontMatter(text)}`;
  return /\.json$/i.test(path) ? `${JSON.stringify(data, null, 2)}\n` : stringify(data);
}

function withValue(data: unknown, [key, ...rest]: string[], value: unknown): unknown {
  if (key === undefined) return value;
  const mapping = isMapping(data) ? data : {};
  return { ...mapping, [key]: withValue(mapping[key], rest, value) };
}
