import { basename, join } from 'node:path';
import * as z from 'zod';
import { walk } from '../../base/fs/files.js';
import { readText } from '../../input/encoding.js';
import { filledText, list } from '../../input/fields.js';
import { withoutFrontMatter } from '../../input/markdown/front-matter.js';
import { blocks } from '../../input/markdown/parse.js';
import { InvalidInput, type Problem } from '../../input/problems.js';
import { YamlFile } from '../../input/yaml/file.js';

export interface Formula {
  concept: string;
  columns: string[];
  /** Only a `rejected` or `deprecated` one is not offered. Any other must be approved in each run. */
  status: (typeof STATUSES)[number];
  sources: string[];
  sql: string;
  /** The prose around its SQL. */
  about: string;
  file: string;
}

const STATUSES = ['draft', 'proposed', 'reviewed', 'approved', 'rejected', 'deprecated'] as const;
const several = z.preprocess((value) => (typeof value === 'string' ? [value] : value), list(filledText)).default([]);
const FRONT_MATTER = z.looseObject({
  concept: filledText,
  columns: several,
  status: z
    .preprocess(
      (value) => (typeof value === 'string' ? value.trim().toLowerCase() : (value ?? 'draft')),
      z.enum(STATUSES),
    )
    .prefault('draft'),
  sources: several,
});

export const isOffered = ({ status }: Formula): boolean => status !== 'rejected' && status !== 'deprecated';

/** One for each file of a folder, but its README. Throws InvalidInput with the faults of all. */
export function readFormulas(folder: string): Formula[] {
  const files = [...walk(folder)].filter(
    (path) => /\.(md|markdown|sql)$/i.test(path) && !/^(\.|readme\.)/i.test(basename(path)),
  );
  const problems: Problem[] = [];
  const formulas = new Map<string, Formula>();
  for (const path of files) {
    try {
      const formula = { ...readFormula(join(folder, path)), file: path };
      const other = formulas.get(formula.concept.toLowerCase());
      if (other)
        problems.push({
          file: join(folder, path),
          message: `${other.file} is for "${formula.concept}" too.`,
          remedy: 'Keep one file for a concept.',
        });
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
  const whole = readText(file).replace(/^\s+(?=---)/, '');
  const body = withoutFrontMatter(whole);
  const fault = (message: string, remedy: string): InvalidInput => new InvalidInput([{ file, message, remedy }]);
  if (body === whole) throw fault('it has no front matter.', 'Begin with a line "---", then "concept: …", then "---".');
  const yaml = new YamlFile(file, whole.slice(0, whole.length - body.length).replace(/(---|\.\.\.)\s*$/, ''));
  const { concept, columns, status, sources } = yaml.finish(yaml.read(FRONT_MATTER));
  const fence = blocks(`\n${body}`).find(({ type }) => type === 'fence');
  const sql = (fence?.content ?? body).trim().replace(/;$/, '');
  if (sql === '') throw fault('it has no SQL.', 'Write that below the front matter.');
  const [from, to] = fence?.map ?? [];
  const about =
    from === undefined || to === undefined
      ? ''
      : body
          .split('\n')
          .toSpliced(from - 1, to - from)
          .join('\n')
          .trim();
  return { concept: concept.trim(), columns, status, sources, sql, about };
}
