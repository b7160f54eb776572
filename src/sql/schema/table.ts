/** A column of a table or view. */
export interface Column {
  name: string;
  /** The name, quoted if SQL needs that. */
  quoted: string;
  type: string;
  /** PostgreSQL's category of the type: S for text, E for an enum, N for a number, and so on. */
  category: string;
  nullable: boolean;
  comment?: string;
  /** If its type is an enum, the labels in order. */
  labels?: string[];
}

/** A primary, unique or foreign key. */
export interface Key {
  kind: 'primary' | 'unique' | 'foreign';
  /** Names, quoted if SQL needs that. */
  columns: string[];
  /** What a foreign key references: a table's id, and its columns. */
  target?: { table: string; columns: string[] };
}

/** A table or view that the workspace shows. */
export interface Table {
  /** `schema.table`, quoted if SQL needs that. */
  id: string;
  schema: string;
  name: string;
  kind: 'table' | 'view' | 'materialized view' | 'partitioned table' | 'foreign table';
  comment?: string;
  /** The planner's estimate. */
  rows?: number;
  /** Whether it is on the search path, so that a query may leave out the schema. */
  onPath: boolean;
  columns: Column[];
  keys: Key[];
}

/** A column with its table. */
export type TableColumn = { table: Table; column: Column };

/** A column's values, the most frequent first, with the number of rows that hold each. */
export interface ColumnValues {
  column: string;
  values: string[];
  counts: ArrayLike<number>;
}

/** `schema.table.column`, quoted if SQL needs that. */
export const columnId = (table: Table, column: Column): string => `${table.id}.${column.quoted}`;
/** Whether a column is an array of strings or enum labels. */
export const isTextArray = ({ category, type, labels }: Column): boolean =>
  category === 'A' && (labels !== undefined || /^(text|character|citext)/.test(type));
/** Whether a column holds strings or enum labels, alone or in arrays. */
export const isText = (column: Column): boolean => 'SE'.includes(column.category) || isTextArray(column);
