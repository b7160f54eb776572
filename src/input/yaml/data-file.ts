import { messageOf } from '../../base/errors.js';
import { isDeeperThan } from '../../base/json.js';
import { LIMITS } from '../limits.js';
import { InvalidInput } from '../problems.js';
import { parseYaml } from './parse.js';

/** The value in a `.json` file, or in any other as YAML. Throws InvalidInput. For `literal`, see `parseYaml`. */
export function parseData(file: string, text: string, literal = false): unknown {
  if (!/\.json$/i.test(file)) return parseYaml(file, text, literal).value;
  const value = parseJson(file, text);
  return literal ? parseYaml(file, text, true).value : value;
}

/** Parses JSON within the limit on nesting. `file` names its source in an error. */
export function parseJson(file: string, text: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    const message = messageOf(error);
    const position = /position (\d+)/.exec(message)?.[1];
    const line = position === undefined ? undefined : text.slice(0, Number(position)).split('\n').length;
    const remedy = 'JSON allows no comments, single quotes or trailing commas.';
    throw new InvalidInput([{ file, line, message: `this is not valid JSON: ${message}.`, remedy }]);
  }
  if (isDeeperThan(LIMITS.nesting, value)) {
    const message = `values are nested more than ${LIMITS.nesting} deep.`;
    throw new InvalidInput([{ file, message, remedy: 'Flatten them.' }]);
  }
  return value;
}
