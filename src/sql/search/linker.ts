import { isText, type Table, type TableColumn } from '../schema/table.js';
import { KeywordIndex, type WeightedText } from '../text/keyword-index.js';
import { bestByGroup, fuse, mapScores, raiseScore, relativeScores, type Scores } from '../text/scores.js';
import { foldText, isStopWord } from '../text/words.js';
import { scoreColumns } from './column-scores.js';
import { type ColumnTraits, traitsOf } from './column-traits.js';
import { JoinGraph } from './join-graph.js';
import { findJoins } from './joins.js';
import { MentionFinder, type Mentions } from './mentions.js';
import type { RelatedText } from './related-texts.js';
import { scoreTables } from './table-scores.js';
import { columnsWithWord, type ValueIndex, valuesWithin } from './value-index.js';

/** Columns are looked for mainly in this many of the best tables. */
const LIKELY_TABLES = 50;
/** The weight of a value that a question spells in several words or in one, and of a word that is part of a value. */
const VALUE = { phrase: 1, word: 0.5, part: 0.15 };
/** What the weight of a value is multiplied by if it has a typo, and when it ranks tables and not columns. */
const VALUE_SCALE = { typo: 0.4, tables: 0.6 };
/** The weight of being named by a text that fully matches the question, where 1 is a typical match of a word. */
const NAMED = 1.5;
const FEW_TABLES = 5;

/**
 * Ranks the tables and columns that a question needs, by their words, their values and their joins. The weights here
 * and in the files that this imports are round figures, chosen on the tuning half of the benchmark.
 */
export class SchemaLinker {
  readonly columnsById: Map<string, ColumnTraits>;
  private readonly traits: Map<Table, ColumnTraits[]>;
  private readonly graph: JoinGraph;
  private mentions?: MentionFinder;
  private readonly tableWords: KeywordIndex<Table>;
  private readonly columnWords: KeywordIndex<ColumnTraits>;

  constructor(
    allTables: Table[],
    private readonly values: ValueIndex,
  ) {
    this.traits = traitsOf(allTables, values);
    this.columnsById = new Map([...this.traits.values()].flat().map((column) => [column.id, column]));
    this.graph = new JoinGraph(findJoins(this.traits, values));
    this.tableWords = new KeywordIndex(allTables, ({ name, schema, comment, columns }) => [
      [name, 1],
      [comment, 0.8],
      [schema, 0.2],
      ...columns.flatMap((column): WeightedText[] => [
        [column.name, 0.6],
        [column.comment, 0.4],
      ]),
    ]);
    this.columnWords = new KeywordIndex([...this.columnsById.values()], ({ column }) => [
      [column.name, 1],
      [column.comment, 0.8],
    ]);
  }

  /** Tables, best first. `similar` holds the vector store's scores. */
  tables(question: string, similar: Scores<Table>, related: RelatedText[] = []): [Table, number][] {
    return fuse([this.tableScores(question, this.byValue(question), this.namedIn(related)), 1], [similar, 1]);
  }

  /** Columns, best first. It takes the vector store's scores for columns and for tables. */
  columns(
    question: string,
    similar: Scores<TableColumn>,
    similarTables: Scores<Table>,
    related: RelatedText[] = [],
  ): [TableColumn, number][] {
    const [byValue, named] = [this.byValue(question), this.namedIn(related)];
    const shares = relativeScores(this.tableScores(question, byValue, named));
    const ranked = fuse([shares, 1], [similarTables, 1]).slice(0, LIKELY_TABLES);
    const tables = new Map(
      ranked.map(([table], at) => {
        const byRank = 1 / (1 + at / 2);
        // A table that is found by its vector may have no score by words, so there its rank stands in.
        const share = Math.max(shares.get(table) ?? 0, similarTables.has(table) ? byRank : 0);
        return [table, { weight: 0.25 * byRank + 0.75 * share, columns: this.traits.get(table) ?? [] }];
      }),
    );
    const unit = typicalScore(this.columnsById.size);
    const terms = [...this.columnWords.byWord(question), ...byValue, mapScores(named.columns, (score) => score * unit)];
    return fuse<TableColumn>([scoreColumns({ question, tables, terms, unit }, this.graph), 1], [similar, 1]);
  }

  private tableScores(question: string, byValue: Scores<ColumnTraits>[], named: Mentions): Scores<Table> {
    const values = byValue
      .map((columns) => bestByGroup(columns, ({ table }) => table))
      .map((tables) => mapScores(tables, (score) => score * VALUE_SCALE.tables));
    const byName = mapScores(named.tables, (score) => score * typicalScore(this.traits.size));
    return scoreTables([...this.tableWords.byWord(question), ...values, byName], this.graph);
  }

  /** The tables and columns that the texts name, each scored by the most relevant of them. */
  private namedIn(related: RelatedText[]): Mentions {
    const named: Mentions = { tables: new Map(), columns: new Map() };
    for (const { prose, sql, relevance } of related) {
      this.mentions ??= new MentionFinder(this.traits);
      const { tables, columns } = this.mentions.find(prose, sql);
      // A text that lists many tables says less about each.
      const weight = NAMED * relevance ** 1.5 * Math.min(1, Math.sqrt(FEW_TABLES / tables.size));
      for (const [table, confidence] of tables) raiseScore(named.tables, table, weight * confidence);
      for (const [column, confidence] of columns) raiseScore(named.columns, column, weight * confidence);
    }
    return named;
  }

  /** For each stored value that the question mentions, whole or by one word, the columns that hold it. */
  private byValue(question: string): Scores<ColumnTraits>[] {
    const scored = (columns: Iterable<string>, weight: number): Scores<ColumnTraits> => {
      const entries = [...new Set(columns)]
        .flatMap((id) => this.columnsById.get(id) ?? [])
        .filter(({ column }) => isText(column));
      const rarity = Math.log(1 + this.traits.size / (entries.length + 0.5));
      return new Map(entries.map((entry) => [entry, weight * rarity]));
    };
    const whole = valuesWithin(this.values, question).filter(({ phrase }) => /\p{L}/u.test(phrase));
    const matched = new Set(whole.flatMap(({ phrase }) => phrase.split(' ')));
    const others = [...new Set(foldText(question.slice(0, 2000)).split(' '))].filter(
      (word) => word.length > 3 && !isStopWord(word) && !matched.has(word),
    );
    const columnOf = ({ column }: { column: string }): string => column;
    return [
      ...whole.map(({ phrase, cells, isExact }) =>
        scored(
          cells.map(columnOf),
          (phrase.includes(' ') ? VALUE.phrase : VALUE.word) * (isExact ? 1 : VALUE_SCALE.typo),
        ),
      ),
      ...others.map((word) => scored(columnsWithWord(this.values, word), VALUE.part)),
    ];
  }
}

/** The score of a word that a few of so many items have. */
const typicalScore = (items: number): number => Math.log(2 + items / 4);
