import { isDeepStrictEqual } from 'node:util';
import { contentOf, KINDS, Refusal } from './kinds.js';
import { select } from './reading.js';

/** @import { Sql } from './database.js' */
/** @typedef {{ kind: string, id: string, isNew: boolean, body: unknown }} Write */

/**
 * Applies writes inside one SQL transaction. An entity that is written twice gets one version.
 * @param {Sql} sql
 * @param {Write[]} writes
 */
export async function apply(sql, writes) {
  const created = new Set(writes.filter(({ isNew }) => isNew).map(({ id }) => id));
  const last = [...new Map(writes.map((write) => [write.id, write])).values()];
  for (const { kind, id, body } of last) await saveVersion(sql, kind, id, created.has(id), body);
  // Links are written last, since they may point at any entity of the transaction.
  for (const { kind, id, body } of last) await saveLinks(sql, kind, id, body);
}

/** @type {(sql: Sql, kind: string, id: string, isNew: boolean, body: unknown) => Promise<void>} */
async function saveVersion(sql, kind, id, isNew, body) {
  const { key, properties, links } = contentOf(kind, body);
  if (!isNew) await sql.query('select from entity where id = $1 for update', [id]);
  const [before] = isNew ? [] : await select(sql, kind, { id });
  if (!before && !isNew) throw new Refusal(404, `There is no ${id}.`);
  const { integers, links: kinds, key: keyName } = KINDS[kind];
  const defining = [keyName, ...integers, ...Object.keys(kinds).filter((name) => kinds[name].isDefining)];
  /** @type {Record<string, unknown>} */
  const after = { ...properties, ...links };
  if (before && defining.every((name) => isDeepStrictEqual(before[name], after[name]))) return;

  const version = (before?.version ?? 0) + 1;
  await sql
    .query(
      `insert into entity (id, kind, key, version) values ($1, $2, $3, $4)
       on conflict (id) do update set key = $3, version = $4`,
      [id, kind, key, version],
    )
    .catch((error) =>
      Promise.reject(error.code === '23505' ? new Refusal(409, `The ${keyName} "${key}" is taken.`) : error),
    );
  await sql.query('insert into version values ($1, $2, $3::text::json)', [id, version, JSON.stringify(properties)]);
}

/** @type {(sql: Sql, kind: string, id: string, body: unknown) => Promise<void>} */
async function saveLinks(sql, kind, id, body) {
  await sql.query('delete from link where source = $1', [id]);
  for (const [name, targets] of Object.entries(contentOf(kind, body).links)) {
    const { to } = KINDS[kind].links[name];
    for (const [place, target] of targets.entries()) {
      const { rows } = await sql.query(
        'insert into link select $1, $2, id, $3 from entity where id = $4 and kind = $5 returning target',
        [id, name, place, target, to],
      );
      if (rows.length === 0) throw new Refusal(422, `${name} has ${target}, which is not among the ${to}.`);
    }
  }
}
