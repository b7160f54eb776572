// biome-ignore-all lint/suspicious/noTemplateCurlyInString: a workspace's file has variables of this form.
import { truncateSync } from 'node:fs';
import { createServer } from 'node:http';
import { expect, test } from 'vitest';
import { openWorkspace } from '../../../src/sql/index.ts';
import { listening } from '../../support/fake-services.js';
import { project } from '../../support/project.js';
import { errorWith, opened } from '../../support/warehouse.js';

const EMBEDDED = 'relational: { transport: embedded, load: [db.sql] }\n';
const open = (text, files, env = {}) =>
  openWorkspace(project({ 'workspace.yaml': text, 'db.sql': '', ...files }).path('workspace.yaml'), { env });

test.each([
  ['relational:\n  transport: direct\n  url: ${WAREHOUSE}', /:3: relational.url: .*WAREHOUSE/],
  ['relational: { transport: direct, url: ${URL} }', /:1: .*variable.*quotes/s],
  ['relational: { transport: embeded }', /"embedded"\?/],
  ['relational: { transport: embedded }', /:1: relational: "load"/],
  ['relational: { transport: embedded, load: [gone.sql] }', /relational.load.*"gone.sql"/],
  ['relational: { transport: direct }', /:1: relational: .*"url".*"host"/s],
  ['relational: { transport: direct, url: "mysql://x" }', /relational.url: .*postgres:\/\//s],
  ['relational: { transport: direct, host: x, load: [db.sql] }', /relational.load: .*direct/],
  ['relational: { transport: rest, url: example }', /relational.url: .*https:\/\//s],
  [`${EMBEDDED}execution: { allow: [previews] }`, /:2: .*"preview"\?/s],
  [`${EMBEDDED}execution: { statement_timeout_ms: 0 }`, /at least 1/],
  [`${EMBEDDED}evidence: notes`, /:2: evidence.*"notes"/],
  [`${EMBEDDED}vector_db: { write_rest: { api_key: x } }`, /vector_db.rest.url/],
  [`${EMBEDDED}exclude: [x]`, /:2: /],
])('%j is refused, with its location', async (text, message) => {
  await expect(open(text)).rejects.toMatchObject(errorWith('invalid', message));
});

test.each(['db.sql', 'manifest.json'])('%s past the limit is refused unread', async (name) => {
  const place = project({
    'workspace.yaml': EMBEDDED.replace(' }', ', dbt: manifest.json }'),
    'db.sql': '',
    'manifest.json': '',
  });
  truncateSync(place.path(name), 500 * 2 ** 20 + 1);
  await expect(openWorkspace(place.path('workspace.yaml'))).rejects.toMatchObject(
    errorWith('invalid', new RegExp(`:1: .*"${name}".*500 MB`)),
  );
});

test('a variable comes from the environment before .env, is only ever a value, and shows in no message', async () => {
  const text = 'relational:\n  transport: direct\n  host: ${HOST}\n  port: ${PORT}\n  password: ${PASSWORD}';
  const files = { '.env': '\ufeff# Mine\r\nHOST=from-file\r\n  \r\nexport PORT=6543\r\nPASSWORD="a: #b ${HOST}"\r\n' };
  const { config } = await open(text, files, { HOST: 'from-environment' });
  expect(config.relational.login).toMatchObject({ host: 'from-environment', port: 6543, password: 'a: #b ${HOST}' });
  const error = await open(text, files, { PORT: 'hunter2' }).catch((thrown) => thrown);
  expect(error.message).toContain('relational.port');
  expect(JSON.stringify([error.message, error.problems])).not.toContain('hunter2');
  await expect(open(text, { '.env': 'HOST\nPORT=1' })).rejects.toMatchObject(
    errorWith('invalid', /\.env: .*PORT.*"="/),
  );
  await expect(open(EMBEDDED, {}, { RUNTHROUGH_PROFILE: 'laptop' })).rejects.toMatchObject(
    errorWith('usage', /"laptop".*server.*workstation/),
  );
});

test('the problems of all formulas are reported at once', async () => {
  const workspace = await open(EMBEDDED, {
    'formulas/a.md': 'select 1',
    'formulas/b.md': '---\nconcept: b\nstatus: rejceted\n---\n1',
    'formulas/c.md': '---\nconcept: c\n---\n',
    'formulas/d.md': '---\nconcept: d\n---\n1',
    'formulas/e.md': '---\nconcept: D\n---\n2',
  });
  await expect(workspace.search('x', { kind: 'formula' })).rejects.toMatchObject(
    errorWith('invalid', /a.md: .*front matter.*b.md:3: status.*"rejected".*c.md: .*SQL.*e.md: d.md.*"D"/s),
  );
});

test.each([
  ['HTML', (response) => response.end('<html>'), 'JSON'],
  ['half a reply', (response) => response.end('["[\\"a\\"]","(1'), 'JSON'],
  [
    'a gateway error',
    (response) => response.writeHead(502).end('<html>Bad gateway for the-query-key'),
    /502: <html>Bad gateway for \[masked\]/,
  ],
  ['a redirect', (response) => response.writeHead(307, { location: '/other' }).end(), '307'],
  ['a dropped connection', (response) => response.destroy(), 'socket hang up'],
])('a REST service that answers with %s is reported', async (_, answer, message) => {
  const url = `http://127.0.0.1:${await listening(createServer((_, response) => answer(response)))}`;
  const { workspace } = await opened(
    { relational: { transport: 'rest', url, api_key: '${KEY}' } },
    { env: { KEY: 'the-query-key' } },
  );
  await expect(workspace.query('select 1')).rejects.toMatchObject(errorWith('service', message));
});
