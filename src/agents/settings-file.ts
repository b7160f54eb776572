import { statSync } from 'node:fs';
import { parse } from 'smol-toml';
import { readIfPresent } from '../base/fs/files.js';
import { tryParseJson } from '../base/json.js';
import { decode } from '../input/encoding.js';

const MAX_SCRIPT_BYTES = 100_000;

/** The text of a program's settings file, in whichever encoding an editor saved it. */
export function settingsText(file: string): string | undefined {
  const bytes = readIfPresent(file);
  return bytes && decode(bytes);
}

/** A JSON settings file. One that is missing or invalid counts as empty, as it does for the programs. */
export function settingsIn(file: string): object {
  return Object(tryParseJson(settingsText(file) ?? ''));
}

/** The value of a TOML text. One that is invalid counts as empty. */
export function tomlOf(text = ''): object {
  try {
    return parse(text);
  } catch {
    return {};
  }
}

/** Every word that could name a variable, in a text and in those of the files that are small enough to be scripts. */
export function variablesNamedIn(files: string[], text = ''): string[] {
  const scripts = files.filter((file) => (statSync(file, { throwIfNoEntry: false })?.size ?? 0) <= MAX_SCRIPT_BYTES);
  return [text, ...scripts.map((file) => settingsText(file) ?? '')].join('\n').match(/\b[A-Z][A-Z\d_]+\b/g) ?? [];
}
