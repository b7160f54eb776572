import type { Socket } from 'node:net';

/** Joins two connections, so that each gets what the other sends, and a failure of either ends both. */
export function splice(a: Socket, b: Socket): void {
  for (const [from, to] of [
    [a, b],
    [b, a],
  ] as const)
    from.on('error', () => to.destroy()).pipe(to);
}
