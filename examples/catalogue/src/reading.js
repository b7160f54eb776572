import { KINDS } from './kinds.js';

/** @import { Sql } from './database.js' */
/** @typedef {{ id: string, version: number } & Record<string, unknown>} Entity */

/**
 * The newest version of each entity that matches the filter, oldest entity first.
 * @param {Sql} sql
 * @param {string} kind
 * @param {{ id?: string, key?: string, author?: string, skip?: number, most?: number }} filter
 * @returns {Promise<Entity[]>}
 */
export async function select(sql, kind, { id, key, author, skip, most }) {
  const conditions = [
    ['e.kind = ?', kind],
    ['e.id = ?', id],
    ['e.key = ?', key],
    ["e.id in (select source from link where name = 'authors' and target = ?)", author],
  ].filter(([, value]) => value !== undefined);
  const where = conditions.map(([text], at) => text?.replace('?', `$${at + 3}`)).join(' and ');
  /** @type {{ rows: { id: string, version: number, properties: object, links: [string, string][] | null }[] }} */
  const { rows } = await sql.query(
    `select e.id, e.version, v.properties,
       (select json_agg(json_build_array(name, target) order by place) from link where source = e.id) as links
     from entity e join version v on v.entity = e.id and v.number = e.version
     where ${where} order by e.place offset $1 limit $2`,
    [skip ?? 0, most ?? null, ...conditions.map(([, value]) => value)],
  );
  return rows.map(({ id, version, properties, links }) => {
    const members = (/** @type {string} */ name) =>
      (links ?? []).flatMap(([link, target]) => (link === name ? [target] : []));
    return {
      id,
      version,
      ...properties,
      ...Object.fromEntries(Object.keys(KINDS[kind].links).map((name) => [name, members(name)])),
    };
  });
}
