// LoopBack 4 with its own CRUD controllers and memory connector. It writes its OpenAPI document itself.
const { inject } = require('@loopback/core');
const {
  defineCrudRepositoryClass,
  defineModelClass,
  Entity,
  juggler,
  ModelDefinition,
} = require('@loopback/repository');
const { RestApplication } = require('@loopback/rest');
const { defineCrudRestController } = require('@loopback/rest-crud');

const MODELS = {
  Author: {
    email: { type: 'string', required: true, jsonSchema: { format: 'email' } },
    name: { type: 'string', jsonSchema: { minLength: 1, maxLength: 40 } },
    born: { type: 'date' },
  },
  Book: {
    title: { type: 'string', required: true },
    year: { type: 'number', required: true, jsonSchema: { minimum: 0, maximum: 3000 } },
    state: { type: 'string', default: 'draft', jsonSchema: { enum: ['draft', 'out'], default: 'draft' } },
    blurb: { type: 'string', required: true },
    inPrint: { type: 'boolean' },
    genres: { type: 'array', itemType: 'string' },
    authorId: { type: 'number', required: true },
    sequelId: { type: 'number' },
  },
};

const app = new RestApplication({ rest: { host: '127.0.0.1', port: 0 } });
const db = new juggler.DataSource({ connector: 'memory' });
for (const [name, fields] of Object.entries(MODELS)) {
  const properties = { id: { type: 'number', id: true, generated: true }, ...fields };
  const model = defineModelClass(Entity, new ModelDefinition({ name, properties }));
  const controller = defineCrudRestController(model, { basePath: `/${name.toLowerCase()}s` });
  app.bind(name).to(new (defineCrudRepositoryClass(model))(db));
  inject(name)(controller, undefined, 0);
  app.controller(controller);
}
app.start().then(() => console.log(app.restServer.url));
