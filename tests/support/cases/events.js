import { expect } from 'vitest';
import { opened } from './library.js';

/** An event that announces a new book. */
export const acquired = { routingKey: 'acquired', body: { title: 'Solaris', year: 1961 } };

/** An open case that publishes an event, and waits for the book that it announces. */
export function acquiring(event, withinMs) {
  const { c } = opened();
  c.publish(event);
  expect(c.eventually('Book', 'Solaris', { year: 1961 }, { withinMs }).expected.state).toBe('saved_lookup');
  c.expectCount(0);
  return c;
}
