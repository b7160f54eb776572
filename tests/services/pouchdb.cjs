// express-pouchdb in memory, with two empty databases.
const PouchDB = require('pouchdb-core').plugin(require('pouchdb-adapter-memory')).defaults({ adapter: 'memory' });

const app = require('express-pouchdb')(PouchDB, { mode: 'minimumForPouchDB', inMemoryConfig: true });
const server = app.listen(0, '127.0.0.1', async () => {
  const url = `http://127.0.0.1:${server.address().port}`;
  for (const name of ['people', 'books']) await fetch(`${url}/${name}`, { method: 'PUT' });
  console.log(url);
});
