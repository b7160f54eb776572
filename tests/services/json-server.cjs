// json-server as it comes, with three empty collections.
const jsonServer = require('json-server');

const app = jsonServer.create().use(jsonServer.router({ posts: [], comments: [], tags: [] }));
const server = app.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));
