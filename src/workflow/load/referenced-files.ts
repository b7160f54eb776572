import { dirname, isAbsolute, join } from 'node:path';
import { messageOf } from '../../base/errors.js';
import { projectRoot, realTarget, within } from '../../base/fs/paths.js';
import { readText } from '../../input/encoding.js';
import { InvalidInput } from '../../input/problems.js';
import type { YamlFile } from '../../input/yaml/file.js';
import type { ValuePath } from '../../input/zod-issues.js';

/** Finds and reads the files that a workflow names. None may be outside the project that contains the workflow. */
export class ReferencedFiles {
  private readonly folder: string;
  private readonly roots: string[];
  private readonly found: string[];

  constructor(
    private readonly yaml: YamlFile,
    private readonly root: string,
  ) {
    this.folder = dirname(yaml.file);
    const ownRoot = within(root, this.folder) === undefined ? projectRoot(this.folder) : root;
    this.roots = [this.folder, ownRoot].map(realTarget);
    this.found = [realTarget(yaml.file), realTarget(join(this.folder, 'scenarios'))];
  }

  /** The real path of a file named at `at`, or undefined after reporting why it cannot be used. */
  locate(at: ValuePath, written: string): string | undefined {
    const found = this.yaml.resolvePath(written);
    const real = found && realTarget(found);
    const inside = real ? this.roots.some((root) => within(root, real) !== undefined) : !written.startsWith('..');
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
