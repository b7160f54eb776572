/** @typedef {{ to: string, isDefining: boolean }} Link */
/** @typedef {{ key: string, integers: string[], required: string[], links: Record<string, Link> }} Kind */

/** @type {Record<string, Kind>} */
export const KINDS = {
  people: { key: 'name', integers: ['born'], required: [], links: {} },
  books: {
    key: 'title',
    integers: ['year', 'pages'],
    required: ['year'],
    links: { authors: { to: 'people', isDefining: true }, similar: { to: 'books', isDefining: false } },
  },
};

export const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** An error for a request that the catalogue refuses, with its HTTP status. */
export class Refusal extends Error {
  /**
   * @param {400 | 404 | 409 | 422} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * Splits a body into properties and links, or refuses it.
 * @param {string} kind
 * @param {unknown} body
 * @returns {{ key: string, properties: Record<string, unknown>, links: Record<string, string[]> }}
 */
export function contentOf(kind, body) {
  const { key, integers, required, links } = KINDS[kind];
  if (typeof body !== 'object' || body === null || Array.isArray(body)) throw new Refusal(422, 'Send an object.');
  const fields = /** @type {Record<string, unknown>} */ (body);
  const known = [key, ...integers, ...Object.keys(links)];
  const text = fields[key];
  const isIds = (/** @type {unknown} */ ids) => Array.isArray(ids) && ids.every((id) => UUID.test(id));
  const faults = [
    ...(typeof text === 'string' && /^[^\0]{1,500}$/.test(text) ? [] : [`${key} must be text of 1 to 500 characters.`]),
    ...Object.keys(fields).flatMap((name) => (known.includes(name) ? [] : [`${name} is unknown.`])),
    ...required.flatMap((name) => (name in fields ? [] : [`${name} is required.`])),
    ...integers.flatMap((name) =>
      name in fields && !Number.isInteger(fields[name]) ? [`${name} must be a whole number.`] : [],
    ),
    ...Object.keys(links).flatMap((name) => (isIds(fields[name] ?? []) ? [] : [`${name} must be a list of ids.`])),
  ];
  if (faults.length > 0) throw new Refusal(422, faults.join(' '));
  return {
    key: String(text),
    properties: Object.fromEntries(Object.entries(fields).filter(([name]) => !(name in links))),
    links: Object.fromEntries(
      Object.keys(links).map((name) => [name, [...new Set(/** @type {string[]} */ (fields[name] ?? []))]]),
    ),
  };
}
