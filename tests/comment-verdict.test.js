import { expect, test } from 'vitest';
import { hasMarker, verdictOf } from '../src/engine/comment-verdict.ts';

const CASES = {
  approve: [
    'approve',
    'Approved.',
    'LGTM!',
    '**lgtm** 👍',
    '🚀 Ship it 🎉',
    'Looks good',
    '_Looks good to me_',
    '✅ approved\r\n',
    '> Rejected: no\n\nLGTM',
    'LGTM <!-- template -->',
    '/approve',
    '/Approve once more, with thanks',
  ],
  changes: [
    '/request-changes Name it',
    'Changes requested',
    'request changes: the name',
    '**Rejected.** Too long',
    'rejected - see above',
    'Changes requested\nthe name',
    'Rejected, sorry',
  ],
  almost: [
    'LGTM once CI is green',
    'LGTM\n>= 2 reviewers must sign first',
    'Approved?',
    'looks good, but',
    'LGTM\n\nexcept the name',
    'LGTM <!-- never closed',
  ],
  none: [
    'not approved',
    'I cannot approve',
    '> LGTM',
    '<!-- LGTM -->',
    '/approve cancel',
    '/approver',
    '/request-changes',
    '👍',
    'rejected-rows.csv looks odd',
    'Rejected rows are logged',
    'changes requested earlier are done',
    '`LGTM`',
    'lgtmish',
    'app_roved',
    '* LGTM',
  ],
};

test.each(Object.entries(CASES).flatMap(([verdict, bodies]) => bodies.map((body) => [body, verdict])))(
  '%j is %s',
  (body, verdict) => expect(verdictOf(body).verdict).toBe(verdict),
);

test('a note keeps its own letters', () => {
  expect(verdictOf('/request-changes Rename user_id to *Id*').note).toBe('Rename user_id to *Id*');
  expect(verdictOf('> old\n\n/request-changes Fix:\n> this').note).toBe('> old\n\n Fix:\n> this');
  expect(verdictOf('/approve Well Done').note).toBe('Well Done');
});

test("any tool's marker counts, wherever it stands", () => {
  const bodies = ['<!-- runthrough:agent-comment -->', 'a\n> <!--other-bot:agent-comment-->\nb', 'agent-comment'];
  expect(bodies.map(hasMarker)).toEqual([true, true, false]);
});
