import { constants } from 'node:fs';
import { open } from 'node:fs/promises';
import { basename } from 'node:path';
import { Readable } from 'node:stream';
import type { Context } from 'hono';
import type { RunHandle } from '../../runtime/run-handle.js';

/** The type is never that of the content, so that no browser shows an agent's file as a page of this site. */
function attachment(context: Context, name: string, content: Readable): Response {
  const encoded = encodeURIComponent(name).replace(/['()*]/g, (one) => `%${one.charCodeAt(0).toString(16)}`);
  const disposition = `attachment; filename="${name.replace(/[^\w.-]/g, '_')}"; filename*=UTF-8''${encoded}`;
  return context.body(Readable.toWeb(content) as ReadableStream, 200, {
    'content-type': 'application/octet-stream',
    'content-disposition': disposition,
  });
}

/** Streams an artifact of any size. Undefined unless it is a regular file of this run. */
export async function artifactDownload(
  context: Context,
  handle: RunHandle,
  path: string,
): Promise<Response | undefined> {
  const { reader } = (await handle.view()).facts;
  if (!reader.isFile(path)) return undefined;
  const file = await open(reader.locate(path), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  return attachment(context, basename(path), file.createReadStream());
}

/** Streams a file that an extension makes. Undefined if none makes one of this name. */
export async function extensionDownload(
  context: Context,
  handle: RunHandle,
  name: string,
): Promise<Response | undefined> {
  const { run, facts } = await handle.view();
  const content = (await facts.host.download(name, facts.decisions()))?.[Symbol.asyncIterator]();
  if (!content) return undefined;
  // Most errors come before the first piece, while they can still be sent as an error.
  const first = await content.next();
  async function* pieces(rest: AsyncIterator<string | Buffer>): AsyncGenerator<Buffer> {
    try {
      for (let next = first; !next.done; next = await rest.next()) yield Buffer.from(next.value);
    } finally {
      await rest.return?.();
    }
  }
  return attachment(context, `${run.state.id}-${name}`, Readable.from(pieces(content)));
}
