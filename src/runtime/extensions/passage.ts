import { bullets } from '../../base/text/markdown.js';

const TONES = ['good', 'warning', 'bad'] as const;

/** The colour in which the review page shows a result. */
export type Tone = (typeof TONES)[number];

/** Plain cells. `tones` has one item for each row. */
export interface PassageTable {
  caption?: string;
  columns: string[];
  rows: (string | null)[][];
  tones?: (Tone | null)[];
  /** @internal The positions of the column of labels, and of the columns that can be drawn against it. */
  chart?: { kind: 'bar' | 'line'; labels: number; values: number[] };
}

/** A remark on a line of the code. Without `line`, it is on the whole file. */
export interface LineMark {
  /** From the project root. */
  file: string;
  line?: number;
  text: string;
  tone?: Tone;
}

/** A titled piece of Markdown. The other fields are for the review page. */
export interface Passage {
  title: string;
  body: string;
  /** The same as a table, which is shown in place of the body. */
  table?: PassageTable;
  /** The same as a list of plain texts, which is shown in place of the body. */
  items?: string[];
  tone?: Tone;
  marks?: LineMark[];
  /** It holds questions, so a reviewer's main action is to answer them in a request for changes. */
  asks?: boolean;
  /** @internal Files that the extension's `download` makes. */
  downloads?: { label: string; name: string }[];
}

/** A passage that lists plain texts, such as those of an agent. */
export const listPassage = (title: string, items: string[], tone?: Tone): Passage => ({
  title,
  body: bullets(items),
  items,
  tone,
});

const toneOf = (given: unknown): Tone | undefined => TONES.find((tone) => tone === given);

/** Copies a passage from an extension, which may be plain JavaScript, with each field in its proper type. */
export function plainPassage({ title, body, table, items, tone, marks, asks, downloads }: Passage): Passage {
  return {
    title: String(title),
    body: String(body),
    table: table && {
      caption: table.caption && String(table.caption),
      columns: table.columns.map(String),
      rows: table.rows.map((row) => row.map((cell) => (cell === null ? cell : String(cell)))),
      tones: table.tones?.map((one) => toneOf(one) ?? null),
      chart: table.chart,
    },
    items: items?.map(String),
    tone: toneOf(tone),
    marks: marks?.map((mark) => ({
      file: String(mark.file),
      line: Number(mark.line) || undefined,
      text: String(mark.text),
      tone: toneOf(mark.tone),
    })),
    asks: asks ? true : undefined,
    downloads,
  };
}
