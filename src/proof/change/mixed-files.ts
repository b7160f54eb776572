// Some files hold both code and tests, or both dependencies and the test command. This module splits them.
import { basename } from 'node:path';
import { tryParseJson } from '../../base/json.js';
import { memoizeWeakly } from '../../base/memoize.js';
import { attributesOf, RUST_TEST_ATTRIBUTE } from '../syntax/definitions.js';
import { childrenOf, SourceFile, type TextRange } from '../syntax/source.js';

interface MixedFileSplitter {
  split(text: string): { code: string; tests: string };
  join(code: string, tests: string): string;
}

const TEST_KEYS = ['scripts', 'config', 'workspaces', 'jest', 'mocha', 'ava', 'tap', 'c8', 'nyc', 'babel'];

const objectIn = (text: string): Record<string, unknown> => Object(tryParseJson(text.replace(/^\uFEFF/, '')) ?? {});

const packageJson: MixedFileSplitter = {
  split(text) {
    const entries = Object.entries(objectIn(text));
    const part = (isTests: boolean): string =>
      JSON.stringify(Object.fromEntries(entries.filter(([key]) => TEST_KEYS.includes(key) === isTests)));
    return { code: part(false), tests: part(true) };
  },
  join: (code, tests) => `${JSON.stringify({ ...objectIn(code), ...objectIn(tests) }, null, 2)}\n`,
};

const appended = (code: string, tests: string): string => `${code.trimEnd()}\n\n${tests}\n`;

/** Splits pytest's sections from the rest of `pyproject.toml` or `setup.cfg`. */
const sections: MixedFileSplitter = {
  split(text) {
    const parts = text.split(/^(?=\[[\w.:"' [\]-]+\]\s*(?:#.*)?$)/m);
    const isTests = (part: string): boolean => /^\[\s*tool[.:]pytest/.test(part);
    const [code, tests] = [parts.filter((part) => !isTests(part)), parts.filter(isTests)];
    return { code: code.join('').trim(), tests: tests.join('').trim() };
  },
  join: appended,
};

/** The ranges of a Rust file's top-level `#[cfg(test)]` items and test functions. */
export const rustTestRanges = memoizeWeakly((source: SourceFile): TextRange[] => {
  const isTest = (attributes: string): boolean =>
    /#\[\s*cfg\((all\()?\s*test\b/.test(attributes) || RUST_TEST_ATTRIBUTE.test(attributes);
  return source.language === 'rust' ? childrenOf(source.root).filter((item) => isTest(attributesOf(source, item))) : [];
});

/** Whether a position lies in the tests that a Rust file holds beside its code. */
export const isInRustTest = (source: SourceFile, position: number): boolean =>
  rustTestRanges(source).some(({ from, to }) => position >= from && position < to);

const rust: MixedFileSplitter = {
  split(text) {
    const source = SourceFile.parse('.rs', text);
    const ranges = source ? rustTestRanges(source) : [];
    const between = [...ranges, { from: text.length }].map(({ from }, at) => text.slice(ranges[at - 1]?.to ?? 0, from));
    return { code: between.join('').trimEnd(), tests: ranges.map(({ from, to }) => text.slice(from, to)).join('\n\n') };
  },
  join: appended,
};

/** Returns how to split a file into code and tests, if its type can hold both. */
export function splitterFor(path: string): MixedFileSplitter | undefined {
  const name = basename(path);
  if (name === 'package.json') return packageJson;
  return name === 'pyproject.toml' || name === 'setup.cfg' ? sections : name.endsWith('.rs') ? rust : undefined;
}
