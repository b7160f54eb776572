import { join } from 'node:path';
import { verifyQuery } from '../dist/sql.js';
import { median } from './measure.js';
import { workspaceOf } from './sql-sets.js';

const ORDERS = 300_000;
const SQL = `
create table customers as select n as id, 'country ' || n % 20 as country from generate_series(1, 10000) n;
create table orders as select n as id, 1 + n % 10000 as customer_id, (array['Shipped', 'Cancelled', 'Open'])[1 + n % 3] as state,
  (n % 997)::numeric as total, nullif(n % 7, 0)::numeric as refunded from generate_series(1, ${ORDERS}) n;
create table items as select 1 + n % ${ORDERS} as order_id, 1 + n % 5 as quantity from generate_series(1, ${2 * ORDERS}) n;`;
const KEYS = 'alter table customers add primary key (id); alter table orders add primary key (id);';
const NET = 'total - coalesce(refunded, 0)';
const JOINS = { customers: ['orders.customer_id', 'customers.id'], items: ['items.order_id', 'orders.id'] };

/** One query for each test that the verifier can run, with the table that it joins and the findings that it has. */
const QUERIES = {
  'a join': [
    `select country, sum(${NET}) from orders join customers c on c.id = customer_id where state = 'Shipped' group by 1`,
    'customers',
  ],
  'a count': [`select count(*), max(${NET}) from orders join items on order_id = id where state = 'Shipped'`, 'items'],
  'pre-aggregation': [
    `select sum(${NET}), sum(n) from orders join (select order_id, sum(quantity) n from items group by 1) i on order_id = id where state = 'Shipped'`,
    'items',
  ],
  'a fan-out': [
    `select sum(${NET}) from orders join items on order_id = id where state = 'Shipped'`,
    'items',
    'fan_out',
  ],
  'an OR': [`select sum(${NET}) from orders where state = 'Shipped' or total > 900`],
  'a pattern': [`select sum(${NET}) from orders where state like 'Ship%'`],
  'another spelling': ["select sum(total) - sum(refunded) from orders where state = 'Shipped'"],
  'a needless join left out': [`select sum(${NET}) from orders where state = 'Shipped'`, 'customers'],
};

async function timed(work) {
  const times = [];
  for (let round = 0; round < 5; round++) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  return median(times);
}

export async function verifyTime(scratch) {
  const figures = [];
  for (const [name, keys] of [
    ['with keys', KEYS],
    ['with no keys', ''],
  ]) {
    const workspace = await workspaceOf(join(scratch, name), [{ sql: `${SQL} ${keys} analyze;` }]);
    const ratios = [];
    for (const [title, [sql, table, expected = '']] of Object.entries(QUERIES)) {
      const linking = {
        candidates: ['orders', table ?? []].flat().map((one) => ({ table: one })),
        joins: table ? [{ left: JOINS[table][0], right: JOINS[table][1] }] : [],
        values: [{ column: 'orders.state', value: 'Shipped' }],
        formulas: [{ concept: 'net', sql: NET }],
      };
      const { findings } = await verifyQuery(workspace, linking, sql);
      if (findings.map(({ kind }) => kind).join() !== expected)
        throw new Error(`${title}: ${JSON.stringify(findings)}`);
      const own = await timed(() => workspace.query(sql));
      ratios.push({ title, own, added: (await timed(() => verifyQuery(workspace, linking, sql))) / own - 1 });
    }
    await workspace.close();
    const detail = ratios
      .map(({ title, own, added }) => `${title} ${added.toFixed(1)} of ${own.toFixed(0)} ms`)
      .join('; ');
    figures.push({
      name: `The most that verifying adds, ${name}`,
      value: Math.max(...ratios.map(({ added }) => added)),
      most: 3,
      detail,
    });
  }
  return figures;
}
