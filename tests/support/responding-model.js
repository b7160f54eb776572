import { createServer } from 'node:http';
import { text as bodyOf } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { serialQueue } from '../../src/base/serial-queue.ts';
import { ScriptedModel } from '../../src/index.ts';

/**
 * A scripted model whose next step is chosen for each request, for sessions that are cut short and begin again. `choose`
 * gets the run, the request's text, the number of replies with calls so far in its session, and the sender's address.
 */
export async function respondingModel(choose, host = '127.0.0.1') {
  const model = await ScriptedModel.start();
  const inOrder = serialQueue();
  const server = createServer(async (request, response) => {
    const [{ method, url }, from] = [request, request.socket.remoteAddress];
    const text = await bodyOf(request).catch(() => '');
    const run = /The run ([\w.-]+) is working/.exec(text)?.[1];
    const turn = new Set(text.match(/call_\d+_1\b/g)).size;
    const step = run && !url.includes('count_tokens') ? await choose({ run, text, turn, from }) : undefined;
    const answer = await inOrder(() => {
      if (step) model.add(step);
      return fetch(model.url + url, { method, body: text || undefined });
    });
    const headers = [...answer.headers].filter(([name]) => !/^(connection|keep-alive|transfer-encoding)$/.test(name));
    response.writeHead(answer.status, Object.fromEntries(headers)).end(await answer.text());
  });
  await new Promise((resolve) => server.listen(0, host, resolve));
  onTestFinished(() => server.close().closeAllConnections() ?? model.close());
  return `http://${host}:${server.address().port}`;
}
