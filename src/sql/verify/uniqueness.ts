import type { Node } from 'libpg-query';
import type { Table } from '../schema/table.js';
import { tableColumnOf } from '../syntax/lineage.js';
import type { OutputColumn, QueryBlock, RowSource, SourceColumn } from '../syntax/model.js';
import { constantOf, nodeAs, operatorOf } from '../syntax/nodes.js';
import { fingerprint } from '../syntax/parse.js';
import type { ResolvedQuery } from '../syntax/resolve.js';
import { keepsRows, type RowPath } from './row-ids.js';

/** Says whether no two rows of a table share the values of these columns, given by their quoted names. */
export type UniquenessTest = (table: Table, columns: string[]) => Promise<boolean>;

/** The test that needs no query: the columns include a declared key. */
export const hasDeclaredKey: UniquenessTest = async ({ keys }, columns) =>
  keys.some((key) => key.kind !== 'foreign' && key.columns.every((name) => columns.includes(name)));

/** Proves from keys and join conditions that a block's FROM clause does not repeat rows. */
export class UniquenessProver {
  constructor(
    private readonly query: ResolvedQuery,
    private readonly isUnique: UniquenessTest,
  ) {}

  /** Whether the rows at the end of these paths, with the values of `fixed`, occur at most once among the block's rows. */
  async occursOnce(block: QueryBlock, paths: RowPath[], fixed: Node[] = []): Promise<boolean> {
    const known = new Set(fixed.flatMap((node) => this.bareColumn(node)?.column ?? []));
    const pending = new Set(block.sources);
    const settle = (source: RowSource): void => {
      pending.delete(source);
      for (const column of source.columns) known.add(column);
    };
    for (const source of block.sources) {
      const rests = paths.flatMap(([first, ...rest]) => (first === source ? [rest] : []));
      const isWhole = rests.some((rest) => rest.length === 0);
      if (isWhole || (rests.length > 0 && source.block && (await this.occursOnce(source.block, rests)))) settle(source);
    }
    for (let size = -1; size !== known.size && pending.size > 0; ) {
      size = known.size;
      this.addEquated(block, known);
      for (const source of pending) if (await this.isDetermined(source, known)) settle(source);
    }
    return pending.size === 0;
  }

  /** Adds each column that a condition equates with a constant, an outer block's column or a known column. */
  private addEquated(block: QueryBlock, known: Set<OutputColumn>): void {
    const isKnown = (node: Node): boolean => {
      const reference = this.bareColumn(node);
      return reference
        ? known.has(reference.column) || reference.source.owner !== block
        : constantOf(node) !== undefined;
    };
    for (const { node, clause, optional } of block.conditions) {
      const { kind, lexpr, rexpr } = nodeAs(node, 'A_Expr') ?? {};
      if (clause === 'having' || kind !== 'AEXPR_OP' || operatorOf(node) !== '=' || !lexpr || !rexpr) continue;
      for (const [one, other] of [
        [lexpr, rexpr],
        [rexpr, lexpr],
      ] as const) {
        const reference = this.bareColumn(one);
        // An outer join keeps the rows of one side even where its condition is false.
        const holds = !optional || (reference && optional.includes(reference.source)) || 'ColumnRef' in other;
        if (reference && holds && isKnown(other)) known.add(reference.column);
      }
    }
  }

  private async isDetermined(source: RowSource, known: Set<OutputColumn>): Promise<boolean> {
    const columns = source.columns.filter((column) => known.has(column));
    const { table, block } = source;
    if (table)
      return (
        columns.length > 0 &&
        this.isUnique(
          table,
          columns.flatMap((column) => tableColumnOf({ source, column })?.column.quoted ?? []),
        )
      );
    if (!block || block.branches.length > 0) return false;
    if (constantOf(block.statement.limitCount) === '1') return true;
    const expressions = columns.flatMap((column) => column.expressions);
    if (keepsRows(block)) return this.occursOnce(block, [], expressions);
    const keys = block.isGrouped ? block.groupKeys : block.outputs.flatMap((output) => output.expressions);
    const spellings = expressions.map(fingerprint);
    return keys.every((key) => spellings.includes(fingerprint(key)));
  }

  private bareColumn(node: Node): SourceColumn | undefined {
    const [reference, other] = this.query.columnsOf(node);
    return other ? undefined : reference;
  }
}
