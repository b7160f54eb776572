import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf } from '../errors.js';
import { tryParseJson } from '../json.js';
import { bodyOf } from './request-body.js';

const BODY_BYTES = 128 * 2 ** 20;

/** A running server on 127.0.0.1. */
export interface LoopbackServer {
  url: string;
  close(): Promise<void>;
}

/** `body` is the request's JSON, or undefined if it has none. */
export type RequestHandler = (
  request: IncomingMessage,
  response: ServerResponse,
  body: unknown,
) => void | Promise<void>;

/** Serves JSON on a free port of this machine alone. With a token, a request that lacks it is not even read. */
export async function serveLoopback(respond: RequestHandler, token?: string): Promise<LoopbackServer> {
  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    if (token !== undefined && request.headers.authorization !== `Bearer ${token}`) {
      return sendJson(response, 401, { error: 'The token is missing or wrong.' });
    }
    try {
      await respond(request, response, await readJson(request));
    } catch (error) {
      if (response.headersSent) response.destroy();
      else sendJson(response, 400, { error: messageOf(error) });
    }
  });
  await new Promise<void>((resolve, reject) => server.on('error', reject).listen(0, '127.0.0.1', resolve));
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}

/** Ends a response with a JSON body. */
export function sendJson(response: ServerResponse, status: number, body: unknown, headers = {}): void {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

async function readJson(request: IncomingMessage): Promise<unknown> {
  const body = await bodyOf(request, BODY_BYTES);
  if (body === undefined) throw new Error('The body is over the limit of 128 MB.');
  return tryParseJson(body);
}
