import { structuredPatch } from 'diff';
import { field, tryParseJson } from '../../base/json.js';
import { memoizeWeakly } from '../../base/memoize.js';
import { diffTrees, editTree, type TreeChange, type TreeEdit, writeBlob } from '../../checkout/git/trees.js';
import { SourceFile } from '../syntax/source.js';
import { splitterFor } from './mixed-files.js';
import type { FileRole } from './roles.js';
import type { TreeFiles, TreeReader } from './tree-files.js';

/** Adjacent changed lines. Lines count from 1, and a hunk with no new lines lies before `newStart`. */
export interface Hunk {
  newStart: number;
  newLines: number;
  /** The lines that it replaced. */
  old: string[];
}

/** A file that differs between the old and the new tree. A text is absent for a missing or binary file. */
export interface ChangedFile extends TreeChange {
  role: FileRole;
  oldText?: string;
  newText?: string;
  /** Whether the file's tests changed, and whether its code did. A mixed file can have both. */
  inTests: boolean;
  inCode: boolean;
}

/** The keys of `package.json` that decide what an import gives. */
const ENTRY_KEYS = ['main', 'module', 'browser', 'exports', 'imports', 'type', 'bin'];
const DIFF_MS = 2000;

/** The difference between two trees, divided into tests and code. */
export class CodeChange {
  private constructor(
    private readonly reader: TreeReader,
    readonly old: TreeFiles,
    readonly now: TreeFiles,
    readonly files: ChangedFile[],
  ) {}

  static async between(
    reader: TreeReader,
    old: TreeFiles,
    now: TreeFiles,
    roleOf: (path: string) => FileRole,
  ): Promise<CodeChange> {
    const changes = await diffTrees(reader.repository, old.tree, now.tree);
    const paths = changes.map(({ path }) => path);
    const [oldTexts, newTexts] = [await old.texts(paths), await now.texts(paths)];
    const files = changes.map((change): ChangedFile => {
      const { path } = change;
      const [role, oldText, newText] = [roleOf(path), oldTexts.get(path), newTexts.get(path)];
      const splitter = role === 'test' ? undefined : splitterFor(path);
      const [before, after] = [oldText, newText].map((text) => splitter?.split(text ?? ''));
      const inTests = role === 'test' || before?.tests !== after?.tests;
      const inCode = role !== 'test' && (!inTests || before?.code !== after?.code);
      return { ...change, role, oldText, newText, inTests, inCode };
    });
    return new CodeChange(reader, old, now, files);
  }

  /** The files whose change could alter what the program does. */
  async behaviour(): Promise<ChangedFile[]> {
    const found: ChangedFile[] = [];
    for (const file of this.files) if (file.inCode && (await this.altersBehaviour(file))) found.push(file);
    return found;
  }

  /** The new tree with one file's text replaced. */
  async withText(path: string, text: string): Promise<string> {
    const { repository } = this.reader;
    const after = { mode: this.now.entries.get(path)?.mode ?? '100644', id: await writeBlob(repository, text) };
    return editTree(repository, this.now.tree, [{ path, after }]);
  }

  /** The tree in which only `side` is new: the new code with the old tests, or the old code with the new tests. */
  async mixedTree(side: 'code' | 'tests'): Promise<string> {
    const edits: TreeEdit[] = [];
    for (const file of this.files) {
      const { path, before, after, oldText = '', newText = '', inCode, inTests } = file;
      const splitter = splitterFor(path);
      if (!(inCode && inTests && splitter)) {
        if (side === 'code' ? inTests : inCode) edits.push({ path, after: before });
        continue;
      }
      const [entry, codeText, testsText] = side === 'code' ? [after, newText, oldText] : [before, oldText, newText];
      const text = splitter.join(splitter.split(codeText).code, splitter.split(testsText).tests);
      edits.push({ path, after: entry && { mode: entry.mode, id: await writeBlob(this.reader.repository, text) } });
    }
    return editTree(this.reader.repository, this.now.tree, edits);
  }

  private async altersBehaviour(file: ChangedFile): Promise<boolean> {
    const { path, role, oldText, newText, before, after, inTests } = file;
    if (path.endsWith('package.json')) {
      const entries = (text = ''): string => JSON.stringify(ENTRY_KEYS.map((key) => field(tryParseJson(text), key)));
      return role === 'dependency' && entries(oldText) !== entries(newText);
    }
    if (role !== 'code') return false;
    if (oldText === undefined || newText === undefined || before?.mode !== after?.mode) return true;
    const code = (text: string): SourceFile | undefined =>
      SourceFile.parse(path, splitterFor(path)?.split(text).code ?? text);
    const [was, is] = inTests
      ? [code(oldText), code(newText)]
      : [await this.old.source(path), await this.now.source(path)];
    return !was || !is || was.meaning !== is.meaning;
  }
}

/** A file's diff. If the texts differ too much to compare in time, the whole file is one hunk. */
export const hunksOf = memoizeWeakly(({ oldText = '', newText = '' }: ChangedFile): Hunk[] => {
  const patch = structuredPatch('', '', oldText, newText, '', '', { context: 0, timeout: DIFF_MS });
  if (!patch) return [{ newStart: 1, newLines: newText.split('\n').length, old: oldText.split('\n') }];
  return patch.hunks.map(({ newStart, newLines, lines }) => ({
    newStart,
    newLines,
    old: lines.flatMap((line) => (line.startsWith('-') ? line.slice(1) : [])),
  }));
});

/** Whether the change wrote this line of the new text. */
export function isAddedLine(file: ChangedFile, line: number): boolean {
  return hunksOf(file).some(({ newStart, newLines }) => line >= newStart && line < newStart + newLines);
}
