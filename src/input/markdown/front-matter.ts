const BLOCK = /^(---[ \t]*(?:\r\n?|\n))((?:[^\r\n]*(?:\r\n|\r(?!\n)|\n))*?)((?:---|\.\.\.)[ \t]*(?:\r\n?|\n|$))/;
const FIRST_KEY = /^[^\s#][^\r\n]*/m;
const KEY = /^(?:"[^"]*"|'[^']*'|[\p{L}\p{N}_$][\p{L}\p{N}\p{M}_$. /-]*?)[ \t]*:(?:\s|$)/u;
const END = /(?:\r\n|\r(?!\n)|\n)/.source;
// Only a one-line `status` can be a stamp. A multi-line one is the author's text, so it is hashed and kept.
const CONTINUATION = String.raw`(?:[ \t]*(?:#[^\r\n]*)?${END})*(?:[ \t]+\S|- )`;
const STATUS = new RegExp(String.raw`^(["']?)status\1[ \t]*:(?:[ \t].*)?${END}(?!${CONTINUATION})`, 'm');
const ANY_STATUS = /^(["']?)status\1[ \t]*:/m;
const STAMP = /^status: approved(?:\r\n?|\n)/m;
const MAX_CHARACTERS = 64_000;

interface Parts {
  open: string;
  fields: string;
  close: string;
  body: string;
}

/** A text that merely begins with a rule has no front matter: the block must be blank or begin with a key. */
function split(text: string): Parts | undefined {
  const [block, open = '', fields = '', close = ''] = BLOCK.exec(text.slice(0, MAX_CHARACTERS)) ?? [];
  if (block === undefined) return undefined;
  if (fields.trim() !== '' && !KEY.test(FIRST_KEY.exec(fields)?.[0] ?? '')) return undefined;
  return { open, fields, close, body: text.slice(block.length) };
}

/** A document's body, or all of it if it has no front matter. */
export function withoutFrontMatter(text: string): string {
  return split(text)?.body ?? text;
}

/** The YAML of a document's front matter, after a line for its opening rule. It is empty if there is none. */
export function frontMatterOf(text: string): string {
  const parts = split(text);
  return parts ? `\n${parts.fields}` : '';
}

/** The text without the `status` key, and without its front matter if nothing else was in it. */
export function withoutStatus(text: string): string {
  const parts = split(text);
  if (!parts) return text;
  const fields = parts.fields.replace(STATUS, '');
  return fields.trim() === '' ? parts.body : parts.open + fields + parts.close + parts.body;
}

/** Puts `status: approved` in the front matter, with the text's own line ends, unless that would lose something. */
export function stamp(text: string): string {
  const end = /\r\n?|\n/.exec(text)?.[0] ?? '\n';
  const line = `status: approved${end}`;
  const parts = split(text);
  if (!parts) return `---${end}${line}---${end}${text}`;
  const others = parts.fields.replace(STATUS, '');
  const stamped = parts.open + (others.trim() === '' ? line : others + line) + parts.close + parts.body;
  // A lock hashes the text without its status, and a stamp must not break it.
  return ANY_STATUS.test(others) || withoutStatus(stamped) !== withoutStatus(text) ? text : stamped;
}

/** Removes `status: approved` from the front matter. Any other status is left alone. */
export function unstamp(text: string): string {
  return STAMP.test(split(text)?.fields ?? '') ? withoutStatus(text) : text;
}
