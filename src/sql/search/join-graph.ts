import type { Table } from '../schema/table.js';
import { raiseScore, type Scores } from '../text/scores.js';
import type { ColumnTraits } from './column-traits.js';
import type { Join } from './joins.js';

/** Which tables join which, and on what columns. */
export class JoinGraph {
  private readonly byTable = new Map<Table, Scores<Table>>();
  private readonly byColumn = new Map<ColumnTraits, Scores<Table>>();

  constructor(joins: Join[]) {
    for (const [one, other, confidence] of joins) {
      this.add(one, other.table, confidence);
      this.add(other, one.table, confidence);
    }
  }

  /** The tables that join a table, each with the confidence of that join. */
  neighbours(table: Table): Scores<Table> {
    return this.byTable.get(table) ?? new Map();
  }

  /** The tables that join on a column, each with the confidence of that join. */
  joinedOn(column: ColumnTraits): Scores<Table> {
    return this.byColumn.get(column) ?? new Map();
  }

  /** Gives each table the best score within `steps` joins of it. Each join lowers a score by `decay` and its confidence. */
  spread(scores: Scores<Table>, steps: number, decay: number): Scores<Table> {
    const reached = new Map(scores);
    let raised = scores;
    for (let step = 0; step < steps; step++) {
      const next: Scores<Table> = new Map();
      for (const [table, score] of raised) {
        this.byTable.get(table)?.forEach((confidence, other) => {
          const passed = score * confidence * decay;
          if (passed <= (reached.get(other) ?? 0)) return;
          reached.set(other, passed);
          next.set(other, passed);
        });
      }
      raised = next;
    }
    return reached;
  }

  private add(column: ColumnTraits, to: Table, confidence: number): void {
    const [ofTable, ofColumn] = [this.neighbours(column.table), this.joinedOn(column)];
    raiseScore(ofTable, to, confidence);
    raiseScore(ofColumn, to, confidence);
    this.byTable.set(column.table, ofTable);
    this.byColumn.set(column, ofColumn);
  }
}
