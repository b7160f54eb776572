export interface Column {
  name: string;
  /** As SQL must spell it. */
  quoted: string;
  type: string;
  /** PostgreSQL's category of the type: S for text, E for an enum, N for a number, and so on. */
  category: string;
  nullable: boolean;
  comment?: string;
  /** Of its enum, in their order. */
  labels?: string[];
}

export interface Key {
  kind: 'primary' | 'unique' | 'foreign';
  /** As SQL must spell them. */
  columns: string[];
  /** Of a foreign key: the table's id, and its columns. */
  target?: { table: string; columns: string[] };
}

export interface Table {
  /** With its schema, as SQL must spell it. */
  id: string;
  schema: string;
  name: string;
  kind: 'table' | 'view' | 'materialized view' | 'partitioned table' | 'foreign table';
  comment?: string;
  /** The planner's estimate. */
  rows?: number;
  /** Whether its bare name finds it. */
  onPath: boolean;
  columns: Column[];
  keys: Key[];
}

/** A column's values, the most frequent first, with the number of rows that hold each. */
export interface ColumnValues {
  column: string;
  values: string[];
  counts: ArrayLike<number>;
}

export const columnId = (table: Table, column: Column): string => `${table.id}.${column.quoted}`;
export const isTextArray = ({ category, type, labels }: Column): boolean =>
  category === 'A' && (labels !== undefined || /^(text|character|citext)/.test(type));
export const isText = (column: Column): boolean => 'SE'.includes(column.category) || isTextArray(column);
