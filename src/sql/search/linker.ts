import { type Column, columnId, isText, type Table } from '../schema/table.js';
import { addScore, fuse, raiseScore, type Scores } from '../text/scores.js';
import { type TableJoin, findJoins } from './joins.js';
import { type WeightedText, KeywordIndex, sumScores } from '../text/keyword-index.js';
import { columnsWithWord, type ValueIndex, valuesWithin } from './value-index.js';
import { foldText, isStopWord } from '../text/words.js';

export interface TableColumn {
  table: Table;
  column: Column;
}

const ABOUT_TIME =
  /\b((19|20)\d\d|(hour|day|week|month|quarter|year)s?|today|yesterday|dates?|daily|weekly|monthly|when|latest|earliest|recent(ly)?)\b/i;

/**
 * Ranks the tables and columns that a question needs, by their words, their values, and what they join. The weights are
 * round figures, chosen on the bench's tuning half.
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

  /** `similar` are the vector store's scores. */
  tables(question: string, similar: Scores<Table> = new Map()): [Table, number][] {
    const byWord = this.tableWords.byWord(question);

    const byValue = this.byValue(question).map((places) => bestByGroup(places, ({ table }) => table));
    // The schema that explains most of the question is likely to hold all of its tables.
    const schemas = sumScores([...byWord, ...byValue].map((scores) => bestByGroup(scores, ({ schema }) => schema)));
    const best = Math.max(...schemas.values());
    const inContext = (scores: Scores<Table>): Scores<Table> =>
      new Map([...scores].map(([table, score]) => [table, score * ((schemas.get(table.schema) ?? 0) / best) ** 2]));
    const [lexical, value] = [sumScores(byWord.map(inContext).map(favourBest)), inContext(sumScores(byValue))];
    return fuse([
      [this.withNeighbours(lexical, sumScores([lexical, value])), 1],
      [value, 0.15],
      [similar, 1],
    ]);
  }

  columns(
    question: string,
    similar: Scores<TableColumn> = new Map(),
    similarTables?: Scores<Table>,
  ): [TableColumn, number][] {
    const ranked = this.tables(question, similarTables).slice(0, 50);
    const weights = new Map(ranked.map(([table], at) => [table, 1 / (1 + at / 2)]));
    const [words, value] = [this.columnWords.scores(question), sumScores(this.byValue(question))];
    const asksWhen = ABOUT_TIME.test(question);
    const unit = Math.log(1 + this.columnsById.size / 4);
    const lexical: Scores<TableColumn> = new Map(
      [...words].map(([place, score]) => [place, score * (0.1 + (weights.get(place.table) ?? 0))]),
    );
    for (const [table, weight] of weights) {
      const joining: Scores<string> = new Map();
      for (const { to, columns } of this.joins.get(table) ?? [])
        for (const id of columns) raiseScore(joining, id, weights.get(to) ?? 0);
      for (const [at, column] of table.columns.entries()) {
        const id = columnId(table, column);
        const prior = 0.8 * (joining.get(id) ?? 0) + columnPrior(column, at, asksWhen);
        addScore(lexical, this.columnsById.get(id) as TableColumn, unit * weight * prior);
      }
    }
    for (const [place, score] of value) value.set(place, score * (0.2 + (weights.get(place.table) ?? 0)));
    return fuse([
      [lexical, 1],
      [value, 0.3],
      [similar, 1],
    ]);
  }

  /** For each value that the question spells, or word of one, the columns that hold it. */
  private byValue(question: string): Scores<TableColumn>[] {
    const scored = (columns: Iterable<string>, weight: number): Scores<TableColumn> => {
      const places = [...new Set(columns)]
        .flatMap((id) => this.columnsById.get(id) ?? [])
        .filter(({ column }) => isText(column));
      const rarity = Math.log(1 + this.allTables.length / (places.length + 0.5));
      return new Map(places.map((place) => [place, weight * rarity]));
    };
    const whole = valuesWithin(this.values, question).filter(({ phrase }) => /\p{L}/u.test(phrase));
    const spelt = new Set(whole.flatMap(({ phrase }) => phrase.split(' ')));
    const others = [...new Set(foldText(question.slice(0, 2000)).split(' '))].filter(
      (word) => word.length > 3 && !isStopWord(word) && !spelt.has(word),
    );
    return [
      ...whole.map(({ phrase, cells }) =>
        scored(
          cells.map(({ column }) => column),
          phrase.includes(' ') ? 1 : 0.6,
        ),
      ),
      ...others.map((word) => scored(columnsWithWord(this.values, word), 0.15)),
    ];
  }

  /** A table gains from the two best that it joins, so one that lies between two is found though the question never names it. */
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

/** How likely a column of a needed table is to be used though the question does not name it: to label, count, filter or date the rows. */
function columnPrior({ name, category }: Column, place: number, asksWhen: boolean): number {
  const isTime = category === 'D' || /(year|month|day|date)$/i.test(name);
  return (
    0.6 +
    (/(name|title)$/i.test(name) ? 0.4 : 0) +
    (place === 0 ? 0.3 : 0) +
    (category === 'E' || /(status|type)$/i.test(name) ? 0.2 : 0) +
    (isTime && asksWhen ? 0.5 : 0)
  );
}

/** A word that one table explains well says little for another that merely has it too. */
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
