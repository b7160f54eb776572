import type { Node, SelectStmt } from 'libpg-query';
import type { ResultSet } from '../db/database.js';
import type { SchemaCatalog } from '../postgres/catalog.js';
import { deparse } from '../syntax/deparse.js';
import { rewrite } from '../syntax/nodes.js';
import { ResolvedQuery } from '../syntax/resolve.js';
import type { ProbeRunner, ResultSummary } from '../workspace/queries.js';
import { withoutSchemas } from './block-query.js';
import { type ExpressionUse, UseFinder } from './uses.js';

/** A query under verification: its resolved tree, what its result depends on, and a way to run variants of it. */
export class Inspection {
  readonly query: ResolvedQuery;
  readonly reached: UseFinder;

  constructor(
    private readonly tree: SelectStmt,
    readonly catalog: SchemaCatalog,
    private readonly probes: ProbeRunner,
    /** The query's own result. */
    readonly result: ResultSummary,
  ) {
    this.query = new ResolvedQuery(tree, (schema, name) => catalog.relation(schema, name));
    this.reached = new UseFinder(this.query);
  }

  get uses(): ExpressionUse[] {
    return this.reached.uses;
  }

  /** Whether a finding may quote values from the database. */
  get showsValues(): boolean {
    return this.probes.showsValues;
  }

  /** Runs a test query. It passes the guard, and all of them together have the time that one query has. */
  rows(sql: string): Promise<ResultSet['rows']> {
    return this.probes.rows(sql);
  }

  /** Whether the result is the same once some nodes are replaced. */
  async isSameWith(replace: (node: Node) => Node | undefined): Promise<boolean> {
    return (
      (await this.probes.digest(await deparse(withoutSchemas(rewrite(this.tree, replace))))) === this.result.digest
    );
  }
}
