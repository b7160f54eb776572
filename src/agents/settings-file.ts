import { readIfPresent } from '../base/fs/files.js';
import { tryParseJson } from '../base/json.js';
import { decode } from '../input/encoding.js';

/** One of a program's own files of settings, however an editor saved it. */
export function settingsText(file: string): string | undefined {
  const bytes = readIfPresent(file);
  return bytes && decode(bytes);
}

/** Empty if the file is missing or is not JSON, which is how the programs take it. */
export function settingsIn(file: string): object {
  return Object(tryParseJson(settingsText(file) ?? ''));
}
