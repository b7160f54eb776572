import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  AGENT_MARKER,
  hasAgentMarker,
  verdictOf,
  withdrawsApproval,
} from '../../../src/engine/rules/comment-verdict.ts';
import { fuzzing, textOf } from '../../support/fuzz.js';

const WORDS = [
  'LGTM',
  'approved',
  '/approve',
  'looks good',
  'ship it',
  '/request-changes',
  'rejected',
  'cancel',
  'not',
];
const MARKS = [...' \n\t>*_`?!.:-~#"👍', ' ', '\n', '\r\n', '    ', '```', '<!--', '-->', '**', '\u00a0'];
const comments = fc.oneof(textOf([...WORDS, ...MARKS], 4), textOf([...WORDS, ...MARKS]));
const holds = (check) => fc.assert(fc.property(comments, check), fuzzing(3000));
const approves = (body) => verdictOf(body).verdict === 'approve';

test('an approval is the command at the start, or a phrase and nothing more', () => {
  let approvals = 0;
  holds((body) => {
    if (!approves(body)) return;
    approvals += 1;
    const shown = body.replace(/<!--.*?-->/gs, '').split(/\r\n?|\n/);
    const own = shown.filter((line) => !/^\s*>/.test(line)).join('');
    expect(own.replace(/[\s*_.!\p{Emoji_Presentation}]|\ufe0f/gu, '')).toMatch(
      /^(\/approve|(lgtm|approved|looksgood|shipit)$)/i,
    );
    expect(withdrawsApproval(body)).toBe(false);
  });
  expect(approvals).toBeGreaterThan(50);
});

test('what is quoted, fenced, struck out or denied approves nothing', () => {
  holds((body) => {
    const quoted = body.split(/\r\n?|\n/).map((line) => `> ${line}`);
    for (const said of [quoted.join('\n'), `\`\`\`\n${body}\n\`\`\``, `~~${body}~~`, `Not ${body}`])
      expect(approves(said), said).toBe(false);
  });
});

test('line ends change no verdict, a request for changes has a note, and our marker is always seen', () => {
  holds((body) => {
    const { verdict, note } = verdictOf(body);
    for (const end of ['\n', '\r\n']) expect(verdictOf(body.replace(/\r\n?|\n/g, end)).verdict).toBe(verdict);
    if (verdict === 'changes') expect(note.trim()).not.toBe('');
    expect([hasAgentMarker(body + AGENT_MARKER), hasAgentMarker(AGENT_MARKER + body)]).toEqual([true, true]);
  });
});
