import { dirname, resolve } from 'node:path';
import type * as z from 'zod';
import { UPGRADE } from '../../base/errors.js';
import { resolveUnicodePath } from '../../base/fs/files.js';
import { suggest } from '../../base/text/suggest.js';
import { readText } from '../encoding.js';
import { InvalidInput, type Problem, type SourceLocation } from '../problems.js';
import { valueAt } from '../value-at.js';
import { describePath, isMapping, type ValidationError, type ValuePath, validationErrors } from '../zod-issues.js';
import { type ParsedYaml, parseYaml } from './parse.js';

/** A YAML file that a person wrote. It collects problems, so that all of them are reported at once. */
export class YamlFile {
  readonly problems: Problem[] = [];
  private readonly parsed: ParsedYaml;
  private readonly places = new WeakMap<object, Map<PropertyKey, SourceLocation>>();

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
    let place: SourceLocation = { file: this.file, line: 1 };
    let value = this.parsed.value;
    for (const key of path) {
      if (typeof value !== 'object' || value === null) break;
      place = this.placesIn(value).get(key) ?? place;
      value = valueAt(value, [key]);
    }
    return place;
  }

  /** Where each key of one of this file's mappings, or each item of a list, is written. Edit it along with the value. */
  placesIn(container: object): Map<PropertyKey, SourceLocation> {
    const lines = this.parsed.lines.get(container) ?? [];
    const places =
      this.places.get(container) ?? new Map([...lines].map(([key, line]) => [key, { file: this.file, line }]));
    this.places.set(container, places);
    return places;
  }

  /** Learns where another file's values are written, so that they can be moved into this one. */
  adopt(other: YamlFile, value = other.raw()): void {
    if (typeof value !== 'object' || value === null) return;
    this.places.set(value, other.placesIn(value));
    for (const inner of Object.values(value)) this.adopt(other, inner ?? null);
  }

  /** Finds on disk a path that is written at `at`, whichever slashes and Unicode normalization it uses. */
  resolvePath(written: string, at: ValuePath = []): string | undefined {
    return resolveUnicodePath(resolve(dirname(this.place(at).file), written.replaceAll('\\', '/')));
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
        const places = this.placesIn(parent);
        places.set(intendedKey, places.get(key) ?? this.place([]));
      }
      delete parent[key];
    }
    for (const [items, gone] of shortened) {
      const places = this.placesIn(items);
      const kept = [...items.entries()].filter(([index]) => !gone.has(index));
      this.places.set(items, new Map(kept.map(([index], now) => [now, places.get(index) ?? this.place([])])));
      items.length = 0;
      for (const [, item] of kept) items.push(item);
    }
    return true;
  }
}
