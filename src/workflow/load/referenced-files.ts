import { dirname, isAbsolute, join } from 'node:path';
import { messageOf } from '../../base/errors.js';
import { projectRoot, realTarget, within } from '../../base/fs/paths.js';
import { readText } from '../../input/encoding.js';
import { InvalidInput } from '../../input/problems.js';
import type { YamlFile } from '../../input/yaml/file.js';
import type { ValuePath } from '../../input/zod-issues.js';

/** The files that a workflow names, none of which may lie outside the project that holds the workflow. */
export class ReferencedFiles {
  private readonly folder: string;
  private readonly homes: string[];
  private readonly found: string[];

  constructor(
    private readonly yaml: YamlFile,
    private readonly root: string,
  ) {
    this.folder = dirname(yaml.file);
    const ownRoot = within(root, this.folder) === undefined ? projectRoot(this.folder) : root;
    this.homes = [this.folder, ownRoot].map(realTarget);
    this.found = [realTarget(yaml.file), realTarget(join(this.folder, 'scenarios'))];
  }

  /** The real path of a file named at `at`, or undefined once its fault is reported. */
  locate(at: ValuePath, written: string): string | undefined {
    const found = this.yaml.resolvePath(written);
    const real = found && realTarget(found);
    const inside = real ? this.homes.some((home) => within(home, real) !== undefined) : !written.startsWith('..');
    if (real && inside && !isAbsolute(written)) {
      this.found.push(real);
      return real;
    }
    const remedy = 'Give a path from the folder of the workflow, to a file inside the project.';
    const missing = !real && !isAbsolute(written);
    const fault = missing
      ? `there is no file "${written}"${inside ? '' : ' in the project'}.`
      : `"${written}" leaves the project.`;
    this.yaml.report(at, fault, remedy);
    return undefined;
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

  /** From the project root where that is possible, so that the project can move. */
  portable(file: string): string {
    return within(realTarget(this.root), file) ?? file;
  }

  inProject(): string[] {
    return [...new Set(this.found.map((file) => this.portable(file)).filter((file) => !isAbsolute(file)))];
  }
}
