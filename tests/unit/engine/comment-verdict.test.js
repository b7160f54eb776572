import { expect, test } from 'vitest';
import {
  AGENT_MARKER,
  hasAgentMarker,
  verdictOf,
  withdrawsApproval,
} from '../../../src/engine/rules/comment-verdict.ts';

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
    '/approve cancellations of orders',
    '/approve cancel2',
    '/approve Nobody will /approve cancel this',
    '  > Rejected\n>no\nLGTM',
    '> Rejected\rLGTM',
    ' /approve\nThanks',
    '/approve For\n    /approve\nas well',
    '___LGTM___',
    'LGTM\n  > quoted',
  ],
  changes: [
    '/request-changes Name it',
    'Changes requested',
    'request changes: the name',
    '**Rejected.** Too long',
    'rejected - see above',
    'Changes requested\nthe name',
    'Rejected, sorry',
    '/request-changes:\n\nName it',
    'Changes  requested !',
    'request  changes  -- the name',
    'Rejected —',
  ],
  almost: [
    'LGTM once CI is green',
    'LGTM\n>= 2 reviewers must sign first',
    'Approved?',
    'looks good, but',
    'LGTM\n\nexcept the name',
    'LGTM <!-- never closed',
    'LGTM <!-- closed --> <!-- never closed',
    'LGTM\nif a > b',
    'LGTM\n-> once it builds',
    '    /approve\nis what to type',
    ' \n\n\t/approve \r\n\n is what to type',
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
    'Type /approve to pass it',
    'Type /request-changes and a note',
    '/request-changesets now',
    '/approve: cancel!',
    'It was rejected.',
    'Rejected -1 times',
  ],
};

test.each(Object.entries(CASES).flatMap(([verdict, bodies]) => bodies.map((body) => [body, verdict])))(
  '%j is %s',
  (body, verdict) => expect(verdictOf(body).verdict).toBe(verdict),
);

test('a note keeps its own letters', () => {
  expect(verdictOf('/request-changes Rename user_id to *Id*').note).toBe('Rename user_id to *Id*');
  expect(verdictOf('> old\n\n/request-changes Fix:\n> this').note).toBe('> old\n\n Fix:\n> this');
  expect(verdictOf('> a/b\n/approve Yes').note).toBe('> a/b\n Yes');
  expect(verdictOf(' Rejected.\r\nToo long ').note).toBe('Rejected.\nToo long');
  expect(verdictOf('/approve <!-- a -->Well').note).toBe('Well');
  expect(verdictOf('/approve Well Done').note).toBe('Well Done');
});

test("any tool's marker counts, wherever it is", () => {
  const bodies = [AGENT_MARKER, 'a\n> <!--other-bot:agent-comment-->\nb', 'agent-comment'];
  expect(bodies.map(hasAgentMarker)).toEqual([true, true, false]);
});

test('a cancel or a request for changes takes an approval back', () => {
  expect([' /Approve cancel', 'Rejected', 'LGTM'].map(withdrawsApproval)).toEqual([true, true, false]);
});
