export const AGENT_MARKER = '<!-- runthrough:agent-comment -->';

/** `almost` only begins like an approval. */
export type CommentVerdict =
  { verdict: 'approve'; note?: string } | { verdict: 'changes'; note: string } | { verdict: 'almost' | 'none' };

const ANY_MARKER = /<!--[^>]{0,200}:agent-comment\s{0,20}-->/i;
const QUOTE = /^\s*>(?!=)/;
const EMPHASIS = /\*(?=\S)|(?<=\S)\*|(?<![\p{L}\p{N}])_{1,3}|_{1,3}(?![\p{L}\p{N}])/gu;
const TRIMMING = '(?:[\\s.!👍✅🚀🎉]|\\ufe0f|[\\u{1f3fb}-\\u{1f3ff}])*';
const PHRASE = '(?:approved?|lgtm|looks\\s+good(?:\\s+to\\s+me)?|ship\\s+it)';
const APPROVAL = new RegExp(`^${TRIMMING}${PHRASE}${TRIMMING}$`, 'u');
const ALMOST = new RegExp(`^${TRIMMING}/?${PHRASE}(?![\\p{L}\\p{N}])`, 'u');
const CANCEL = /^\/approve[\s.,:;!]+cancel(?![\p{L}\p{N}])/u;
const CHANGES =
  /^(?:changes[ \t]+requested|request[ \t]+changes|rejected)(?:[ \t]*(?:$|\n|[.!,;:])|[ \t]+[-–—]{1,2}(?:\s|$))/;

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
  // Markdown shows that as code: the command is being quoted.
  if (/^(?:\s*\n)?(?: {4}|\t)\/approve[ \t\r]*\n\s*\S/.test(body)) return { verdict: 'almost' };
  if (/^\/approve[.,:;!]*(?:\s|$)/.test(words)) return { verdict: 'approve', note: afterCommand || undefined };
  if (APPROVAL.test(words)) return { verdict: 'approve' };
  if (/^\/request-changes[.,:;!]*\s+\S/.test(words)) return { verdict: 'changes', note: afterCommand };
  if (CHANGES.test(words)) return { verdict: 'changes', note: whole };
  return { verdict: ALMOST.test(words) ? 'almost' : 'none' };
}

export function withdrawsApproval(body: string): boolean {
  return CANCEL.test(body.trim().toLowerCase()) || verdictOf(body).verdict === 'changes';
}

/** One that is never closed stays, and so keeps the comment from reading as a bare approval. */
function withoutHtmlComments(text: string): string {
  const end = text.lastIndexOf('-->') + 3;
  return end < 3 ? text : text.slice(0, end).replace(/<!--[\s\S]*?-->/g, '') + text.slice(end);
}
