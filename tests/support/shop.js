// A small shop, and the linking of "the net total of shipped orders that have items", whose answer is 140.
export const SHOP = `
create table customers (id int primary key, name text, country text, is_active boolean not null, tags text[], secret text);
create table orders (id int primary key, customer_id int references customers, state text, total numeric, refunded numeric, placed date);
create table items (order_id int references orders, kind text, quantity int, price numeric);
create table payments (order_id int references orders, amount numeric);
create view order_list as table orders;
insert into customers values (1, 'Ann', 'FR', true, '{new,big}', 's'), (2, 'Bo', 'DE', false, '{old}', 's'), (3, 'Cy', null, true, '{}', 's');
insert into orders values (1, 1, 'Shipped', 100, 10, '2025-01-05'), (2, 1, 'Shipped', 50, null, '2024-12-31'),
  (3, 2, 'Cancelled', 900, 0, '2025-03-01'), (4, 3, 'Shipped', 7, 0, '2025-12-31'), (5, 2, null, 1, 0, '2026-01-01'), (6, 2, 'Shipping', 3, 0, '2025-06-01');
insert into items values (1, 'book', 1, 20), (1, 'book', 2, 30), (1, 'pen', 4, 5), (2, 'pen', 10, 5), (3, 'desk', 1, 900);
insert into payments values (1, 60), (1, 40), (2, 50);`;

export const NET = 'total - coalesce(refunded, 0)';
export const SHIPPED = { column: 'orders.state', value: 'Shipped' };
export const HAS_ITEMS = 'exists (select from items where order_id = orders.id)';
export const LINKING = {
  candidates: [{ table: 'orders' }, { table: 'items' }],
  joins: [{ left: 'items.order_id', right: 'orders.id' }],
  values: [SHIPPED],
  formulas: [{ concept: 'net', sql: NET }],
};
export const RIGHT = `select sum(${NET}) as net from orders where state = 'Shipped' and ${HAS_ITEMS}`;
