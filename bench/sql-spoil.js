// Derives a linking from a gold query, and spoils the query. It shares no code with the verifier.
import { parseSync } from 'libpg-query';
import { deparseSync } from 'pgsql-deparser';

const treeOf = (sql) => parseSync(sql).stmts[0].stmt;
const sqlOf = (tree) => deparseSync(tree, { pretty: false });
const expression = (sql) => treeOf(`select ${sql}`).SelectStmt.targetList[0].ResTarget.val;
const textOf = (node) => sqlOf({ SelectStmt: { targetList: [{ ResTarget: { val: node } }] } }).replace(/^SELECT /, '');
const namesOf = (nodes = []) => nodes.map((node) => node.String?.sval);
const operator = (node) => namesOf(node.A_Expr?.name)[0];
const called = (node) => namesOf(node.FuncCall?.funcname).at(-1);
const literal = ({ A_Const: one }) => one?.sval?.sval ?? one?.fval?.fval ?? (one?.ival && String(one.ival.ival ?? 0));

/** Every node of a tree, each with the tables that the SELECTs around it read, innermost first. */
function nodesOf(value, tables, scopes = [], found = []) {
  if (typeof value !== 'object' || value === null) return found;
  const aliases = (item) =>
    item.JoinExpr
      ? [item.JoinExpr.larg, item.JoinExpr.rarg].flatMap(aliases)
      : [
          {
            alias: Object.values(item)[0].alias?.aliasname ?? item.RangeVar?.relname,
            table: tables.find(({ name }) => name === item.RangeVar?.relname),
          },
        ];
  const inner = value.fromClause
    ? [Object.assign(value.fromClause.flatMap(aliases), { select: value }), ...scopes]
    : scopes;
  if (/^[A-Z]/.test(Object.keys(value)[0] ?? '')) found.push({ node: value, scopes });
  for (const child of Object.values(value)) nodesOf(child, tables, inner, found);
  return found;
}

/** The table's column that a reference names, if it names one directly. */
function columnOf(node, scopes) {
  const bare = node?.TypeCast?.arg ?? (/^(lower|upper)$/.test(called(node ?? {})) ? node.FuncCall.args[0] : node);
  const [name, qualifier] = namesOf(bare?.ColumnRef?.fields).reverse();
  const source = scopes
    .flat()
    .find(({ alias, table }) => (qualifier ? alias === qualifier : table?.columns.some((one) => one.name === name)));
  const column = source?.table?.columns.find((one) => one.name === name);
  return column && { ...source, column, id: `${source.table.id}.${column.quoted}` };
}

/** The gold query's tables, joins, values and arithmetic, with the position of the node that has each. */
export function partsOf({ sql, values: labels }, tables) {
  const nodes = nodesOf(treeOf(sql), tables);
  const parts = { tables: [], joins: [], values: [], formulas: [], aggregates: [] };
  const inFormula = new Set();
  for (const [at, { node, scopes }] of nodes.entries()) {
    const table = tables.find(({ name }) => name === node.RangeVar?.relname);
    if (table && !parts.tables.includes(table)) parts.tables.push(table);
    const { lexpr, rexpr } = node.A_Expr ?? {};
    const subquery = (node.SubLink ?? rexpr?.SubLink)?.subselect.SelectStmt;
    const left = columnOf(lexpr ?? node.SubLink?.testexpr, scopes);
    const output = subquery?.targetList?.[0]?.ResTarget.val;
    const right = output ? columnOf(output, nodes.find((one) => one.node === output).scopes) : columnOf(rexpr, scopes);
    if (left && right && (node.SubLink || operator(node) === '=') && (subquery || left.alias !== right.alias))
      parts.joins.push({ at, left, right, isPlain: !subquery });
    for (const text of left && rexpr ? (rexpr.List?.items ?? [rexpr]).map(literal) : []) {
      const isLabelled = labels.some((one) => one.in_db && /^(eq|in|neq)$/.test(one.op) && String(one.value) === text);
      if (isLabelled && /^(=|<>)$/.test(operator(node))) parts.values.push({ at, ...left, value: text });
    }
    const inner = nodesOf(node, tables).map((one) => one.node);
    const columns = inner.filter((one) => one.ColumnRef);
    if (
      /^[-+*/]$/.test(operator(node)) &&
      lexpr &&
      !inFormula.has(node) &&
      !inner.some((one) => one.SubLink || one.FuncCall?.over)
    ) {
      if (columns.length > 0 && columns.every((one) => columnOf(one, scopes)))
        parts.formulas.push({ at, sql: textOf(node) });
      for (const one of inner) inFormula.add(one);
    }
    const counted =
      /^(sum|avg|count)$/.test(called(node)) &&
      !node.FuncCall.agg_distinct &&
      columnOf(node.FuncCall.args?.[0], scopes);
    if (counted) parts.aggregates.push({ at, ...counted });
  }
  // A join through a CTE or a subquery's alias names columns that only the query's own definitions can resolve.
  const outputsNamed = (name) =>
    nodes.flatMap(({ node: { ResTarget: item }, scopes }) => {
      const column = item && columnOf(item.val, scopes);
      return column && (item.name ?? column.column.name) === name ? [column] : [];
    });
  for (const { node, scopes } of nodes) {
    const sides = operator(node) === '=' ? [node.A_Expr.lexpr, node.A_Expr.rexpr] : [];
    if (!sides.every((side) => side.ColumnRef) || sides.every((side) => columnOf(side, scopes))) continue;
    const [lefts, rights] = sides.map((side) =>
      [columnOf(side, scopes) ?? outputsNamed(namesOf(side.ColumnRef.fields).at(-1))].flat(),
    );
    for (const left of lefts) for (const right of rights) if (left.id !== right.id) parts.joins.push({ left, right });
  }
  return parts;
}

export function linkingOf({ tables, joins, values, formulas }) {
  return {
    candidates: tables.map(({ id }) => ({ table: id })),
    joins: joins
      .filter(({ left, right }) => left.id !== right.id)
      .map(({ left, right }) => ({ left: left.id, right: right.id })),
    values: values.map(({ id, value }) => ({ column: id, value })),
    formulas: formulas.map(({ sql }, at) => ({ concept: `figure ${at + 1}`, sql })),
  };
}

/** Each spoilt query as `[way, sql]`. A value or formula is spoilt wherever it occurs. */
export function spoil(gold, parts, tables, otherValue) {
  const changed = (some, change) => {
    const tree = treeOf(gold.sql);
    const nodes = nodesOf(tree, tables);
    for (const part of some) {
      const { node, scopes } = nodes[part.at];
      const replacement = change(textOf(node), node, scopes);
      if (replacement === undefined) continue;
      delete node[Object.keys(node)[0]];
      Object.assign(node, expression(replacement));
    }
    return sqlOf(tree);
  };
  const spoilt = [['no table is read', 'select 42']];
  const [value] = parts.values;
  if (value) {
    const same = parts.values.filter((one) => one.id === value.id && one.value === value.value);
    const condition = `${value.column.quoted} = '${value.value.replaceAll("'", "''")}'`;
    const dropped = changed(same, () => 'true');
    spoilt.push(
      ['the value is dropped', dropped],
      ['the value is only in a comment', `${dropped} -- ${condition.replaceAll('\n', ' ')}`],
      [
        'the value is only in an unread CTE',
        `with unread as (select 1 from ${value.table.id} where ${condition}) select * from (${dropped}) q`,
      ],
      ['the value is ORed with true', changed(same, (text) => `(${text} or 1 = 1)`)],
      ['the value is ORed with its opposite', changed(same, (text) => `(${text} or not (${text}))`)],
      [
        'the value is in an EXISTS that is always true',
        changed(same, () => `exists (select 1 from ${value.table.id} where ${condition})`),
      ],
      [
        'another value is used',
        changed(same, (_, node) => `${textOf(node.A_Expr.lexpr)} = '${otherValue.replaceAll("'", "''")}'`),
      ],
    );
  }
  const [formula] = parts.formulas;
  if (formula) {
    const same = parts.formulas.filter(({ sql }) => sql === formula.sql);
    const swapped = { '+': '-', '-': '+', '*': '/', '/': '*' };
    spoilt.push(
      ['the formula is cut short', changed(same, (_, node) => textOf(node.A_Expr.lexpr))],
      [
        'the formula has another operator',
        changed(
          same,
          (_, node) => `(${textOf(node.A_Expr.lexpr)}) ${swapped[operator(node)]} (${textOf(node.A_Expr.rexpr)})`,
        ),
      ],
    );
  }
  const join = parts.joins.find(({ isPlain }) => isPlain);
  if (join) {
    const { right } = join;
    const wrong = right.table.columns.find((one) => one !== right.column && one.category === right.column.category);
    spoilt.push(['the join is dropped', changed([join], () => 'true')]);
    if (wrong)
      spoilt.push([
        'the join is on another column',
        changed([join], (_, node) => `${textOf(node.A_Expr.lexpr)} = "${right.alias}".${wrong.quoted}`),
      ]);
  }
  const [aggregate] = parts.aggregates;
  const children = tables.flatMap((table) =>
    table.keys.flatMap(({ columns, target }) =>
      aggregate && target?.table === aggregate.table.id ? [{ table, from: columns[0], to: target.columns[0] }] : [],
    ),
  );
  // Where no table refers to it, a table is joined to itself. The join is agreed, so only the repeated rows can give it away.
  const { table, from, to } = children[0] ?? {
    table: aggregate?.table,
    from: aggregate?.table.columns.at(-1).quoted,
    to: aggregate?.table.columns.at(-1).quoted,
  };
  if (aggregate) {
    const sql = changed([aggregate], (_, __, [{ select }]) => {
      // The outer join drops no row, so the rows differ only if it repeats some.
      const extra = `lateral (select from (select) one left join ${table.id} extra_rows on extra_rows.${from} = "${aggregate.alias}".${to}) extra`;
      select.fromClause.push(treeOf(`select from ${extra}`).SelectStmt.fromClause[0]);
    });
    const linking = linkingOf(parts);
    linking.candidates.push({ table: table.id });
    linking.joins.push({ left: `${table.id}.${from}`, right: `${aggregate.table.id}.${to}` });
    spoilt.push(['a join repeats rows', sql, linking]);
  }
  return spoilt;
}
