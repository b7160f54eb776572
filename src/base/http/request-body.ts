import type { IncomingMessage } from 'node:http';

/** Undefined as soon as it is known to have over `most` bytes. The request stays open, so that it can be answered. */
export function bodyOf(request: IncomingMessage, most: number): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    if (Number(request.headers['content-length']) > most) resolve(undefined);
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > most) resolve(undefined);
      else chunks.push(chunk);
    });
    request.on('error', reject).on('end', () => resolve(new TextDecoder().decode(Buffer.concat(chunks))));
  });
}
