import { dirname, resolve } from 'node:path';
import type * as z from 'zod';
import { UPGRADE } from '../../base/errors.js';
import { resolveUnicodePath } from '../../base/fs/files.js';
import { suggest } from '../../base/text/suggest.js';
import { readText } from '../encoding.js';
import { InvalidInput, type Problem, type SourceLocation } from '../problems.js';
import {
  describePath,
  isMapping,
  type ValidationError,
  type ValuePath,
  validationErrors,
  valueAt,
} from '../zod-issues.js';
import { type ParsedYaml, parseYaml } from './parse.js';

/** A YAML file that a person wrote. It collects problems, so that all of them are reported at once. */
export class YamlFile {
  readonly problems: Problem[] = [];
  private readonly parsed: ParsedYaml;

  /** Throws InvalidInput if the file cannot be read as YAML at all, or has a newer format. */
  constructor(
    readonly file: string,
    text = readText(file),
  ) {
    this.parsed = parseYaml(file, text, true);
    const version = String(this.raw(['schema_version']));
    if (/^\d+$/.test(version) && Number(version) > 1) {
      this.report(['schema_version'], `${version} is for a newer release of Runthrough.`, UPGRADE);
      throw new InvalidInput(this.problems, 'newer');
    }
  }

  raw(path: ValuePath = []): unknown {
    return valueAt(this.parsed.value, path);
  }

  /** The line of the deepest part of `path` that exists. */
  place(path: ValuePath): SourceLocation {
    let line = 1;
    let value = this.parsed.value;
    for (const key of path) {
      if (typeof value !== 'object' || value === null) break;
      line = this.parsed.lines.get(value)?.get(key) ?? line;
      value = valueAt(value, [key]);
    }
    return { file: this.file, line };
  }

  /** Finds on disk a path that this file names, whichever slashes and Unicode normalization it uses. */
  resolvePath(written: string): string | undefined {
    return resolveUnicodePath(resolve(dirname(this.file), written.replaceAll('\\', '/')));
  }

  report(path: ValuePath, message: string, remedy: string): void {
    const field = describePath(path);
    this.problems.push({ ...this.place(path), ...(field && { field }), message, remedy });
  }

  /** Reports `name` unless it is one of `known`, and returns whether it is. */
  checkName(path: ValuePath, kind: string, name: string, known: readonly string[], otherwise?: string): boolean {
    if (known.includes(name)) return true;
    this.report(path, `there is no ${kind} "${name}".`, suggest(name, known, otherwise));
    return false;
  }

  /** Validates the value at `path`. Invalid parts are reported and dropped, so that later checks can still run. */
  read<T>(schema: z.ZodType<T>, path: ValuePath = []): T | undefined {
    for (let round = 0; round < 16; round++) {
      const result = schema.safeParse(this.raw(path));
      if (result.success) return result.data;
      const errors = validationErrors(result.error.issues, this.parsed.value, path);
      if (round === 0) for (const error of errors) this.report(error.path, error.message, error.remedy);
      if (!this.prune(errors, path.length)) break;
    }
    return undefined;
  }

  /** Returns the value, or throws InvalidInput if any problem was reported. */
  finish<T>(value: T | undefined): T {
    if (this.problems.length > 0 || value === undefined) throw new InvalidInput(this.problems);
    return value;
  }

  private prune(errors: ValidationError[], depth: number): boolean {
    const cuts = errors.map(({ path, intendedKey }) => {
      const present = this.raw(path) === undefined ? path.slice(0, -1) : path;
      return {
        inside: present.length > depth,
        parent: this.raw(present.slice(0, -1)),
        key: present.at(-1),
        intendedKey,
      };
    });
    if (cuts.some((cut) => !cut.inside)) return false;
    const shortened = new Map<unknown[], Set<unknown>>();
    for (const { parent, key, intendedKey } of cuts) {
      if (Array.isArray(parent)) shortened.set(parent, (shortened.get(parent) ?? new Set()).add(key));
      if (!isMapping(parent) || typeof key !== 'string') continue;
      if (intendedKey !== undefined && !(intendedKey in parent)) {
        parent[intendedKey] = parent[key];
        const lines = this.parsed.lines.get(parent);
        lines?.set(intendedKey, lines.get(key) ?? 1);
      }
      delete parent[key];
    }
    for (const [items, gone] of shortened) {
      const lines = this.parsed.lines.get(items);
      const kept = [...items.entries()].filter(([index]) => !gone.has(index));
      this.parsed.lines.set(items, new Map(kept.map(([index], now) => [now, lines?.get(index) ?? 1])));
      items.length = 0;
      for (const [, item] of kept) items.push(item);
    }
    return true;
  }
}
