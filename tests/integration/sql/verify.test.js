import { describe, expect, test } from 'vitest';
import { verifyQuery } from '../../../src/sql/index.ts';
import { HAS_ITEMS, LINKING, NET, RIGHT, SHIPPED, SHOP } from '../../support/shop.js';
import { database, embedded, errorWith, opened, SERVER } from '../../support/warehouse.js';

const shop = (more) => embedded(SHOP, { relational: { exclude: ['customers.secret'] }, ...more });
const findings = async (linking, sql) => (await verifyQuery((await shop()).workspace, linking, sql)).findings;
const kinds = async (linking, sql) => (await findings(linking, sql)).map(({ kind }) => kind).join(' ');
const over = (tables, more) => ({ candidates: tables.split(' ').map((table) => ({ table })), ...more });
const CTE = `with shipped as (select id, ${NET} as net from orders where state = 'Shipped')`;

describe('the whole linking', () => {
  test.each([
    RIGHT,
    `${CTE} select sum(net) from shipped where id in (select order_id from items)`,
    `${CTE} select sum(net) from shipped join (select distinct order_id from items) i on i.order_id = id`,
    `${CTE}, n as (select order_id, count(*) from items group by 1) select sum(net) from shipped s, n where n.order_id = s.id`,
    `select sum(x) from (select distinct o.id, ${NET} x from orders o join items i on o.id = order_id and 'Shipped' = o.state) q`,
    `select sum(${NET}) filter (where state = 'Shipped') from orders where id = any (select order_id from items)`,
    `select sum(case state when 'Shipped' then ${NET} else 0 end) from orders where ${HAS_ITEMS}`,
    `with "All" (k, s, t, r) as (select id, state, total, refunded from public.orders)
     select sum(t - coalesce(r, 0)) from "All", lateral (select from items where order_id = k limit 1) l where s = 'Shipped'`,
    `select sum(${NET}) from orders where state = 'Shipped' and (select count(*) from items where order_id = id) > 0`,
    `select sum(${NET}) from orders where state = 'Shipped' and id in (select id from orders intersect select order_id from items)`,
  ])('accepts %s', async (sql) => {
    const { workspace } = await shop();
    expect([(await workspace.query(sql)).rows, await verifyQuery(workspace, LINKING, sql)]).toEqual([
      [['140']],
      { ok: true, findings: [] },
    ]);
  });

  test.each([
    ['select 42', 'no_table missing_value missing_formula missing_join'],
    [`${CTE} select sum(total) from orders where ${HAS_ITEMS}`, 'missing_value missing_formula'],
    [`${CTE} select sum(net) from shipped`, 'missing_join'],
    [`${CTE} select sum(net) from shipped join items on order_id = id`, 'fan_out'],
    [`${CTE} select sum(net) from shipped where id in (select quantity from items)`, 'unagreed_join missing_join'],
    [`${CTE} select max(net) from shipped, items`, 'missing_join'],
    [`${RIGHT} union all select max(total) from orders, items`, 'missing_join'],
    [
      `${CTE} select max(net), count(*) from shipped join items on order_id = id or true group by id, kind, price`,
      'no_effect',
    ],
    [`${RIGHT} and exists (select from payments)`, 'unagreed_table'],
    [`${RIGHT} and 1 / (id - 1) > 0`, 'does_not_run'],
    ['delete from orders', 'does_not_run'],
  ])('finds in %s: %s', async (sql, expected) => {
    expect(await kinds(LINKING, sql)).toBe(expected);
  });

  test('a join may be left out if every row has a match, and names that do not exist are an error', async () => {
    expect(
      await kinds(
        { ...LINKING, values: [], formulas: [] },
        'select sum(quantity) from public.items where public.items.price > 0',
      ),
    ).toBe('');
    await expect(findings(over('order'), 'select 1')).rejects.toMatchObject(
      errorWith('usage', 'Did you mean public.orders?'),
    );
    await expect(findings({ tables: [] }, 'select 1')).rejects.toMatchObject(errorWith('usage', 'candidates'));
  });
});

describe('a value', () => {
  const linking = over('orders', { values: [SHIPPED] });
  test.each([
    ["state in ('Shipped')", ''],
    ["state = any ('{Shipped}')", ''],
    ["state = any (array['Shipped'])", ''],
    ["lower(trim(state)) = 'shipped'", ''],
    ["state ilike 'SHIPPED'", ''],
    ["state like 'Shippe%'", ''],
    ["state ~ '^S.*d$'", ''],
    ["state::varchar is not distinct from 'Shipped'", ''],
    ["state in (select s from (values ('Shipped')) v (s))", ''],
    ["1 = 1 and (state, 1) = ('Shipped', 1)", ''],
    ["state <> 'Shipped'", ''],
    ["state = 'Shipped' or total > 800", ''],
    ["true -- state = 'Shipped'", 'missing_value'],
    ["$$state = 'Shipped'$$ <> 'x'", 'missing_value'],
    ["lower(state) = 'Shipped'", 'missing_value'],
    ["state = 'Cancelled'", 'missing_value'],
    ["placed::text <> 'Shipped'", 'missing_value'],
    ["true order by state = 'Shipped'", 'missing_value'],
    ["state like 'Ship%'", 'unagreed_value'],
    ["state in ('Shipped', 'Cancelled')", 'unagreed_value'],
    ["state = 'Shipped' or state = 'Cancelled'", 'unagreed_value'],
    ["state = 'Shipped' or 1 = 1", 'no_effect'],
    ["state = 'Shipped' or total > 0", 'no_effect'],
    ["state = 'Shipped' or state <> 'Shipped'", 'no_effect'],
    ["state = 'Shipped' or state is not null", 'no_effect'],
    ["not (state <> 'Shipped' and false)", 'no_effect'],
    ["exists (select from orders where state = 'Shipped')", 'no_effect'],
    ["exists (select count(*) from orders s where s.id = o.id and state = 'Shipped')", 'no_effect'],
    ["case when state = 'Shipped' then true else true end", 'no_effect'],
    ["coalesce(true, state = 'Shipped')", 'no_effect'],
    ["true union select id from orders where state = 'Shipped'", 'no_effect'],
    ["true union all select id from orders where state = 'Shipped' and false", 'no_effect'],
  ])('where %s: %j', async (condition, expected) => {
    expect(await kinds(linking, `select id from orders o where ${condition}`)).toBe(expected);
  });

  test.each([
    ["select id from (select id, state = 'Shipped' as sent from orders) q where sent", ''],
    ["select id from (select id, state = 'Shipped' as sent from orders) q", 'missing_value'],
    ["select id, state = 'Shipped' from orders", 'missing_value'],
    ["select sum((state = 'Shipped')::int) from orders", ''],
    ["select sum(total * (state = 'Shipped')::int) from orders", ''],
    ["select count(case when state = 'Shipped' then 1 end) from orders", ''],
    ["select count(case when state = 'Shipped' then 1 else 0 end) from orders", 'no_effect'],
    ["select count(state = 'Shipped') from orders where state is not null", 'no_effect'],
    ["select sum(total) from orders having count(*) filter (where state = 'Shipped') > 0", 'no_effect'],
    ["select id from orders order by case when state = 'Shipped' then 0 else 1 end", 'no_effect'],
    ["select sum(o.total) from orders o full join orders s on s.id = o.id and o.state = 'Shipped'", 'no_effect'],
    ["select state, count(*) from orders group by 1 having state = 'Shipped'", ''],
    ["select count(*) + 0 * count(*) filter (where state = 'Shipped') from orders", 'missing_value'],
    ["select o.id, s.total from orders o left join orders s on s.id = o.id and s.state = 'Shipped'", ''],
    ["select o.id, s.total from orders o left join orders s on s.id = o.id and o.state = 'Shipped'", 'missing_value'],
    ["select o.id from orders o left join orders s on s.id = o.id and s.state = 'Shipped'", 'no_effect'],
    [
      "with recursive r as (select id from orders where state = 'Shipped' union all select id + 9 from r where id < 3) table r",
      '',
    ],
  ])('%s: %j', async (sql, expected) => {
    expect(await kinds(linking, sql)).toBe(expected);
  });

  test.each([
    ['include', "state = 'Shipped'", ''],
    ['include', "state <> 'Shipped'", 'missing_value'],
    ['include', "not state in ('Shipped')", 'missing_value'],
    ['include', "id not in (select id from orders where state = 'Shipped')", 'missing_value'],
    ['include', "id in (select id from orders where state = 'Shipped')", ''],
    ['include', "total > 2 and state = 'Shipped' or total > 800", 'missing_value'],
    ['include', "total > 60 and state = 'Shipped' or total < 9 and state = 'Shipped'", ''],
    ['exclude', "state is null or state <> 'Shipped'", ''],
    ['exclude', "state = 'Shipped'", 'missing_value'],
    ['exclude', "state is distinct from 'Shipped'", ''],
    ['exclude', "state not like 'Shippe%'", ''],
    ['exclude', "id not in (select id from orders where state = 'Shipped')", ''],
  ])('that is to %s, where %s: %j', async (filter, condition, expected) => {
    expect(
      await kinds(over('orders', { values: [{ ...SHIPPED, filter }] }), `select id from orders where ${condition}`),
    ).toBe(expected);
  });

  test.each([
    ['is_active', 'true', 'is_active', ''],
    ['is_active', 't', 'is_active is true', ''],
    ['is_active', 'false', 'not is_active', ''],
    ['is_active', 'true', 'id > 0', 'missing_value'],
    ['tags', 'big', "'big' = any (tags)", ''],
    ['tags', 'big', "tags @> '{big}'", ''],
    ['id', '2', 'id = 2.0', ''],
  ])('%s = %s, where %s: %j', async (column, value, condition, expected) => {
    const values = [{ column: `customers.${column}`, value }];
    expect(await kinds(over('customers', { values }), `select name from customers where ${condition}`)).toBe(expected);
  });

  test.each([
    ['include', "sum(case when state = 'Shipped' then total else 0 end)", ''],
    ['include', "100.0 * count(*) filter (where state = 'Shipped') / count(*)", ''],
    ['include', "sum(case when state = 'Shipped' then 0 else total end)", 'missing_value'],
    ['exclude', "sum(case when state = 'Shipped' then 0 else total end)", ''],
    ['exclude', "count(*) filter (where state = 'Shipped')", 'missing_value'],
  ])('that is to %s, in %s: %j', async (filter, output, expected) => {
    expect(await kinds(over('orders', { values: [{ ...SHIPPED, filter }] }), `select ${output} from orders`)).toBe(
      expected,
    );
  });

  test.each([
    ['id > 2', 'missing_value'],
    ['id >= 2', 'unagreed_value'],
    ['id between 2 and 2', ''],
  ])('a number whose rows are kept is no bound, in %s: %j', async (condition, expected) => {
    const values = [{ column: 'orders.id', value: '2', filter: 'include' }];
    expect(await kinds(over('orders', { values }), `select total from orders where ${condition}`)).toBe(expected);
  });

  test.each(["state ilike 'Shipped'", "lower(state) = 'shipped'"])(
    '%s takes in another spelling',
    async (condition) => {
      const { workspace } = await embedded(`${SHOP} insert into orders (id, state) values (7, 'shipped');`);
      const { findings: found } = await verifyQuery(workspace, linking, `select id from orders where ${condition}`);
      expect(found).toMatchObject([{ kind: 'unagreed_value', message: expect.stringContaining("'shipped'") }]);
    },
  );

  test('several may share an OR, even if the rows are the same without it', async () => {
    const values = ['FR', 'DE'].map((value) => ({ column: 'customers.country', value }));
    expect(
      await kinds(
        over('customers', { values }),
        "select name from customers where id < 3 and (country = 'FR' or country = 'DE')",
      ),
    ).toBe('');
  });

  test('is not quoted from the database where rows may not be seen', async () => {
    const { workspace } = await shop({ execution: { allow: [] } });
    const result = await verifyQuery(workspace, linking, "select id from orders where state like 'Ship%'");
    expect([result.ok, JSON.stringify(result).includes('Shipping')]).toEqual([false, false]);
  });
});

describe('a formula', () => {
  test('is compared on the real rows, where a wrong bound shows', async () => {
    const days = "create table days as select date '2024-01-01' + n as day from generate_series(0, 499) as n;";
    const linking = over('days', { formulas: [{ concept: 'in 2024', sql: 'extract(year from day) = 2024' }] });
    const { workspace } = await embedded(days);
    const until = async (last) =>
      (await verifyQuery(workspace, linking, `select count(*) from days where day between '2024-01-01' and '${last}'`))
        .ok;
    expect([await until('2024-12-31'), await until('2024-06-30')]).toEqual([true, false]);
  });

  test.each([
    [NET, 'select sum(-coalesce(o.refunded, 0) + o.total) from orders o', ''],
    [NET, 'select case when refunded is null then total else total - refunded end from orders', ''],
    [NET, 'select sum(total) - sum(coalesce(refunded, 0)) from orders', ''],
    [NET, 'select sum(total) - coalesce(sum(refunded), 0) from orders', ''],
    [NET, 'select round(t - r, 2) from (select total t, coalesce(refunded, 0) r from orders) q', ''],
    [NET, 'select sum(total - refunded) from orders', 'missing_formula'],
    [NET, 'select sum(total + coalesce(refunded, 0)) from orders', 'missing_formula'],
    [NET, `select sum(total) from (select total, ${NET} as net from orders) q`, 'missing_formula'],
    [NET, `select sum(total) from orders where ${NET} > 0 or true`, 'no_effect'],
    [HAS_ITEMS, 'select id from orders where id in (select order_id from items)', ''],
    [HAS_ITEMS, 'select id from orders', 'missing_formula'],
    ['orders.total - x.refunded', 'select total - refunded from orders', ''],
    ['sum(price * quantity)', 'select sum(s) from (select sum(quantity * price) s from items group by kind) q', ''],
    [
      'sum(total) / count(*)',
      'select sum(s) / sum(n) from (select sum(total) s, count(1) n from orders group by state) q',
      '',
    ],
    ['sum(total) / count(total)', 'select avg(total) from orders', ''],
    ['sum(total)', 'select sum(total) filter (where id > 1) from orders', ''],
    ['sum(total)', 'select sum(case when id > 1 then total end) from orders', ''],
    ['avg(total)', 'select avg(case when id > 1 then total else 0 end) from orders', 'missing_formula'],
    [`sum(${NET})`, `select sum(${NET}) over (order by id) from orders`, ''],
    ['(total - refunded) / total', 'select round((total - refunded) * 100.0 / nullif(total, 0), 1) from orders', ''],
    ['sum(total) / count(*)', 'select sum(total) / count(distinct id) from orders', ''],
    ['sum(total) / count(*)', 'select sum(total) / count(refunded) from orders', 'missing_formula'],
    ['avg(price * quantity)', 'select avg(price) * avg(quantity) from items', 'missing_formula'],
    ['total / refunded', 'select total / nullif(refunded, 0) from orders', ''],
    ['quantity::numeric / order_id', 'select 1.0 * quantity / order_id from items', ''],
    ['quantity::numeric / order_id', 'select quantity / order_id from items', 'missing_formula'],
    [
      "sum(case when state = 'Shipped' then total else 0 end)",
      "select sum(total) from orders where state = 'Shipped'",
      '',
    ],
    [
      "state = 'Shipped' and total > 10",
      "select id from (select * from orders where 10 < total) q where state in ('Shipped')",
      '',
    ],
    ["state = 'Shipped' and total > 10", "select id from orders where state = 'Shipped'", 'missing_formula'],
    [
      "state = 'Shipped' and total > 10",
      "select id from orders where state = 'Shipped' and total >= 10",
      'missing_formula',
    ],
    ["state = 'Shipped'", "select id from orders order by state = 'Shipped'", 'missing_formula'],
    ["state = 'Shipped'", "select id from orders where state <> 'Shipped'", 'missing_formula'],
    [
      'extract(year from placed) = 2025',
      "select id from orders where placed >= '2025-01-01' and placed < '2026-01-01'",
      '',
    ],
    [
      'extract(year from placed) = 2025',
      "select id from orders where placed between '2025-01-01' and '2026-01-01'",
      'missing_formula',
    ],
    [
      "select sum(total) from orders where state = 'Shipped'",
      "select sum(o.total) from orders o where o.state = 'Shipped'",
      '',
    ],
    ["select sum(total) from orders where state = 'Shipped'", 'select sum(total) from orders', 'missing_formula'],
    [
      'total - (select sum(price) from items where order_id = id)',
      'select total - (select sum(i.price) from items i where i.order_id = o.id) from orders o',
      '',
    ],
  ])('%s in %s: %j', async (formula, sql, expected) => {
    expect(await kinds(over('orders items', { formulas: [{ concept: 'it', sql: formula }] }), sql)).toBe(expected);
  });
});

describe('repeated rows', () => {
  const joins = [
    ['items.order_id', 'orders.id'],
    ['payments.order_id', 'orders.id'],
    ['orders.customer_id', 'customers.id'],
    ['order_list.id', 'orders.id'],
  ].map(([left, right]) => ({ left, right }));
  const fanOuts = async (sql) => {
    const found = await findings(over('customers orders items payments order_list', { joins }), sql);
    return found
      .flatMap(({ kind, message }) => (kind === 'missing_join' ? [] : (/turns (.*?)\. /.exec(message)?.[1] ?? message)))
      .join('; ');
  };
  const JOINED = 'from orders o join items i on i.order_id = o.id';
  test.each([
    [`select sum(total) ${JOINED}`, '3 rows of public.orders into 5'],
    [`select avg(total) ${JOINED} group by state`, '3 rows of public.orders into 5'],
    [`select kind, count(o.id) ${JOINED} group by 1`, '4 rows of public.orders into 5'],
    [`select sum(total) over () ${JOINED}`, '3 rows of public.orders into 5'],
    [`select sum(total) from (select * ${JOINED}) q`, '3 rows of public.orders into 5'],
    [
      `with j (t) as (select total, kind ${JOINED}) select sum(t) from j where kind = 'book'`,
      '1 row of public.orders into 2',
    ],
    ['select sum(amount) from payments join items using (order_id)', '3 rows of public.payments into 7'],
    ['select sum(total) from order_list, items where order_id = id', '3 rows of public.order_list into 5'],
    ['select count(name) from customers c left join orders on customer_id = c.id', '3 rows of public.customers into 6'],
    [
      'select sum(s) from (select order_id, sum(amount) s from payments group by 1) p join items using (order_id)',
      '2 rows of p into 4',
    ],
    [
      'select count(*) from items join payments using (order_id)',
      '4 rows of public.items into 7, and 3 rows of public.payments into 7',
    ],
    [
      `select name, (select sum(total) ${JOINED} where customer_id = c.id) from customers c`,
      '3 rows of public.orders into 5',
    ],
    ["select sum(total) from orders, unnest(array['a', 'b']) u (x)", '6 rows of public.orders into 12'],
    [`select sum(price * quantity), count(*), max(total), count(distinct o.id), sum(price / total) ${JOINED}`, ''],
    [`select sum(total) ${JOINED} where kind = 'pen'`, ''],
    [`select sum(case when kind = 'pen' then total else 0 end), sum(total) filter (where kind = 'desk') ${JOINED}`, ''],
    [`select sum(case when state = 'Shipped' then 1 else 0 end) ${JOINED}`, ''],
    ['select name, count(*), sum(total) from customers c left join orders on customer_id = c.id group by c.id', ''],
    ['select sum(total), sum(total) / s from orders, (select sum(amount) s from payments) p group by s', ''],
  ])('%s: %j', async (sql, expected) => {
    expect(await fanOuts(sql)).toBe(expected);
  });

  test('are found past the first rows, and a join without keys that repeats none is accepted', async () => {
    const { workspace } =
      await embedded(`create table facts as select n, n % 50 as day, case when n = 30000 then 1 else 0 end as shop from generate_series(1, 30000) n;
      create table days as select generate_series(0, 49) as day; create table shops as select * from (values (0), (1), (1)) v (shop)`);
    const verified = (table, key) =>
      verifyQuery(
        workspace,
        over(`facts ${table}`, { joins: [{ left: `facts.${key}`, right: `${table}.${key}` }] }),
        `select sum(n) from facts join ${table} using (${key})`,
      );
    expect([(await verified('days', 'day')).findings, (await verified('shops', 'shop')).findings[0].message]).toEqual([
      [],
      expect.stringContaining('30,000 rows of public.facts into 30,001'),
    ]);
  });
});

test.runIf(SERVER)('on a server, a login with a few columns is enough, and the checks end at the timeout', async () => {
  const db = await database(
    `${SHOP} create function slow() returns boolean language sql as 'select count(*) > 0 from pg_sleep(0.3)'`,
  );
  const url = await db.login(
    'grant select on orders to $me; grant select (order_id, price) on items to $me; grant select on payments to $me',
  );
  const { workspace } = await opened({
    relational: { transport: 'direct', url },
    execution: { statement_timeout_ms: 1000, allowed_functions: ['slow'] },
  });
  const linking = over('items payments', { joins: [{ left: 'items.order_id', right: 'payments.order_id' }] });
  const { findings: repeated } = await verifyQuery(
    workspace,
    linking,
    'select sum(price) from items join payments using (order_id)',
  );
  expect(repeated).toMatchObject([
    {
      kind: 'fan_out',
      subject: 'sum(price) takes rows of public.items more than once, in the join of public.items and public.payments.',
    },
  ]);
  const sql = "select id from orders where (select slow()) and (state = 'Shipped' or total > 800)";
  const values = Array.from({ length: 5 }, () => SHIPPED);
  const { findings: late } = await verifyQuery(workspace, over('orders', { values }), sql);
  expect(late).toContainEqual(
    expect.objectContaining({ kind: 'unverified', message: expect.stringContaining('after 1000 ms') }),
  );
});
