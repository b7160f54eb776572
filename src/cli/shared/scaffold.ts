import { appendFileSync, readFileSync } from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { entryAt, makeFolder, readIfPresent, replaceFile, walk } from '../../base/fs/files.js';
import { packageRoot } from '../../base/fs/package-root.js';
import { displayPath, findUp, PROJECT_FILE, projectRoot, withSlashes } from '../../base/fs/paths.js';
import { textAt, tryParseJson } from '../../base/json.js';
import { suggest } from '../../base/text/suggest.js';
import { shippedFolder, shippedNames, WORKFLOW_FILE } from '../../workflow/load/locate.js';

const SCHEMAS = '.schemas';
/** The folder in a template whose files its scenarios use. A new project starts with a copy of them. */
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
  const top = findUp(root, ['.git']) ?? root;
  const actions = join(top, '.github/workflows/runthrough.yml');
  if (withActions) copies.set(actions, join(templates, 'github-actions.yml'));
  const contentOf = (file: string, original: string): Buffer =>
    file === actions
      ? Buffer.from(actionsFor(original, relative(top, root), relative(root, folder), sourceIn(root)))
      : Buffer.concat([Buffer.from(schemaComment(file, folder)), readFileSync(original)]);
  // An identical file is no conflict, so an interrupted init can be run again.
  const differs = (file: string, original: string): boolean => {
    const entry = entryAt(file);
    return entry !== undefined && !(entry.isFile() && readFileSync(file).equals(contentOf(file, original)));
  };
  const [taken] = [...copies].find((copy) => differs(...copy)) ?? [];
  if (taken !== undefined) throw existsError(taken);
  if (!entryAt(join(root, PROJECT_FILE))) copies.set(join(root, PROJECT_FILE), join(templates, PROJECT_FILE));
  const starter = [...walk(join(source, STARTER))];
  const wanted = starter
    // A project may well have a .env.example of its own, which is no conflict.
    .filter((path) => !(path === '.env.example' && entryAt(join(root, path))))
    .map((path) => [join(root, path), join(source, STARTER, path)] as const);
  if (!wanted.some((copy) => differs(...copy))) for (const copy of wanted) copies.set(...copy);

  const missing = [...copies].filter(([file]) => !entryAt(file));
  if (missing.length === 0) throw existsError(join(folder, WORKFLOW_FILE));
  for (const [file] of missing) makeFolder(dirname(file));
  if (starter.includes('.env.example')) addToGitignore(root, '.env');
  for (const [file, original] of missing) replaceFile(file, contentOf(file, original));
  return { root, files: missing.map(([file]) => file) };
}

function existsError(file: string): RunthroughError {
  const message = `${displayPath(file)} exists already, so nothing was written. Name another folder.`;
  return new RunthroughError('usage', message);
}

function actionsFor(template: string, project: string, folder: string, source: string): string {
  const quoted = (path: string): string => JSON.stringify(`./${withSlashes(path)}`);
  return readFileSync(template, 'utf8')
    .replace('working-directory: .', () => `working-directory: ${quoted(project)}`)
    .replace('WORKFLOW: .', () => `WORKFLOW: ${quoted(folder)}`)
    .replace('SOURCE: ""', () => `SOURCE: ${JSON.stringify(source)}`);
}

/** The address that the project installs Runthrough from, if it has one that CI could use too. */
function sourceIn(root: string): string {
  const manifest = tryParseJson(readIfPresent(join(root, 'package.json'))?.toString() ?? '');
  const source = textAt(manifest, 'devDependencies', 'runthrough') || textAt(manifest, 'dependencies', 'runthrough');
  return /^(git\+https|https|github):[^@]*$/.test(source) ? source : '';
}

function addToGitignore(root: string, name: string): void {
  const text = readIfPresent(join(root, '.gitignore'))?.toString() ?? '';
  if (text.split(/\r?\n/).includes(name)) return;
  appendFileSync(join(root, '.gitignore'), `${/(^|\n)$/.test(text) ? '' : '\n'}${name}\n`);
}

function schemaComment(file: string, folder: string): string {
  const isSteps = basename(dirname(file)) === '_steps' && file.endsWith('.yaml');
  const named = /^(scenario|runthrough|workspace)\.yaml$/.exec(basename(file))?.[1];
  // A template's other files at its top are its workflow, and that workflow's children and variants.
  const kind = isSteps
    ? 'steps'
    : (named ?? (dirname(file) === folder && file.endsWith('.yaml') ? 'workflow' : undefined));
  if (kind === undefined) return '';
  const schema = relative(dirname(file), join(folder, SCHEMAS, `${kind}.schema.json`))
    .split(sep)
    .map(encodeURIComponent);
  return `# yaml-language-server: $schema=${schema[0] === '..' ? '' : './'}${schema.join('/')}\n`;
}
