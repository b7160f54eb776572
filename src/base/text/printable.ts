// Whole escape sequences go first, so that a command's colours leave no fragments behind.
// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the point
const SEQUENCES = /\x1b\[[0-?]{0,64}[ -/]{0,8}[@-~]|\x1b\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)/g;
const CONTROLS = /[^\P{Cc}\n\t]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** Text that cannot control a terminal: each control character other than newline and tab is escaped. */
export function printable(text: string): string {
  return text.replace(SEQUENCES, '').replaceAll('\r\n', '\n').replace(CONTROLS, escaped);
}

/** JSON that parses to the same value and holds no control character. */
export function printableJson(value: unknown): string {
  return JSON.stringify(value, null, 2).replace(CONTROLS, escaped);
}

/** The first line of a text, cut to a length. */
export function firstLine(text: string, length: number): string {
  const trimmed = text.trim();
  const line = trimmed.split(/[\r\n]/, 1)[0] ?? '';
  return line.length === trimmed.length && line.length <= length ? line : `${line.slice(0, length).trimEnd()} …`;
}

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}
