// Serves Runthrough's tools on standard input and output, for an agent that cannot reach an MCP server over HTTP.
import { request } from 'node:http';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';

const headers: Record<string, string> = {
  authorization: process.env.GATEWAY ?? '',
  accept: 'application/json, text/event-stream',
  'content-type': 'application/json',
};

// This avoids fetch, which times out on a long gate.
createInterface({ input: process.stdin }).on('line', (line) => {
  request(process.argv[2] ?? '', { method: 'POST', headers, agent: false }, async (response) => {
    const session = response.headers['mcp-session-id'];
    if (typeof session === 'string') headers['mcp-session-id'] = session;
    const body = await text(response);
    if (body) process.stdout.write(`${body}\n`);
  }).end(line);
});
