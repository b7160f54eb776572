// Some files hold both code and tests, or both dependencies and the test command. These take them apart.
import { basename } from 'node:path';
import { tryParseJson } from '../../base/json.js';
import { attributesOf, RUST_TEST_ATTRIBUTE } from '../syntax/definitions.js';
import { childrenOf, SourceFile } from '../syntax/source.js';

export interface Splitter {
  split(text: string): { code: string; tests: string };
  join(code: string, tests: string): string;
}

const TEST_KEYS = ['scripts', 'config', 'workspaces', 'jest', 'mocha', 'ava', 'tap', 'c8', 'nyc', 'babel'];

const objectIn = (text: string): Record<string, unknown> => Object(tryParseJson(text.replace(/^\uFEFF/, '')) ?? {});

const packageJson: Splitter = {
  split(text) {
    const part = (isTests: boolean): string =>
      JSON.stringify(
        Object.fromEntries(Object.entries(objectIn(text)).filter(([key]) => TEST_KEYS.includes(key) === isTests)),
      );
    return { code: part(false), tests: part(true) };
  },
  join: (code, tests) => `${JSON.stringify({ ...objectIn(code), ...objectIn(tests) }, null, 2)}\n`,
};

const appended = (code: string, tests: string): string => `${code.trimEnd()}\n\n${tests}\n`;

/** pytest's sections of `pyproject.toml` and `setup.cfg`. */
const sections: Splitter = {
  split(text) {
    const parts = text.split(/^(?=\[[\w.:"' [\]-]+\]\s*(?:#.*)?$)/m);
    const isTests = (part: string): boolean => /^\[\s*tool[.:]pytest/.test(part);
    return {
      code: parts
        .filter((part) => !isTests(part))
        .join('')
        .trim(),
      tests: parts.filter(isTests).join('').trim(),
    };
  },
  join: appended,
};

/** The ranges of a Rust file's top-level `#[cfg(test)]` items and test functions. */
export function rustTestRanges(source: SourceFile): { from: number; to: number }[] {
  const isTest = (attributes: string): boolean =>
    /#\[\s*cfg\((all\()?\s*test\b/.test(attributes) || RUST_TEST_ATTRIBUTE.test(attributes);
  return source.language === 'rust' ? childrenOf(source.root).filter((item) => isTest(attributesOf(source, item))) : [];
}

const rust: Splitter = {
  split(text) {
    const source = SourceFile.parse('.rs', text);
    const ranges = source ? rustTestRanges(source) : [];
    const between = [...ranges, { from: text.length }].map(({ from }, at) => text.slice(ranges[at - 1]?.to ?? 0, from));
    return { code: between.join('').trimEnd(), tests: ranges.map(({ from, to }) => text.slice(from, to)).join('\n\n') };
  },
  join: appended,
};

export function splitterFor(path: string): Splitter | undefined {
  const name = basename(path);
  if (name === 'package.json') return packageJson;
  return name === 'pyproject.toml' || name === 'setup.cfg' ? sections : name.endsWith('.rs') ? rust : undefined;
}
