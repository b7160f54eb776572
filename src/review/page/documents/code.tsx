import type { ComponentChildren, VNode } from 'preact';
import { useContext, useMemo, useState } from 'preact/hooks';
import { plural } from '../../../base/text/plural.js';
import type { LineMark } from '../../../runtime/extensions/passage.js';
import { Button } from '../shared/components.js';
import { showHidden } from '../shared/text.js';
import { highlight, languageOf } from './highlight.js';
import type { LineNote } from './line-notes.js';
import { Annotatable, LineGroup, NotesContext } from './notes.js';
import type { CodeLine } from './patch.js';

const PAGE_LINES = 1500;
const CLASSES = { '+': 'added', '-': 'removed', '@': 'hunk' };

/** Colours each side of a diff as a text of its own, so that a string or comment may span lines. */
function coloured(lines: CodeLine[], language: string): Map<CodeLine, ComponentChildren> {
  const sides = ['+', '-'].map((absent) => lines.filter(({ mark }) => mark !== absent && mark !== '@'));
  const [old = [], present = []] = sides;
  return new Map(
    (lines.some(({ mark }) => mark === '-') ? [old, present] : [present]).flatMap((side) => {
      const pieces = highlight(side.map(({ text }) => text).join('\n'), language);
      return side.map((line, at) => [line, pieces[at]] as const);
    }),
  );
}

/** Adds each line that has a note and that a diff leaves out as unchanged. */
function withNotedLines(lines: CodeLine[], notes: LineNote[]): CodeLine[] {
  return notes.reduce((all, { line, quote, isRemoved }) => {
    const at = all.findIndex(({ number = 0, mark }) => mark !== '-' && number >= line);
    if (isRemoved || all[at]?.number === line) return all;
    const hunk = at === -1 ? all.length : all.findLastIndex(({ mark }, index) => mark === '@' && index < at);
    return all.toSpliced(Math.max(hunk, 0), 0, { mark: '@', text: '⋯' }, { number: line, text: quote });
  }, lines);
}

interface CodeLinesProps {
  path: string;
  lines: CodeLine[];
  marks?: LineMark[];
  /** A collapsed file still shows each line that has a note or a mark. */
  isCollapsed?: boolean;
}

/** Numbered lines that take notes. A long list is shown a page at a time. */
export function CodeLines({ path, lines: given, marks = [], isCollapsed }: CodeLinesProps): VNode {
  const context = useContext(NotesContext);
  const notes = context?.notes.filter((note) => note.path === path && !note.isDetached) ?? [];
  const lines = useMemo(() => withNotedLines(given, notes), [given, context]);
  const [pageLimit, setLimit] = useState(PAGE_LINES);
  const limit = isCollapsed ? 0 : pageLimit;
  const pieces = useMemo(() => coloured(lines.slice(0, limit), languageOf(path)), [lines, limit]);
  const isOn = ({ line }: LineMark, { number, mark }: CodeLine): boolean =>
    mark !== '-' && number !== undefined && line === number;
  const isRemarked = (line: CodeLine): boolean =>
    marks.some((mark) => isOn(mark, line)) ||
    notes.some((note) => note.line === line.number && note.quote === line.text);
  const remark = ({ text, tone }: LineMark): VNode => <p class={`remark ${tone ?? ''}`}>{showHidden(text)}</p>;
  const [coming, left] = [Math.min(lines.length, limit * 4) - limit, lines.length - limit];
  return (
    <LineGroup class="code">
      {marks.filter((mark) => !lines.some((line) => isOn(mark, line))).map(remark)}
      {lines.flatMap((line, at) => {
        if (at >= limit && !isRemarked(line)) return [];
        const { number, mark, text } = line;
        const place = number === undefined ? undefined : { path, line: number, isRemoved: mark === '-', quote: text };
        return [
          <Annotatable key={at} class={mark && CLASSES[mark]} place={place}>
            <span class="gutter">{number}</span>
            <span class="mark">{mark === '@' ? '' : mark}</span>
            <code>{pieces.get(line) ?? showHidden(text)}</code>
          </Annotatable>,
          ...marks.filter((one) => isOn(one, line)).map(remark),
        ];
      })}
      {left > 0 && !isCollapsed && (
        <Button class="more" onClick={() => setLimit(limit + coming)}>
          Show {coming < left ? `${coming.toLocaleString('en')} of the` : 'the'} {plural(left, 'other line')}
        </Button>
      )}
    </LineGroup>
  );
}
