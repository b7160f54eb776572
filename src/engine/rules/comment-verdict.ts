import type { Answer, Widget } from '../widget.js';

/** Marks the comments that Runthrough posts, so that they are never read as a reviewer's. */
export const AGENT_MARKER = '<!-- runthrough:agent-comment -->';

/** `almost` is a comment that begins like an approval but is not one, such as "LGTM once CI is green". */
type CommentVerdict =
  { verdict: 'approve'; note?: string } | { verdict: 'changes'; note: string } | { verdict: 'almost' | 'none' };

const ANY_MARKER = /<!--[^>]{0,200}:agent-comment\s{0,20}-->/i;
const QUOTE = /^\s*>(?!=)/;
const EMPHASIS = /\*(?=\S)|(?<=\S)\*|(?<![\p{L}\p{N}])_{1,3}|_{1,3}(?![\p{L}\p{N}])/gu;
const DECORATION = '(?:[\\s.!👍✅🚀🎉]|\\ufe0f|[\\u{1f3fb}-\\u{1f3ff}])*';
const PHRASE = '(?:approved?|lgtm|looks\\s+good(?:\\s+to\\s+me)?|ship\\s+it)';
const APPROVAL = new RegExp(`^${DECORATION}${PHRASE}${DECORATION}$`, 'u');
const ALMOST = new RegExp(`^${DECORATION}/?${PHRASE}(?![\\p{L}\\p{N}])`, 'u');
const CANCEL = /^\/approve[\s.,:;!]+cancel(?![\p{L}\p{N}])/u;
const CHANGES =
  /^(?:changes[ \t]+requested|request[ \t]+changes|rejected)(?:[ \t]*(?:$|\n|[.!,;:])|[ \t]+[-–—]{1,2}(?:\s|$))/;

/** Whether a comment has `AGENT_MARKER`, or another tool's marker of the same form. */
export function hasAgentMarker(body: string): boolean {
  return ANY_MARKER.test(body);
}

/** What a reviewer's comment says about an open review. */
export function verdictOf(body: string): CommentVerdict {
  const whole = withoutHtmlComments(body.replace(/\r\n?/g, '\n')).trim();
  const words = whole
    .split('\n')
    .filter((line) => !QUOTE.test(line))
    .join('\n')
    .replace(EMPHASIS, '')
    .toLowerCase()
    .trim();
  // A note keeps its quotes, which may be what it is about.
  const afterCommand = whole.replace(/^[ \t]*[*_]*\/\S+/m, '').trim();

  if (CANCEL.test(words)) return { verdict: 'none' };
  // Markdown renders an indented line as code, so the command is only being quoted.
  if (/^(?:\s*\n)?(?: {4}|\t)\/approve[ \t\r]*\n\s*\S/.test(body)) return { verdict: 'almost' };
  if (/^\/approve[.,:;!]*(?:\s|$)/.test(words)) return { verdict: 'approve', note: afterCommand || undefined };
  if (APPROVAL.test(words)) return { verdict: 'approve' };
  if (/^\/request-changes[.,:;!]*\s+\S/.test(words)) return { verdict: 'changes', note: afterCommand };
  if (CHANGES.test(words)) return { verdict: 'changes', note: whole };
  return { verdict: ALMOST.test(words) ? 'almost' : 'none' };
}

/** The answer in a comment that begins with `/answer`. The lines after the first are its note. */
export function answerOf(body: string, { widget, options }: Widget): Answer | undefined {
  const [, line, rest = ''] =
    /^\/answer(?![^\s:]):?[ \t]*([^\n]*)([\s\S]*)/i.exec(body.replace(/\r\n?/g, '\n').trim()) ?? [];
  if (line === undefined) return undefined;
  const [words, note] = [line.split(/[\s,`]+/).filter(Boolean), rest.trim() || undefined];
  const first = words[0]?.toLowerCase();
  if (widget === 'freetext') return { other: `${line}${rest}`.trim() };
  if (options?.some(({ id }) => id === words[0])) return { choose: words, note };
  if (first === 'other') return { other: `${line.replace(/^\S+/, '')}${rest}`.trim() };
  if (words.length === 1 && (first === 'yes' || first === 'no')) return { confirm: first === 'yes', note };
  if (first === 'none') return { choose: [], note };
  return first === undefined ? {} : { choose: words, note };
}

/** Whether a comment takes back an earlier approval, by `/approve cancel` or by requesting changes. */
export function withdrawsApproval(body: string): boolean {
  return CANCEL.test(body.trim().toLowerCase()) || verdictOf(body).verdict === 'changes';
}

/** An unclosed HTML comment is left in, so that the text cannot read as a bare approval. */
function withoutHtmlComments(text: string): string {
  const end = text.lastIndexOf('-->') + 3;
  return end < 3 ? text : text.slice(0, end).replace(/<!--[\s\S]*?-->/g, '') + text.slice(end);
}
