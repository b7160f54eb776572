import { type Column, columnId, isText, type Table, type TableColumn } from '../schema/table.js';
import { KeywordIndex, type WeightedText } from '../text/keyword-index.js';
import { addScore, fuse, raiseScore, type Scores, sumScores } from '../text/scores.js';
import { foldText, isStopWord } from '../text/words.js';
import { findJoins, type TableJoin } from './joins.js';
import { columnsWithWord, type ValueIndex, valuesWithin } from './value-index.js';

const ABOUT_TIME =
  /\b((19|20)\d\d|(hour|day|week|month|quarter|year)s?|today|yesterday|dates?|daily|weekly|monthly|when|latest|earliest|recent(ly)?)\b/i;

/**
 * Ranks the tables and columns that a question needs, by their words, their values and their joins. The weights are
 * round figures, chosen on the tuning half of the benchmark.
 */
export class SchemaLinker {
  readonly columnsById = new Map<string, TableColumn>();
  private readonly joins: Map<Table, TableJoin[]>;
  private readonly tableWords: KeywordIndex<Table>;
  private readonly columnWords: KeywordIndex<TableColumn>;

  constructor(
    private readonly allTables: Table[],
    private readonly values: ValueIndex,
  ) {
    for (const table of allTables)
      for (const column of table.columns) this.columnsById.set(columnId(table, column), { table, column });
    this.joins = findJoins(allTables);
    this.tableWords = new KeywordIndex(allTables, ({ name, schema, comment, columns }) => [
      [name, 1],
      [comment, 0.8],
      [schema, 0.2],
      ...columns.flatMap((column): WeightedText[] => [
        [column.name, 0.5],
        [column.comment, 0.4],
      ]),
    ]);
    this.columnWords = new KeywordIndex([...this.columnsById.values()], ({ column }) => [
      [column.name, 1],
      [column.comment, 0.8],
    ]);
  }

  /** Tables, best first. `similar` holds the vector store's scores. */
  tables(question: string, similar: Scores<Table>): [Table, number][] {
    const byWord = this.tableWords.byWord(question);
    const byValue = this.byValue(question).map((entries) => bestByGroup(entries, ({ table }) => table));
    // The schema that explains most of the question is likely to hold all of its tables.
    const schemas = sumScores([...byWord, ...byValue].map((scores) => bestByGroup(scores, ({ schema }) => schema)));
    const best = Math.max(...schemas.values());
    const inContext = (scores: Scores<Table>): Scores<Table> =>
      new Map([...scores].map(([table, score]) => [table, score * ((schemas.get(table.schema) ?? 0) / best) ** 2]));
    const [lexical, value] = [sumScores(byWord.map(inContext).map(favourBest)), inContext(sumScores(byValue))];
    return fuse([this.withNeighbours(lexical, sumScores([lexical, value])), 1], [value, 0.15], [similar, 1]);
  }

  /** Columns, best first. It takes the vector store's scores for columns and for tables. */
  columns(question: string, similar: Scores<TableColumn>, similarTables: Scores<Table>): [TableColumn, number][] {
    const ranked = this.tables(question, similarTables).slice(0, 50);
    const weights = new Map(ranked.map(([table], at) => [table, 1 / (1 + at / 2)]));
    const [words, value] = [this.columnWords.scores(question), sumScores(this.byValue(question))];
    const asksAboutTime = ABOUT_TIME.test(question);
    const unit = Math.log(1 + this.columnsById.size / 4);
    const lexical: Scores<TableColumn> = new Map(
      [...words].map(([entry, score]) => [entry, score * (0.1 + (weights.get(entry.table) ?? 0))]),
    );
    for (const [table, weight] of weights) {
      const joining: Scores<string> = new Map();
      for (const { to, columns } of this.joins.get(table) ?? [])
        for (const id of columns) raiseScore(joining, id, weights.get(to) ?? 0);
      for (const [at, column] of table.columns.entries()) {
        const id = columnId(table, column);
        const prior = 0.8 * (joining.get(id) ?? 0) + columnPrior(column, at, asksAboutTime);
        addScore(lexical, this.columnsById.get(id) as TableColumn, unit * weight * prior);
      }
    }
    for (const [entry, score] of value) value.set(entry, score * (0.2 + (weights.get(entry.table) ?? 0)));
    return fuse([lexical, 1], [value, 0.3], [similar, 1]);
  }

  /** For each stored value that the question mentions, whole or by one word, the columns that hold it. */
  private byValue(question: string): Scores<TableColumn>[] {
    const scored = (columns: Iterable<string>, weight: number): Scores<TableColumn> => {
      const entries = [...new Set(columns)]
        .flatMap((id) => this.columnsById.get(id) ?? [])
        .filter(({ column }) => isText(column));
      const rarity = Math.log(1 + this.allTables.length / (entries.length + 0.5));
      return new Map(entries.map((entry) => [entry, weight * rarity]));
    };
    const whole = valuesWithin(this.values, question).filter(({ phrase }) => /\p{L}/u.test(phrase));
    const matched = new Set(whole.flatMap(({ phrase }) => phrase.split(' ')));
    const others = [...new Set(foldText(question.slice(0, 2000)).split(' '))].filter(
      (word) => word.length > 3 && !isStopWord(word) && !matched.has(word),
    );
    const columnOf = ({ column }: { column: string }): string => column;
    return [
      ...whole.map(({ phrase, cells }) => scored(cells.map(columnOf), phrase.includes(' ') ? 1 : 0.6)),
      ...others.map((word) => scored(columnsWithWord(this.values, word), 0.15)),
    ];
  }

  /** A table gains from its two best neighbours, so a join table is found even if the question never names it. */
  private withNeighbours(own: Scores<Table>, known: Scores<Table>): Scores<Table> {
    const scores = new Map(own);
    for (const [table, joins] of this.joins) {
      const [first = 0, second = 0] = [...new Set(joins.map(({ to }) => to))]
        .map((other) => known.get(other) ?? 0)
        .sort((a, b) => b - a);
      if (first > 0) addScore(scores, table, 0.2 * first + 0.2 * second);
    }
    return scores;
  }
}

/** How likely a query is to use a column that the question does not name, to label, count, filter or date rows. */
function columnPrior({ name, category }: Column, position: number, asksAboutTime: boolean): number {
  const isTime = category === 'D' || /(year|month|day|date)$/i.test(name);
  return (
    0.6 +
    (/(name|title)$/i.test(name) ? 0.4 : 0) +
    (position === 0 ? 0.3 : 0) +
    (category === 'E' || /(status|type)$/i.test(name) ? 0.2 : 0) +
    (isTime && asksAboutTime ? 0.5 : 0)
  );
}

/** Lowers each score in proportion to the best, so a word counts mainly for the table that matches it best. */
function favourBest<T>(scores: Scores<T>): Scores<T> {
  const best = [...scores.values()].reduce((most, score) => Math.max(most, score), 0);
  return new Map([...scores].map(([item, score]) => [item, (score * score) / best]));
}

/** The best score of each group. */
function bestByGroup<T, G>(scores: Scores<T>, groupOf: (item: T) => G): Scores<G> {
  const best: Scores<G> = new Map();
  for (const [item, score] of scores) raiseScore(best, groupOf(item), score);
  return best;
}
