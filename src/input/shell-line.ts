/** One command of a line. `next` is the operator that follows it. */
interface SimpleCommand {
  words: string[];
  /** Whether it has `2>&1`. */
  joinsErrors: boolean;
  next?: string;
}

const QUOTED = /'[^']*'|"(?:[^"\\$`]|\\.)*"|\\./.source;
// Bash also expands a tilde after the = or a : of what looks like an assignment.
const PLAIN = /[^\s'"\\$`|&;<>()*?[{}~]|(?<![=:\n])~/.source;
const TOKEN = new RegExp(
  [
    /[ \t]+|\\\n/.source,
    /(?<operator>&&|\|\||[|;\n])/.source,
    /(?<join>2>&1(?=[\s|;]|&&|$))/.source,
    `(?<word>(?![#~!])(?:${QUOTED}|${PLAIN})+)`,
  ].join('|'),
  'sy',
);

const FEATURES: [characters: string, feature: string][] = [
  ['$`', 'substitution'],
  ['<>', 'redirection'],
  ['&', 'a background job'],
  ['()', 'a subshell'],
  ['*?[{}~!#', 'one of * ? [ { } ~ ! #, which the shell would expand or pass over (put the word in single quotes)'],
  ['"', 'substitution inside double quotes, or a quote that is not closed'],
  ["'", 'a quote that is not closed'],
];

const MAX_CHARACTERS = 100_000;

/**
 * Splits a shell line into commands, or names the feature that it uses beyond plain words, quotes, `&&`, `||`, `|`,
 * `;` and `2>&1`. A full parser would accept more than the guard can check, so anything unknown is rejected.
 */
export function parseShellLine(text: string): SimpleCommand[] | { uses: string } {
  if (text.length > MAX_CHARACTERS) return { uses: `more than ${MAX_CHARACTERS} characters` };
  if (text.includes('\0')) return { uses: 'a NUL character' };
  const line = text.trim();
  let last: SimpleCommand = { words: [], joinsErrors: false };
  const commands = [last];
  for (let at = 0; at < line.length; at = TOKEN.lastIndex) {
    TOKEN.lastIndex = at;
    const token = TOKEN.exec(line)?.groups;
    if (!token) {
      const [, feature = 'an unusual character'] = FEATURES.find(([some]) => some.includes(line.charAt(at))) ?? [];
      return { uses: feature };
    }
    const { word, join, operator } = token;
    if (word !== undefined) last.words.push(unquoted(word));
    if (join !== undefined) last.joinsErrors = true;
    if (operator === undefined || (operator === '\n' && last.words.length === 0)) continue;
    last.next = operator === '\n' ? ';' : operator;
    last = { words: [], joinsErrors: false };
    commands.push(last);
  }
  const before = commands.at(-2);
  if (last.words.length === 0 && before?.next === ';') commands.splice(-2, 2, { ...before, next: undefined });
  return commands.every(({ words }) => words.length > 0) ? commands : { uses: 'an empty command' };
}

function unquoted(word: string): string {
  return word.replace(
    /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)/gs,
    (_, single?: string, double?: string, escaped?: string) =>
      single ?? escaped?.replace('\n', '') ?? double?.replace(/\\([$`"\\])|\\\n/g, '$1') ?? '',
  );
}

/** A line that any POSIX shell reads as exactly these commands. */
export function shellLine(commands: SimpleCommand[]): string {
  const parts = commands.flatMap(({ words, joinsErrors, next }) => [...words.map(quote), joinsErrors && '2>&1', next]);
  return parts.filter(Boolean).join(' ');
}

/** Quotes a word, if it needs that, so that a shell reads it literally. It is safe for untrusted text. */
export function shellWord(word: string): string {
  return /^[\p{L}\p{N}_./:=@+,-]+$/u.test(word) ? word : quote(word);
}

/** The words of a command prefix. Undefined unless the text is one plain command. */
export function parsePrefix(text: string): string[] | undefined {
  const parsed = parseShellLine(text);
  const [first, ...more] = 'uses' in parsed ? [] : parsed;
  return first && more.length === 0 && !first.joinsErrors ? first.words : undefined;
}

const quote = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;
