import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { escapeRegExp } from '../../base/fs/paths.js';
import { MASK, mapTexts } from '../../base/text/secrets.js';
import { readText } from '../../input/encoding.js';
import { InvalidInput } from '../../input/problems.js';

const REFERENCE = /\$\{([A-Za-z_]\w*)\}/g;
const MIN_MASKED_LENGTH = 3;

/** What `${VAR}` stands for: the environment's value, or else that in the first `.env` of some folders. */
export class EnvVariables {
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

  /** Hides each value that was filled in. */
  readonly mask = <T>(value: T): T => {
    if (this.used.size === 0) return value;
    const known = [...this.used].sort((a, b) => b.length - a.length).map(escapeRegExp);
    const pattern = new RegExp(`(?<![A-Za-z0-9])(?:${known.join('|')})(?![A-Za-z0-9])`, 'g');
    return mapTexts(value, (text) => text.replace(pattern, MASK));
  };
}

/** A driver's error quotes the parts of an address, and not the whole. */
function secretsIn(value: string): string[] {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  const parts = url ? [url.username, url.password, url.hostname].flatMap((part) => [part, unescape(part)]) : [];
  return [value, value.trim(), encodeURI(value), ...parts].filter(({ length }) => length >= MIN_MASKED_LENGTH);
}

function readEnv(file: string): object {
  const values = parseEnv(readText(file).replace(/^[ \t]+(#.*)?$/gm, ''));
  // Node takes a line with no "=" for the beginning of the next name.
  const lost = Object.keys(values).find((name) => name.includes('\n'));
  if (lost === undefined) return values;
  const message = `the line before ${lost.split('\n').at(-1)} has no "=".`;
  throw new InvalidInput([{ file, message, remedy: 'Write it as NAME=value, or begin it with "#".' }]);
}
