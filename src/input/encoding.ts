import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import { messageOf, toUserError } from '../base/errors.js';
import { ifPresent } from '../base/fs/files.js';
import { LIMITS, megabytes } from './limits.js';
import { InvalidInput } from './problems.js';

/** `latin1` stands for any one-byte code page: it maps each byte to a character and back without loss. */
export type Encoding = 'utf8' | 'utf16le' | 'utf16be' | 'latin1';

/** A file's text, with what it takes to save it again as it was. */
export interface Decoded {
  text: string;
  encoding: Encoding;
  bom: boolean;
}

/** Undefined if the bytes are not text. */
export function decode(bytes: Buffer): Decoded | undefined {
  const encoding = encodingOf(bytes);
  const text = encoding === 'utf16be' ? Buffer.from(bytes).swap16().toString('utf16le') : bytes.toString(encoding);
  if (text.includes('\0')) return undefined;
  const bom = text.startsWith('\ufeff');
  return { text: bom ? text.slice(1) : text, encoding, bom };
}

/** Bytes that are not text are taken as Latin-1, so that they can still be searched and compared. */
export function asText(bytes: Buffer): string {
  return decode(bytes)?.text ?? bytes.toString('latin1');
}

export function encode({ text, encoding, bom }: Decoded): Buffer {
  const marked = bom ? `\ufeff${text}` : text;
  return encoding === 'utf16be' ? Buffer.from(marked, 'utf16le').swap16() : Buffer.from(marked, encoding);
}

function encodingOf(bytes: Buffer): Encoding {
  if (bytes.length >= 2 && bytes.length % 2 === 0) {
    const [first, second] = bytes;
    // Without a mark, UTF-16 shows by the zero half of an opening ASCII character.
    if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf16le';
    if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return 'utf16be';
  }
  return isUtf8(bytes) ? 'utf8' : 'latin1';
}

export function withNewlines(text: string): string {
  return text.replace(/\r\n?/g, '\n');
}

/** The form in which texts are compared: newlines for line ends, and composed accents. */
export function clean(text: string): string {
  return withNewlines(text).normalize('NFC');
}

export function contains(text: string, piece: string): boolean {
  return clean(text).includes(clean(piece));
}

/** The clean text of a file that a person wrote. Throws InvalidInput. */
export function readText(file: string): string {
  const fault = (message: string, remedy: string, line?: number): InvalidInput =>
    new InvalidInput([{ file, line, message, remedy }]);
  let bytes: Buffer;
  try {
    const stats = ifPresent(() => statSync(file));
    if (!stats) throw fault('there is no such file.', 'Check the path.');
    if (!stats.isFile()) throw fault('this is not a regular file.', 'Name a file.');
    if (stats.size > LIMITS.documentBytes) {
      throw fault(`the file is over the limit of ${megabytes(LIMITS.documentBytes)}.`, 'Split it or shorten it.');
    }
    bytes = readFileSync(file);
  } catch (error) {
    throw error instanceof InvalidInput ? error : fault('the file cannot be read.', messageOf(toUserError(error)));
  }
  const decoded = decode(bytes);
  if (!decoded) throw fault('this is not UTF-8 or UTF-16 text.', 'Save it as UTF-8.');
  if (decoded.encoding === 'latin1') {
    // Which code page it is cannot be known, and a guess would change names and headings unnoticed.
    const line = decoded.text.split('\n').findIndex((text) => !isUtf8(Buffer.from(text, 'latin1'))) + 1;
    throw fault('this line is not UTF-8 or UTF-16 text.', 'Save the file as UTF-8.', line);
  }
  return clean(decoded.text);
}
