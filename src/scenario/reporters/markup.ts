import { printable } from '../../base/text/printable.js';

/** HTML or XML that is already escaped. */
export class EscapedMarkup {
  constructor(readonly source: string) {}
}

type Part = EscapedMarkup | string | number | false | undefined | Part[];

/** A template tag that escapes every value, except those that it produced itself. */
export function markup(strings: TemplateStringsArray, ...parts: Part[]): EscapedMarkup {
  return new EscapedMarkup(strings.reduce((source, string, index) => source + render(parts[index - 1]) + string));
}

/** XML has no way to write a control character, half a surrogate pair or a noncharacter. */
function render(part: Part): string {
  if (part instanceof EscapedMarkup) return part.source;
  if (Array.isArray(part)) return part.map(render).join('');
  if (part === false || part === undefined) return '';
  return printable(String(part))
    .replace(/[\p{Cs}\ufffe\uffff]/gu, '\ufffd')
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
