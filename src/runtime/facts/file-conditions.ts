import { readFileSync } from 'node:fs';
import { messageOf } from '../../base/errors.js';
import { firstLine } from '../../base/text/printable.js';
import type { ArtifactReader } from '../../checkout/artifacts/reader.js';
import type { ConditionResult } from '../../engine/facts.js';
import { truncateList } from '../../engine/rules/locks.js';
import { contains, decodeExactly, normalizeText } from '../../input/encoding.js';
import { LIMITS, megabytes } from '../../input/limits.js';
import { checkboxesOf } from '../../input/markdown/checkboxes.js';
import { sectionsOf } from '../../input/markdown/sections.js';
import { InvalidInput } from '../../input/problems.js';
import type { FileCondition } from '../../workflow/condition.js';
import { lookUp, type Workflow } from '../../workflow/workflow.js';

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
    return resultOf(contains(whole, condition.text) ? [] : [`${path} does not contain "${condition.text}".`]);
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
    const where = (line?: number): string => (line === undefined ? path : `${path}:${line}`);
    return resultOf(
      truncateList(error.problems.map(({ line, message }) => `${where(line)} does not parse: ${message}`)),
    );
  }
}
