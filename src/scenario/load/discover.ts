import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { isFolder, listFolder } from '../../base/fs/files.js';
import { displayPath } from '../../base/fs/paths.js';
import { groupBy } from '../../base/group-by.js';
import { InvalidInput } from '../../input/problems.js';
import { YamlFile } from '../../input/yaml/file.js';
import { shippedFolder, WORKFLOW_FILE } from '../../workflow/load/locate.js';
import { MANIFEST } from '../scenario.js';

/** The name of a folder that holds scenarios. */
export const SCENARIOS = 'scenarios';

/** A scenario as it is listed, before it is loaded or validated. */
export interface FoundScenario {
  name: string;
  /** The path of its manifest, which a malformed scenario may lack. */
  file: string;
  description?: string;
  requirement?: string;
}

/**
 * The scenarios at any depth under these paths, in a fixed order. A malformed one is found too, and fails when it is
 * run. Throws if a path holds none, so that a suite cannot pass by being empty.
 */
export function discoverScenarios(paths: string | string[] = '.'): FoundScenario[] {
  return manifestsUnder([paths].flat()).map((file) => {
    try {
      return describeScenario(file, new YamlFile(file));
    } catch (error) {
      if (error instanceof InvalidInput) return describeScenario(file);
      throw error;
    }
  });
}

/** The folder that contains a scenario's own folder. */
export function suiteOf(manifest: string): string {
  return dirname(dirname(manifest));
}

/** Reads the name and description from a manifest that may be invalid. Without `yaml`, uses the folder name. */
export function describeScenario(file: string, yaml?: YamlFile): FoundScenario {
  const field = (key: string): string | undefined => {
    const value = yaml?.raw([key]);
    return value === undefined || typeof value === 'object' ? undefined : String(value).trim() || undefined;
  };
  const name = field('name') ?? basename(dirname(file)).normalize('NFC');
  return { name, file, description: field('description'), requirement: field('requirement') };
}

/** The manifests under these paths or shipped workflow names. Throws if one of them has none. */
export function manifestsUnder(paths: string[]): string[] {
  const manifests = paths.flatMap((given) => {
    const path = existsSync(given) ? resolve(given) : shippedFolder(given);
    if (path === undefined)
      throw new RunthroughError('usage', `There is no file or folder "${given}". Check the path.`);
    const found = isFolder(path) ? ofFolder(path) : ofFile(path);
    if (found.length > 0) return found;
    const remedy = `Each is a folder with a ${MANIFEST}, inside one named "${SCENARIOS}". "runthrough init" makes some, and "runthrough test delivery" plays a shipped workflow's.`;
    throw new RunthroughError('usage', `No scenario was found in "${displayPath(path)}". ${remedy}`);
  });
  return [...new Set(manifests)];
}

function ofFolder(folder: string): string[] {
  const manifest = join(folder, MANIFEST);
  if (existsSync(manifest)) return [manifest];
  const found = [...new Set([...search(folder, new Set()), ...groupIn(folder)])];
  return found.length === 0 && basename(dirname(folder)) === SCENARIOS ? [manifest] : groupBy(found, suiteOf).flat();
}

/** The scenarios directly inside a folder of any name, as `--suggest` and `--out` write them. */
function groupIn(folder: string): string[] {
  const manifests = listFolder(folder).flatMap(({ name }) => (/^[._]/.test(name) ? [] : join(folder, name, MANIFEST)));
  return manifests.filter((manifest) => existsSync(manifest));
}

function ofFile(file: string): string[] {
  if (basename(file) === WORKFLOW_FILE) return ofFolder(dirname(file));
  return basename(file) === MANIFEST ? [file] : [];
}

/** A scenario's own folder is not searched, since its project may hold anything. */
function search(folder: string, seen: Set<string>): string[] {
  const real = realpathSync.native(folder);
  if (seen.has(real)) return [];
  seen.add(real);
  const isSuite = basename(folder) === SCENARIOS;
  return listFolder(folder).flatMap((entry) => {
    const { name } = entry;
    const path = join(folder, name);
    const followed = entry.isSymbolicLink() && (isSuite || name === SCENARIOS) && isFolder(path);
    const hidden = name.startsWith('.') || name === 'node_modules' || (isSuite && name.startsWith('_'));
    if (hidden || !(entry.isDirectory() || followed)) return [];
    if (!isSuite) return search(path, seen);
    const group = existsSync(join(path, MANIFEST)) ? [] : groupIn(path);
    return group.length > 0 ? group : [join(path, MANIFEST)];
  });
}
