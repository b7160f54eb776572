import { serve } from '@hono/node-server';
import { openDatabase } from './database.js';
import { subscribe } from './events.js';
import { routes } from './routes.js';

const { PORT = '8080', HOST = '127.0.0.1', DATABASE_URL, AMQP_URL } = process.env;

const database = await openDatabase(DATABASE_URL);
if (AMQP_URL) await subscribe(AMQP_URL, database);
serve({ fetch: routes(database).fetch, hostname: HOST, port: Number(PORT) }, ({ port }) => {
  console.log(`The catalogue is at http://${HOST}:${port}`);
});
