// Runs inside a sandbox, before its command. A socket stays in the network namespace in which it was made, so this
// listens on the sandbox's loopback and hands each listener to Runthrough outside. It stays only to serve ports.
import { once } from 'node:events';
import { closeSync, openSync, writeSync } from 'node:fs';
import { connect, createServer, type Server } from 'node:net';
import { splice } from '../sandbox/network/splice.js';

const { listens, serves, folder }: { listens: number[]; serves: number[]; folder: string } = JSON.parse(
  process.argv[2] ?? '',
);

const handedOver: Server[] = [];

async function handOver(port: number, host: string): Promise<void> {
  const server = createServer().listen(port, host);
  await once(server, 'listening');
  await new Promise((sent) => process.send?.({ listens: port }, server, {}, sent));
  handedOver.push(server);
}

/** The first byte on a connection signals to the outside that the command has accepted it. */
async function serve(port: number): Promise<void> {
  const server = createServer({ allowHalfOpen: true }, (outer) => {
    const inner = connect({ port, host: 'localhost', allowHalfOpen: true }, () => outer.write('+'));
    splice(outer, inner);
  });
  await once(server.listen(`${folder}/${port}`), 'listening');
  await new Promise((sent) => process.send?.({ serves: port }, undefined, {}, sent));
}

async function main(): Promise<void> {
  for (const port of listens) {
    await handOver(port, '127.0.0.1');
    // Not every machine has IPv6.
    await handOver(port, '::1').catch(() => {});
  }
  for (const port of serves) await serve(port);
  process.disconnect();
  await once(process, 'disconnect');
  // A listener that stayed open here would take connections that are meant for the outside.
  for (const server of handedOver) server.close();
  writeSync(1, 'ready');
  // The shell goes on once the output ends. Node aborts if a socket takes that descriptor's place.
  closeSync(1);
  openSync('/dev/null', 'w');
  if (serves.length === 0) process.exit();
}

main().catch((error: Error) => {
  writeSync(2, `The sandbox could not open a port. Only root can open one below 1024. (${error.message})\n`);
  process.exit(1);
});
