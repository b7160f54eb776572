import { createHash } from 'node:crypto';
import type { Cell, ResultSet } from './database.js';

/** A result with more rows than this is known only by their number. */
export const MAX_SUMMARIZED_ROWS = 100_000;

const DECIMAL = /^-?\d+(?:\.(\d+))?$/;
/** A sum of floating-point numbers differs in its last digits with the order in which rows are read. */
const LONG_FRACTION = /^-?\d+\.\d{6,}(e[+-]?\d+)?$/;
const NOT_A_QUANTITY =
  /(^|[_ ])(id|key|code|no|number|year|yr|month|mo|day|dow|hour|week|wk|quarter|qtr|rank|zip)$|[a-z]Id$/;
const HAS_NO_TOTAL = /^(avg|average|min|max)/;

/** Whether a numeric column of this name holds amounts, and not ids or parts of dates. */
export const isQuantityName = (name: string): boolean => !NOT_A_QUANTITY.test(name);

/** Takes a result's rows one batch at a time, and gives a digest that does not depend on their order, and totals. */
export class RowSummary {
  count = 0;
  private hash = 0n;
  /** For each column, its sum and its most decimal places, or undefined once it has held something else. */
  private readonly sums: ({ sum: number; places: number } | undefined)[] = [];

  add(rows: Cell[][]): void {
    for (const row of rows) {
      if (this.count++ >= MAX_SUMMARIZED_ROWS) continue;
      const rounded = row.map((cell) =>
        cell !== null && LONG_FRACTION.test(cell) ? String(Number(Number(cell).toPrecision(12))) : cell,
      );
      this.hash += createHash('sha256').update(JSON.stringify(rounded)).digest().readBigUInt64BE();
      for (const [at, cell] of row.entries()) {
        if (this.count === 1) this.sums[at] = { sum: 0, places: 0 };
        const [known, match] = [this.sums[at], cell === null ? undefined : DECIMAL.exec(cell)];
        if (cell !== null)
          this.sums[at] =
            known && match
              ? { sum: known.sum + Number(cell), places: Math.max(known.places, match[1]?.length ?? 0) }
              : undefined;
      }
    }
  }

  /** Passes batches on, and adds each on the way. */
  async *watching(batches: AsyncIterable<ResultSet>, onBatch?: (batch: ResultSet) => void): AsyncGenerator<ResultSet> {
    for await (const batch of batches) {
      this.add(batch.rows);
      onBatch?.(batch);
      yield batch;
    }
  }

  get digest(): string {
    return digestOf(this.count, BigInt.asUintN(64, this.hash).toString(16));
  }

  /** The total of each numeric column, unless its name says that it is no quantity or its digits would not be exact. */
  totals(columns: string[]): [column: string, total: string][] {
    if (this.count < 2 || this.count > MAX_SUMMARIZED_ROWS) return [];
    return columns.flatMap((name, at): [string, string][] => {
      const { sum = Number.NaN, places = 0 } = this.sums[at] ?? {};
      const shown = Math.min(places, 4);
      return Math.abs(sum) * 10 ** shown < 1e14 && isQuantityName(name) && !HAS_NO_TOTAL.test(name)
        ? [[name, sum.toFixed(shown)]]
        : [];
    });
  }
}

/** The digest of a result with this many rows. */
export const digestOf = (count: number, hash = ''): string =>
  count > MAX_SUMMARIZED_ROWS ? String(count) : `${count}:${hash}`;
