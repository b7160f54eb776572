const PASTE = { begin: '\x1b[200~', end: '\x1b[201~' };

/** Stands for a line break in a one-line dialog. */
export const BREAK = '⏎';

/** Turns what a terminal sends into what a dialog may be given. */
export type KeyFilter = (keys: string) => string;

/** Keeps the lines of a paste, and Ctrl-J, from ending the text. */
export function textKeys(): KeyFilter {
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

/** Words that are typed or pasted at a menu were meant for something else, so the Enter after them picks nothing. */
export function menuKeys(): KeyFilter {
  const asText = textKeys();
  let isStray = false;
  // biome-ignore lint/suspicious/noControlCharactersInRegex: a key's sequence begins with one
  const KEY = /\x1b[[O][\d;]*[A-Z~]|./gsu;
  return (keys) =>
    asText(keys).replace(KEY, (key) => {
      const wasStray = isStray;
      isStray = key === ' ' ? isStray : key !== '\r' && !key.startsWith('\x1b');
      return isStray || (wasStray && key === '\r') ? '' : key;
    });
}
