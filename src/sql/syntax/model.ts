import type { Node, SelectStmt, WithClause } from 'libpg-query';
import type { Table } from '../schema/table.js';

/** One SELECT of a statement, with its names resolved. */
export interface QueryBlock {
  statement: SelectStmt;
  /** The block around it, whose columns it may read. */
  parent?: QueryBlock;
  /** The WITH clauses that it can see, outermost first. */
  withs: WithClause[];
  sources: RowSource[];
  /** The two sides of a UNION, INTERSECT or EXCEPT. */
  branches: QueryBlock[];
  outputs: OutputColumn[];
  /** Its WHERE, HAVING and join conditions, split at each AND. USING and NATURAL are written out as equalities. */
  conditions: RowCondition[];
  /** The expressions of GROUP BY and of ORDER BY, where a position or an alias is replaced by what it stands for. */
  groupKeys: Node[];
  sortKeys: Node[];
  /** Whether it has GROUP BY, HAVING or an aggregate. */
  isGrouped: boolean;
}

/** A column of a block or a source. It has several expressions under UNION and VALUES, and none in a table. */
export interface OutputColumn {
  name: string;
  expressions: Node[];
}

/** A table, CTE, subquery or function in a FROM clause. */
export interface RowSource {
  alias: string;
  node: Node;
  owner: QueryBlock;
  table?: Table;
  block?: QueryBlock;
  /** The CTE's name, if it is one. */
  cte?: string;
  columns: OutputColumn[];
  /** Whether an outer join may give NULL in its place. */
  isOptional: boolean;
}

/** One condition on a block's rows. */
export interface RowCondition {
  node: Node;
  clause: 'where' | 'having' | 'on';
  /** For an outer join's condition, the sources whose rows it can remove. The other side's rows all stay. */
  optional?: RowSource[];
}

/** A column of a source, as a reference resolves to it. */
export interface SourceColumn {
  source: RowSource;
  column: OutputColumn;
}
