import { readFileSync } from 'node:fs';
import { messageOf } from '../../base/errors.js';
import { firstLine } from '../../base/text/printable.js';
import type { ArtifactReader } from '../../checkout/artifacts/reader.js';
import type { ConditionResult } from '../../engine/facts.js';
import { truncateList } from '../../engine/rules/locks.js';
import { contains, decodeExactly, normalizeText } from '../../input/encoding.js';
import { LIMITS, megabytes } from '../../input/limits.js';
import { checkboxesOf } from '../../input/markdown/checkboxes.js';
import { frontMatterOf } from '../../input/markdown/front-matter.js';
import { isMarkdown } from '../../input/markdown/parse.js';
import { sectionsOf } from '../../input/markdown/sections.js';
import { InvalidInput } from '../../input/problems.js';
import { valueAt } from '../../input/value-at.js';
import type { FileCondition } from '../../workflow/condition.js';
import { lookUp, type Workflow } from '../../workflow/workflow.js';
import { checkboxItems, dataItems, type ItemList } from './list-items.js';

const resultOf = (reasons: string[]): ConditionResult => ({ holds: reasons.length === 0, reasons });
const unknown = (reason: string): ConditionResult => ({ holds: 'unknown', reasons: [reason] });
const notText = (path: string): ConditionResult =>
  unknown(`${path} is not text, or is in a legacy code page. Save it as UTF-8.`);

/** Whether the content of one existing artifact meets a condition. */
export function inspect(
  workflow: Workflow,
  artifacts: Pick<ArtifactReader, 'get' | 'locate'>,
  condition: FileCondition,
  path: string,
): ConditionResult | Promise<ConditionResult> {
  const { text, bytes, empty } = artifacts.get(path) ?? {};
  if (condition.kind === 'file_contains') {
    const whole = text ?? decodeExactly(readFileSync(artifacts.locate(path)));
    if (whole === undefined) return notText(path);
    if (contains(whole, condition.text)) return resultOf([]);
    const isStamp = bytes && contains(decodeExactly(bytes) ?? '', condition.text);
    const why = ` outside its front matter's status, which approval sets and file_contains does not read. Write it in the body`;
    return resultOf([`${path} does not contain "${condition.text}"${isStamp ? why : ''}.`]);
  }
  if (!bytes)
    return unknown(`${path} is over the limit of ${megabytes(LIMITS.documentBytes)} for a file that is parsed.`);
  if (text === undefined) return notText(path);
  switch (condition.kind) {
    case 'file_exists':
      return resultOf(empty ? [`${path} is empty.`] : []);
    case 'file_has_sections': {
      const stateOf = sectionsOf(text);
      const problems = { filled: [], missing: ['has no section'], empty: ['has nothing, or only placeholders, under'] };
      return resultOf(
        condition.headings.flatMap((name) => problems[stateOf(name)].map((problem) => `${path} ${problem} "${name}".`)),
      );
    }
    case 'file_has_checkboxes':
    case 'checkboxes_done': {
      const boxes = checkboxesOf(text);
      if (boxes.length === 0) return resultOf([`${path} has no checkbox. Write each as a list item, outside code.`]);
      if (condition.kind === 'file_has_checkboxes') return resultOf([]);
      const open = boxes.filter((box) => !box.done);
      return resultOf(truncateList(open.map((box) => `${path} has an open checkbox: ${firstLine(box.label, 300)}`)));
    }
    case 'field_equals':
      return compareField(path, text, condition);
    case 'file_lists':
      return itemsIn(path, text, condition).then((items) =>
        resultOf('error' in items ? [items.error] : condition.empty && items.length > 0 ? [`${path} has items.`] : []),
      );
    default:
      return validate(path, text, condition.schema, lookUp(workflow.schemas, condition.schema));
  }
}

async function validate(path: string, text: string, name: string, schema: unknown): Promise<ConditionResult> {
  const [{ parseData }, { validatorFor }] = await Promise.all([
    import('../../input/yaml/data-file.js'),
    import('../../input/json-schema.js'),
  ]);
  try {
    const errors = validatorFor(schema)(parseData(path, normalizeText(text)));
    return resultOf(truncateList(errors.map((error) => `${path} does not fit the schema ${name}: ${error}.`)));
  } catch (error) {
    if (!(error instanceof InvalidInput))
      return unknown(`${path} cannot be validated against ${name}: ${messageOf(error)}`);
    return resultOf(parseErrors(path, error));
  }
}

function parseErrors(path: string, { problems }: InvalidInput): string[] {
  const where = (line?: number): string => (line === undefined ? path : `${path}:${line}`);
  return truncateList(problems.map(({ line, message }) => `${where(line)} does not parse: ${message}`));
}

/** The value in a JSON or YAML file, or in a Markdown file's front matter. */
async function dataIn(path: string, text: string, literal = false): Promise<{ data: unknown } | { errors: string[] }> {
  const { parseData } = await import('../../input/yaml/data-file.js');
  try {
    return { data: parseData(path, normalizeText(isMarkdown(path) ? frontMatterOf(text) : text), literal) };
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    return { errors: parseErrors(path, error) };
  }
}

/** A field that is missing cannot be evaluated, so that a typo in it never satisfies a `not`. */
async function compareField(
  path: string,
  text: string,
  { field, value }: Extract<FileCondition, { kind: 'field_equals' }>,
): Promise<ConditionResult> {
  const parsed = await dataIn(path, text);
  const lacks = (reasons: string[]): ConditionResult => ({ holds: value === undefined ? false : 'unknown', reasons });
  if ('errors' in parsed) return lacks(parsed.errors);
  const found = valueAt(parsed.data, field.split('.'));
  if (found === undefined)
    return lacks([`${path} has no field ${field}${isMarkdown(path) ? ' in its front matter' : ''}.`]);
  if (typeof found === 'object' && found !== null)
    return lacks([`The field ${field} of ${path} is not a single value.`]);
  if (value === undefined) return resultOf([]);
  const isEqual =
    typeof found === 'string'
      ? found === normalizeText(value)
      : String(found) === value.toLowerCase() || (value.trim() !== '' && found === Number(value));
  return resultOf(
    isEqual ? [] : [`The field ${field} of ${path} is ${JSON.stringify(String(found).slice(0, 200))}, not "${value}".`],
  );
}

/** The items of the file that a `for_each` names. */
export async function itemsIn(
  path: string,
  text: string,
  { field, uses = [] }: Extract<FileCondition, { kind: 'file_lists' }>,
): Promise<ItemList> {
  if (isMarkdown(path)) return checkboxItems(path, text);
  // An item is text, so a version such as 1.10 must keep its digits.
  const parsed = await dataIn(path, text, true);
  return 'errors' in parsed ? { error: parsed.errors.join('\n') } : dataItems(path, parsed.data, field, uses);
}
