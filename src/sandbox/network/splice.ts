import type { Socket } from 'node:net';

/** Joins two connections, so that each gets what the other sends, and a failure of either ends both. */
export function splice(a: Socket, b: Socket): void {
  a.on('error', () => b.destroy()).pipe(b);
  b.on('error', () => a.destroy()).pipe(a);
}
