const PASTE = { begin: '\x1b[200~', end: '\x1b[201~' };

/** Represents a line break in a one-line dialog. */
export const BREAK = '⏎';

/** Filters raw terminal input before a dialog gets it. */
export type KeystrokeFilter = (keys: string) => string;

/** For a text field: keeps Ctrl-J, and the line breaks of a paste, from submitting it. */
export function textKeys(): KeystrokeFilter {
  let isPasting = false;
  return (keys) =>
    keys
      .split(PASTE.begin)
      .flatMap((part, index) =>
        part.split(PASTE.end).map((text, after) => ({ text, starts: index > 0 && after === 0, after })),
      )
      .map(({ text, starts, after }) => {
        isPasting = after === 0 && (starts || isPasting);
        // A terminal that does not mark a paste still sends it in one piece.
        const isPaste = isPasting || /[\r\n][^\r\n\p{Cc}]/u.test(text);
        return isPaste ? text.replace(/\r\n?|\n/g, BREAK).replaceAll('\t', '    ') : text.replaceAll('\n', BREAK);
      })
      .join('');
}

/** For a menu: drops typed or pasted text and the Enter after it, which were meant for something else. */
export function menuKeys(): KeystrokeFilter {
  const asText = textKeys();
  let isStray = false;
  // biome-ignore lint/suspicious/noControlCharactersInRegex: escape sequences begin with one
  const KEY = /\x1b[[O][\d;]*[A-Z~]|./gsu;
  return (keys) =>
    asText(keys).replace(KEY, (key) => {
      const wasStray = isStray;
      isStray = key === ' ' ? isStray : key !== '\r' && !key.startsWith('\x1b');
      return isStray || (wasStray && key === '\r') ? '' : key;
    });
}
