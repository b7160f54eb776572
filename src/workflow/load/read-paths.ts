import { posix } from 'node:path';
import { staysInside, whyInternal } from '../../base/fs/paths.js';
import type { YamlFile } from '../../input/yaml/file.js';
import type { ValuePath } from '../../input/zod-issues.js';
import { exclusionError, type GlobError, typoError } from './check-globs.js';

/** The form in which paths are compared: forward slashes, no redundant segments, and composed accents. */
export function normalPath(path: string): string {
  return posix.normalize(path.replaceAll('\\', '/')).normalize('NFC');
}

/** A written path in its normal form. One that leaves `folder` is reported. */
export function readPath(yaml: YamlFile, at: ValuePath, path: string, folder: string): string {
  if (!staysInside(path)) {
    const remedy = `Give a path from the ${folder}, without ".." or a leading "/".`;
    yaml.report(at, `"${path}" leaves the ${folder}.`, remedy);
  }
  return normalPath(path);
}

/** Normalizes `artifacts_dir`. It reports an unknown placeholder, or a folder that cannot contain artifacts. */
export function readArtifactsDir(yaml: YamlFile, written: string): string {
  const at = ['artifacts_dir'];
  const dir = readPath(yaml, at, written, 'project').replace(/\/$/, '');
  const parts = dir.toLowerCase().split('/');
  if (dir === '.' || parts[0] === '{run}' || whyInternal(dir)) {
    yaml.report(at, `"${written}" cannot hold artifacts.`, 'Give them a folder of their own, such as runs/{run}.');
  }
  if (/[{}]/.test(dir.replaceAll('{run}', ''))) {
    yaml.report(at, `"${written}" has an unknown placeholder.`, 'The only one is {run}.');
  }
  return dir;
}

/** Normalizes globs and reports their errors. `files` lists the project, and `earlier` are globs that these extend. */
export function readGlobs(
  yaml: YamlFile,
  at: ValuePath,
  written: string[],
  files: () => string[],
  earlier: string[] = [],
): string[] {
  const errors = written.map((glob) => outsideError(glob) ?? typoError(glob));
  const globs = written.map((glob) => glob.replace(/\/$/, '/**').replace(/^(!?)(\.\/)+/, '$1'));
  const valid = [...earlier, ...globs.filter((_, index) => !errors[index])];
  for (const [index, glob] of globs.entries()) {
    const isExclusion = /^!(?!\{[\w-]+\.[\w-]+\}$)./.test(glob);
    const error = errors[index] ?? (isExclusion ? exclusionError(glob, valid, files) : undefined);
    if (error) yaml.report([...at, index], error.message, error.remedy);
  }
  return globs;
}

function outsideError(glob: string): GlobError | undefined {
  const pattern = glob.replace(/^!/, '');
  const climbs = /(^|[/{,])\.\.($|[/},])/.test(pattern);
  if (pattern !== '' && pattern.length <= 1000 && staysInside(pattern) && !climbs) return undefined;
  return {
    message: `"${glob.slice(0, 80)}" leaves the project, or is no glob.`,
    remedy: 'Give a glob from the project root, without ".." or a leading "/", of at most 1000 characters.',
  };
}
