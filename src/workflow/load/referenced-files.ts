import { dirname, isAbsolute, join } from 'node:path';
import { messageOf } from '../../base/errors.js';
import { projectRoot, realTarget, within } from '../../base/fs/paths.js';
import { suggest } from '../../base/text/suggest.js';
import { readText } from '../../input/encoding.js';
import { InvalidInput } from '../../input/problems.js';
import type { YamlFile } from '../../input/yaml/file.js';
import type { ValuePath } from '../../input/zod-issues.js';
import { locateWorkflow, shippedNames, shippedRoot } from './locate.js';

/** The folders from which a workflow may name files: its own, its project and the shipped workflows. */
export function foldersOpenTo(file: string, root: string): string[] {
  const folder = dirname(file);
  return [folder, within(root, folder) === undefined ? projectRoot(folder) : root, shippedRoot()].map(realTarget);
}

/** Finds and reads the files that a workflow names. Each must be inside one of the `folders`. */
export class ReferencedFiles {
  private readonly found: string[];

  constructor(
    private readonly yaml: YamlFile,
    private readonly root: string,
    private readonly folders: string[],
    /** The files that the workflow extends. */
    bases: string[] = [],
  ) {
    this.found = [realTarget(yaml.file), realTarget(join(dirname(yaml.file), 'scenarios')), ...bases];
  }

  /** The real path of a file named at `at`, or undefined after reporting why it cannot be used. */
  locate(at: ValuePath, written: string, found = this.yaml.resolvePath(written, at)): string | undefined {
    const real = found && realTarget(found);
    const inside = real ? this.folders.some((folder) => within(folder, real) !== undefined) : !written.startsWith('..');
    if (real && inside && !isAbsolute(written)) {
      this.found.push(real);
      return real;
    }
    const remedy = 'Give a path from the folder of the workflow, to a file inside the project.';
    const missing = !real && !isAbsolute(written);
    const message = missing
      ? `there is no file "${written}"${inside ? '' : ' in the project'}.`
      : `"${written}" leaves the project.`;
    this.yaml.report(at, message, remedy);
    return undefined;
  }

  /** As `locate`, for another workflow: its file, its folder, or a shipped one's name. */
  locateWorkflow(at: ValuePath, written: string): string | undefined {
    const { yaml } = this;
    const from = dirname(yaml.place(at).file);
    const file = locateWorkflow(yaml.resolvePath(written, at) ?? written, from);
    if (file !== undefined) return this.locate(at, written, file);
    const remedy = "Or give the path of a workflow's file or folder, from the folder of this one.";
    return void yaml.report(at, `there is no workflow "${written}".`, suggest(written, shippedNames(), remedy));
  }

  /** Reads a named file through `parse`, reporting whatever goes wrong. */
  read<T>(at: ValuePath, written: string, parse: (file: string, text: string) => T): T | undefined {
    const file = this.locate(at, written);
    try {
      return file === undefined ? undefined : parse(file, readText(file));
    } catch (error) {
      if (error instanceof InvalidInput) this.yaml.problems.push(...error.problems);
      else this.yaml.report(at, `"${written}" cannot be used: ${messageOf(error)}.`, 'Correct that file.');
      return undefined;
    }
  }

  /** Makes a path relative to the project root if it is inside, so that the project can be moved. */
  portable(file: string): string {
    return within(realTarget(this.root), file) ?? file;
  }

  inProject(): string[] {
    return [...new Set(this.found.map((file) => this.portable(file)).filter((file) => !isAbsolute(file)))];
  }
}
