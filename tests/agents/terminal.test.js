import { describe, expect, test } from 'vitest';
import { DONE, dialect, supervised } from '../support/agents.js';
import { CLI } from '../support/project.js';
import { HAS_TMUX, terminal } from '../support/tmux.js';

const { write, tool, complete } = dialect('claude-code');
const WORKFLOW = {
  decisions: { pick: ['work'], fine: ['work'] },
  phases: [
    { id: 'first', advance: 'auto' },
    { id: 'work', artifacts_out: ['notes.md'], writes: ['src/**'] },
  ],
};
const options = [
  { id: 'a', label: 'Apples', detail: 'They keep.' },
  {
    id: 'b',
    label: 'Beans \x1b[2J',
    recommended: true,
    opens: { widget: 'freetext', title: 'How many?', decision: 'pick', subject: 'amount' },
  },
];
const select = (title) => [tool('reviewer_select', { title, decision: 'pick', options }), DONE];

async function atTerminal(script, run) {
  run ??= await supervised('claude-code', WORKFLOW, [complete, DONE, ...script], {
    files: { 'src/old.js': 'old line\n' },
  });
  const term = terminal(run.root, [process.execPath, CLI, 'run', ...run.flags], run.env);
  /** Waits for a dialog that is open, and presses keys in it. */
  const answer = async (title, ...keys) => {
    await term.shows(new RegExp(`◆ +${title}`));
    for (const key of keys) term.press(key);
  };
  return { ...term, run, answer };
}

describe.skipIf(!HAS_TMUX)('in a real terminal', () => {
  test('each of the six widgets, a question and a review are answered', async () => {
    const confirm = [tool('reviewer_confirm', { title: 'Is it fine?', artifact: 'notes.md', decision: 'fine' }), DONE];
    const { run, answer, shows, type, press, screen } = await atTerminal([
      ...[
        write('runs/r/notes.md', 'The body of the notes.\n'),
        write('src/new.js', 'new line\n'),
        tool('remove', { path: 'src/old.js' }),
      ],
      tool('reviewer_show', { title: 'For your information', text: 'Only a remark.' }),
      tool('reviewer_show', { title: 'A look', artifact: 'notes.md' }),
      ...select('Which one?'),
      ...[
        tool('reviewer_decide', {
          title: 'Which ones?',
          decision: 'pick',
          options: ['x', 'y', 'z'].map((id) => ({ id, label: id })),
        }),
        DONE,
      ],
      ...select('Or else?'),
      ...confirm,
      { ...confirm[0], expect: 'Too short.' },
      DONE,
      ...[tool('ask', { question: 'Anything more?' }), DONE],
      ...[{ ...complete, expect: 'Nothing.' }, DONE],
      ...[{ ...complete, expect: 'Name it better.' }, DONE],
    ]);
    await answer('Which one\\?', 'Escape');
    expect(screen()).toMatch(/For your information.*Only a remark\..*A look.*The body of the notes\..*They keep\./s);
    await shows(/■ +Which one\?.*◆ +Which one\?.*● Beans +\(recommended\) \(records pick: b\).*Other.*Back.*Exit/s);
    press('Enter');
    await answer('How many\\?', 'Enter');
    await answer('Your answer');
    type('A dozen\r');
    await answer('Which ones\\?', 'Enter');
    await shows(/Refused: .*at least one.*◆ +Which ones/s);
    press('Space', 'Down', 'Down', 'Space', 'Enter');
    await answer('Or else\\?', 'Down', 'Enter');
    await answer('Your answer');
    type('Neither, thanks\r');
    await answer('Is it fine\\?', 'Down', 'Enter');
    await answer('Why not');
    type('Too short.\r');
    await answer('Is it fine\\?', 'Enter');
    await answer('Anything more\\?', 'Enter');
    await answer('Your reply');
    type('Nothing.\r');
    await answer('Your verdict on work', 'Down', 'Enter');
    expect(screen()).toMatch(/notes\.md\n.*The body of the notes\..*The change so far.*\+new line.*-old line/s);
    await answer('What must change');
    type('Name it better.\r');
    await answer('Your verdict on work', 'Enter');
    await shows('Exit: 0');
    await run.model.finish();
    expect((await run.status()).decisions).toMatchObject([
      { subject: 'b', actor: 'Test Reviewer' },
      { subject: 'amount', detail: 'A dozen' },
      { subject: 'x' },
      { subject: 'z' },
      { type: 'fine', rationale: 'Neither, thanks\n\nToo short.' },
    ]);
  });

  test('exit and Ctrl-C leave the widget open, an answer from elsewhere closes it, and back reopens', async () => {
    const first = await atTerminal([...select('Which one?'), ...select('And now?'), complete, DONE]);
    const { run } = first;
    await first.answer('Which one\\?', 'Up', 'Up', 'Enter');
    await first.shows(/stopped the agent.*Exit: 3/s);
    const second = await atTerminal([], run);
    await second.answer('Which one\\?', 'C-c');
    await second.shows('Exit: 130');
    const third = await atTerminal([], run);
    await third.answer('Which one\\?');
    await run.review('answer', { answer: { choose: ['a'] } });
    await third.answer('And now\\?', 'Down', 'Down', 'Enter');
    await third.answer('Your verdict on first', 'Up', 'Enter');
    await third.shows('Exit: 3');
    await run.model.finish();
    expect(await run.status()).toMatchObject({ status: 'awaiting_review', phase: 'first', decisions: [] });
  });

  test.each([['-p'], []])('a paste keeps its lines, and words typed at a menu pick nothing %s', async (...marked) => {
    const run = await supervised('claude-code', { phases: [{ id: 'work', role: 'none' }] }, []);
    const { answer, type, press, paste, shows } = await atTerminal([], run);
    await answer('Your verdict');
    type('no, wrong');
    press('Enter');
    paste('not\nthis\n', ...marked);
    press('Down', 'Enter');
    await answer('What must change');
    paste('fix A\nfix é\n', ...marked);
    await shows('fix A⏎fix é⏎');
    press('C-j', 'C');
    await shows('⏎⏎C');
    press('Enter');
    await shows('requested changes');
    expect((await run.status()).feedback.note).toBe('fix A\nfix é\n\nC');
  });

  test('keys pressed while the agent works approve nothing', async () => {
    const run = await supervised('claude-code', { phases: [{ id: 'work' }] }, [], { patient: true });
    const term = await atTerminal([], run);
    await run.model.nextRequest();
    term.press('Down', 'Enter');
    run.model.add(complete, DONE);
    await term.answer('Your verdict', 'Up', 'Enter');
    await term.shows('Exit: 3');
  });
});
