import { firstLine, printable } from '../../base/text/printable.js';
import { TITLE_CHARACTERS } from '../../review/prompt/dialogs.js';
import type { ReviewEvidence } from '../../runtime/views/review-evidence.js';
import type { RunSummary } from '../../runtime/views/summary.js';
import { type OutputLine, quoted, styled, type TextStyle } from '../output.js';
import { locator, obstacles, reviewLines, viewLines } from './status.js';

const MAX_LINES = 600;
const DIFF_STYLES: [RegExp, TextStyle][] = [
  [/^diff /, 'bold'],
  [/^(index |--- (a\/|\/dev\/null)|\+\+\+ (b\/|\/dev\/null)|new file|deleted file)/, 'dim'],
  [/^@@/, 'cyan'],
  [/^\+/, 'green'],
  [/^-/, 'red'],
];

/** Everything that a reviewer should see before answering. */
export function waitingView(
  run: RunSummary,
  { artifacts, diff, drifted = [] }: ReviewEvidence,
  root: string,
): OutputLine[] {
  const { review, question, widget } = run;
  const located = locator(run, root);
  const asked = question ?? [widget?.title, widget?.content].filter(Boolean).join('\n\n');
  const isCut = (diff?.split('\n').length ?? 0) > 3 * MAX_LINES;
  const details = widget?.options?.filter(({ detail }) => detail) ?? [];
  return [
    ...(run.parent ? ['', styled('bold', `  ${run.id} waits for you`)] : []),
    // A short question is left out, because it is the title of the prompt.
    ...(firstLine(asked, TITLE_CHARACTERS) === asked && !widget?.content ? [] : ['', ...quoted(asked)]),
    ...details.flatMap(({ label, detail = '' }) => [
      '',
      styled('bold', `  About "${firstLine(label, 200)}"`),
      ...quoted(detail, '    '),
    ]),
    ...artifacts.flatMap(({ path, text }) => ['', ...fileLines(located(path), text, '  ')]),
    ...(diff === undefined ? [] : ['', styled('bold', '  The change so far'), ...diffLines(diff)]),
    ...(review ? reviewLines({ ...review, artifacts: [], base: isCut ? review.base : undefined }, run, root) : []),
    ...drifted.slice(0, 20).map((path) => styled('yellow', `  ${path} has changed since the review was requested.`)),
    ...viewLines(run.widget_views),
    ...obstacles(run),
  ];
}

/** A file's name and quoted text. `text` is undefined if the file is binary or too large. */
export function fileLines(name: string, text: string | undefined, indent: string): OutputLine[] {
  const body =
    text === undefined
      ? [styled('dim', `${indent}It is not text, or is too large to show.`)]
      : quoted(text, indent, MAX_LINES);
  return [styled('bold', indent + firstLine(name, 500)), ...body];
}

function diffLines(diff: string): OutputLine[] {
  const lines = printable(diff).trimEnd().split('\n');
  const rest = lines.length - 3 * MAX_LINES;
  const shown = lines.slice(0, 3 * MAX_LINES).map((line): OutputLine => {
    const style = DIFF_STYLES.find(([pattern]) => pattern.test(line))?.[1];
    return ['  ', styled('dim', '│ '), style ? styled(style, line) : line];
  });
  if (diff === '') return [styled('dim', '  No file of the project has changed.')];
  return rest > 0 ? [...shown, styled('yellow', `  ${rest} more lines are not shown.`)] : shown;
}
