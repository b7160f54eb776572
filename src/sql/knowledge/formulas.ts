import { basename, join } from 'node:path';
import * as z from 'zod';
import { walk } from '../../base/fs/files.js';
import { readText } from '../../input/encoding.js';
import { filledText, oneOrMore } from '../../input/fields.js';
import { withoutFrontMatter } from '../../input/markdown/front-matter.js';
import { blocks } from '../../input/markdown/parse.js';
import { InvalidInput, type Problem } from '../../input/problems.js';
import { YamlFile } from '../../input/yaml/file.js';

/** The SQL for a business concept, read from a file in the workspace's formulas folder. */
export interface Formula {
  concept: string;
  columns: string[];
  /** A `rejected` or `deprecated` formula is not offered. Any other must still be approved in each run. */
  status: (typeof STATUSES)[number];
  sources: string[];
  sql: string;
  /** The prose around its SQL. */
  about: string;
  file: string;
}

const STATUSES = ['draft', 'proposed', 'reviewed', 'approved', 'rejected', 'deprecated'] as const;
const normalizeStatus = (value: unknown): unknown =>
  typeof value === 'string' ? value.trim().toLowerCase() : (value ?? 'draft');
const FRONT_MATTER = z.looseObject({
  concept: filledText,
  columns: oneOrMore,
  status: z.preprocess(normalizeStatus, z.enum(STATUSES)).prefault('draft'),
  sources: oneOrMore,
});

/** Whether searches return this formula. */
export const isOffered = ({ status }: Formula): boolean => status !== 'rejected' && status !== 'deprecated';

/** Reads one formula from each file of a folder, except its README. Throws InvalidInput with every problem. */
export function readFormulas(folder: string): Formula[] {
  const files = [...walk(folder)].filter(
    (path) => /\.(md|markdown|sql)$/i.test(path) && !/^(\.|readme\.)/i.test(basename(path)),
  );
  const problems: Problem[] = [];
  const formulas = new Map<string, Formula>();
  for (const path of files) {
    const file = join(folder, path);
    try {
      const formula = { ...readFormula(file), file: path };
      const other = formulas.get(formula.concept.toLowerCase());
      const remedy = 'Keep one file for a concept.';
      if (other) problems.push({ file, message: `${other.file} is for "${formula.concept}" too.`, remedy });
      formulas.set(formula.concept.toLowerCase(), formula);
    } catch (error) {
      if (!(error instanceof InvalidInput)) throw error;
      problems.push(...error.problems);
    }
  }
  if (problems.length > 0) throw new InvalidInput(problems);
  return [...formulas.values()];
}

function readFormula(file: string): Omit<Formula, 'file'> {
  const text = readText(file).replace(/^\s+(?=---)/, '');
  const body = withoutFrontMatter(text);
  const invalid = (message: string, remedy: string): InvalidInput => new InvalidInput([{ file, message, remedy }]);
  if (body === text)
    throw invalid('it has no front matter.', 'Begin with a line "---", then "concept: …", then "---".');
  const yaml = new YamlFile(file, text.slice(0, text.length - body.length).replace(/(---|\.\.\.)\s*$/, ''));
  const { concept, columns, status, sources } = yaml.finish(yaml.read(FRONT_MATTER));
  const fence = blocks(`\n${body}`).find(({ type }) => type === 'fence');
  const sql = (fence?.content ?? body).trim().replace(/;$/, '');
  if (sql === '') throw invalid('it has no SQL.', 'Write that below the front matter.');
  const [from, to] = fence?.map ?? [];
  const prose = from === undefined || to === undefined ? [] : body.split('\n').toSpliced(from - 1, to - from);
  return { concept: concept.trim(), columns, status, sources, sql, about: prose.join('\n').trim() };
}
