import { readIfPresent } from '../base/fs/files.js';
import { tryParseJson } from '../base/json.js';
import { decode } from '../input/encoding.js';

/** The text of a program's settings file, in whichever encoding an editor saved it. */
export function settingsText(file: string): string | undefined {
  const bytes = readIfPresent(file);
  return bytes && decode(bytes);
}

/** A JSON settings file. One that is missing or invalid counts as empty, as it does for the programs. */
export function settingsIn(file: string): object {
  return Object(tryParseJson(settingsText(file) ?? ''));
}
