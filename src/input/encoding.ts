import { readFileSync, statSync } from 'node:fs';
import { getBOMEncoding, legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { messageOf, toUserError } from '../base/errors.js';
import { ifPresent } from '../base/fs/files.js';
import { LIMITS, megabytes } from './limits.js';
import { InvalidInput } from './problems.js';

/** Decodes UTF-16 if a byte-order mark says so, and otherwise UTF-8. Invalid bytes become U+FFFD. */
export function bytesToText(bytes: Buffer): string {
  return legacyHookDecode(bytes);
}

/** As `bytesToText`, but undefined for a binary file. */
export function decode(bytes: Buffer): string | undefined {
  const text = bytesToText(bytes);
  return text.includes('\0') ? undefined : text;
}

/** As `decode`, but also undefined if any byte is not valid, as in a file in an older code page. */
export function decodeExactly(bytes: Buffer): string | undefined {
  const text = decode(bytes);
  return text?.includes('\ufffd') && !encodeLike(bytes, text).equals(bytes) ? undefined : text;
}

/** A file's text for hashes and edits, with one character a byte if it is not valid. Undefined for a binary file. */
export function losslessString(bytes: Buffer): string | undefined {
  return decodeExactly(bytes) ?? (bytes.includes(0) ? undefined : bytes.toString('latin1'));
}

/** Applies an edit to a file's `losslessString`, and keeps the encoding. A binary file is returned unchanged. */
export function editBytes(bytes: Buffer, edit: (text: string) => string): Buffer {
  const text = decodeExactly(bytes);
  if (text !== undefined) return encodeLike(bytes, edit(text));
  return bytes.includes(0) ? bytes : Buffer.from(edit(bytes.toString('latin1')), 'latin1');
}

function encodeLike(original: Buffer, text: string): Buffer {
  const encoding = getBOMEncoding(original);
  const bytes = Buffer.from(encoding ? `\ufeff${text}` : text, encoding?.startsWith('utf-16') ? 'utf16le' : 'utf8');
  return encoding === 'utf-16be' ? bytes.swap16() : bytes;
}

/** Converts CRLF and CR line ends to LF. */
export function withNewlines(text: string): string {
  return text.replace(/\r\n?/g, '\n');
}

/** Normalizes text for comparison: LF line ends and composed accents (NFC). */
export function normalizeText(text: string): string {
  return withNewlines(text).normalize('NFC');
}

/** Whether `text` includes `piece`, ignoring differences in line ends and Unicode normalization. */
export function contains(text: string, piece: string): boolean {
  return normalizeText(text).includes(normalizeText(piece));
}

/** Reads and normalizes a text file that a person wrote. Throws InvalidInput. */
export function readText(file: string): string {
  const invalid = (message: string, remedy: string, line?: number): InvalidInput =>
    new InvalidInput([{ file, line, message, remedy }]);
  let bytes: Buffer;
  try {
    const stats = ifPresent(() => statSync(file));
    if (!stats) throw invalid('there is no such file.', 'Check the path.');
    if (!stats.isFile()) throw invalid('this is not a regular file.', 'Name a file.');
    if (stats.size > LIMITS.documentBytes) {
      throw invalid(`the file is over the limit of ${megabytes(LIMITS.documentBytes)}.`, 'Split it or shorten it.');
    }
    bytes = readFileSync(file);
  } catch (error) {
    throw error instanceof InvalidInput ? error : invalid('the file cannot be read.', messageOf(toUserError(error)));
  }
  const text = decodeExactly(bytes);
  if (text !== undefined) return normalizeText(text);
  // Which code page it is cannot be known, and a guess would change names and headings unnoticed.
  const line = decode(bytes)?.split('\ufffd', 1)[0]?.split('\n').length;
  const message = `this ${line ? 'line ' : ''}is not UTF-8, or UTF-16 with a byte-order mark.`;
  throw invalid(message, 'Save the file as UTF-8.', line);
}
