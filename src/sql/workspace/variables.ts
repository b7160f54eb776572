import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { escapeRegExp } from '../../base/fs/paths.js';
import { MASK, mapTexts } from '../../base/text/secrets.js';
import { readText } from '../../input/encoding.js';
import { InvalidInput } from '../../input/problems.js';

const REFERENCE = /\$\{([A-Za-z_]\w*)\}/g;
const MIN_MASKED_LENGTH = 3;

/** Expands `${VAR}` from the environment, or else from the first `.env` in some folders that sets it. */
export class EnvExpander {
  private readonly values: Record<string, string | undefined>;
  private readonly used = new Set<string>();

  constructor(env: NodeJS.ProcessEnv, folders: string[]) {
    const files = [...new Set(folders)].map((folder) => join(folder, '.env')).filter(existsSync);
    this.values = Object.assign(Object.create(null), ...files.reverse().map(readEnv), env);
  }

  /** The text with each variable filled in, and the names of those that are not set. */
  fill(text: string): { text: string; unset: string[] } {
    const unset: string[] = [];
    const filled = text.replace(REFERENCE, (_, name: string) => {
      const value = this.values[name];
      if (value === undefined) unset.push(name);
      for (const secret of value ? secretsIn(value) : []) this.used.add(secret);
      return value ?? '';
    });
    return { text: filled, unset };
  }

  /** Masks every value that has been filled in. */
  readonly mask = <T>(value: T): T => {
    if (this.used.size === 0) return value;
    const known = [...this.used].sort((a, b) => b.length - a.length).map(escapeRegExp);
    const pattern = new RegExp(`(?<![A-Za-z0-9])(?:${known.join('|')})(?![A-Za-z0-9])`, 'g');
    return mapTexts(value, (text) => text.replace(pattern, MASK));
  };
}

/** A value and its parts, because a driver's error may quote just the user or host of a URL. */
function secretsIn(value: string): string[] {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  const parts = url ? [url.username, url.password, url.hostname].flatMap((part) => [part, unescape(part)]) : [];
  return [value, value.trim(), encodeURI(value), ...parts].filter(({ length }) => length >= MIN_MASKED_LENGTH);
}

function readEnv(file: string): object {
  const values = parseEnv(readText(file).replace(/^[ \t]+(#.*)?$/gm, ''));
  // Node reads a line with no "=" as the start of the next name.
  const malformed = Object.keys(values).find((name) => name.includes('\n'));
  if (malformed === undefined) return values;
  const message = `the line before ${malformed.split('\n').at(-1)} has no "=".`;
  throw new InvalidInput([{ file, message, remedy: 'Write it as NAME=value, or begin it with "#".' }]);
}
