import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';
import { RunthroughError } from '../base/errors.js';
import { entryAt, readIfPresent, walk } from '../base/files.js';
import { packageRoot } from '../base/package-root.js';
import { PROJECT_FILE, projectRoot, shownPath, withSlashes } from '../base/paths.js';
import { suggest } from '../base/suggest.js';
import { shippedFolder, shippedNames } from '../workflow/locate.js';

const SCHEMAS = '.schemas';
/** A template's folder of files that its scenarios use, and that a new project starts with too. */
const STARTER = 'project';

/** Copies a template into a folder, with editors pointed at the schemas. It overwrites nothing. */
export function scaffold(template: string, folder: string, withActions = false): { root: string; files: string[] } {
  const templates = join(packageRoot(), 'templates');
  const source = template === 'blank' ? join(templates, 'blank') : shippedFolder(template);
  if (source === undefined) {
    const remedy = suggest(template, ['blank', ...shippedNames()], 'The folder comes after it: init blank DIR.');
    throw new RunthroughError('usage', `There is no template "${template}". ${remedy}`);
  }
  const schemas = join(packageRoot(), 'schemas');
  const copies = new Map([
    ...[...walk(source)].map((path) => [join(folder, path), join(source, path)] as const),
    ...[...walk(schemas)].map((path) => [join(folder, SCHEMAS, path), join(schemas, path)] as const),
  ]);
  const root = projectRoot(folder);
  const actions = join(root, '.github/workflows/runthrough.yml');
  if (withActions) copies.set(actions, join(templates, 'github-actions.yml'));
  const taken = [...copies.keys()].find((file) => entryAt(file));
  if (taken !== undefined) {
    throw new RunthroughError(
      'usage',
      `${shownPath(taken)} exists already, so nothing was written. Name another folder.`,
    );
  }
  if (!entryAt(join(root, PROJECT_FILE))) copies.set(join(root, PROJECT_FILE), join(templates, PROJECT_FILE));
  const starter = [...walk(join(source, STARTER))];
  // An example of variables is the one file that a project may well have for other reasons.
  const wanted = starter.filter((path) => !(path === '.env.example' && entryAt(join(root, path))));
  if (!wanted.some((path) => entryAt(join(root, path))))
    for (const path of wanted) copies.set(join(root, path), join(source, STARTER, path));

  for (const file of copies.keys()) mkdirSync(dirname(file), { recursive: true });
  for (const [file, original] of copies) {
    writeFileSync(
      file,
      file === actions
        ? actionsFor(original, relative(root, folder))
        : Buffer.concat([Buffer.from(schemaComment(file, folder)), readFileSync(original)]),
      {
        flag: 'wx',
      },
    );
  }
  if (starter.includes('.env.example')) ignore(root, '.env');
  return { root, files: [...copies.keys()] };
}

function actionsFor(template: string, folder: string): string {
  return readFileSync(template, 'utf8').replace(
    'WORKFLOW: .',
    () => `WORKFLOW: ${JSON.stringify(`./${withSlashes(folder)}`)}`,
  );
}

function ignore(root: string, name: string): void {
  const text = readIfPresent(join(root, '.gitignore'))?.toString() ?? '';
  if (text.split(/\r?\n/).includes(name)) return;
  appendFileSync(join(root, '.gitignore'), `${/(^|\n)$/.test(text) ? '' : '\n'}${name}\n`);
}

function schemaComment(file: string, folder: string): string {
  const isSteps = basename(dirname(file)) === '_steps' && file.endsWith('.yaml');
  const kind = isSteps ? 'steps' : /^(workflow|scenario|runthrough|workspace)\.yaml$/.exec(basename(file))?.[1];
  if (kind === undefined) return '';
  const schema = relative(dirname(file), join(folder, SCHEMAS, `${kind}.schema.json`))
    .split(sep)
    .map(encodeURIComponent);
  return `# yaml-language-server: $schema=${schema[0] === '..' ? '' : './'}${schema.join('/')}\n`;
}
