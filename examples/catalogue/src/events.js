import { connect } from 'amqplib';
import { apply } from './writing.js';

/**
 * Adds a book for each `book.acquired` on the exchange `catalogue`. The queue lasts as long as this process does.
 * @param {string} url
 * @param {import('./database.js').Database} database
 */
export async function subscribe(url, database) {
  const channel = await (await connect(url)).createChannel();
  await channel.assertExchange('catalogue', 'topic');
  const { queue } = await channel.assertQueue('', { exclusive: true });
  await channel.bindQueue(queue, 'catalogue', 'book.acquired');
  await channel.consume(queue, async (message) => {
    if (!message) return;
    try {
      const body = JSON.parse(message.content.toString());
      await database.transaction((sql) => apply(sql, [{ kind: 'books', id: crypto.randomUUID(), isNew: true, body }]));
      channel.ack(message);
    } catch (error) {
      console.error(`An event was dropped: ${error}`);
      channel.reject(message, false);
    }
  });
}
