import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { SHELLS } from '../../../scripts/programs.js';
import { CLI, ENV, started } from '../../support/project.js';
import { HAS_TMUX, terminal } from '../../support/tmux.js';

const WORKFLOW = { phases: [{ id: 'plan' }, { id: 'build' }] };

test('commands, flags and values are offered where each fits', async () => {
  const place = await started(WORKFLOW, { files: { 'flows/mine/workflow.yaml': '' } });
  const offers = async (line) =>
    (await place.spawn(['__complete', '--', ...line.split(' ')])).stdout.match(/^[^\t\n]+/gm);
  const expected = {
    sta: ['start', 'status', 'stats'],
    _: null,
    'sql db ': ['check', 'setup'],
    'approve --n': ['--note'],
    'approve --j': ['--json'],
    'approve --note status ': ['r'],
    'approve --note ': null,
    'approve r ': null,
    'run --wait ': ['r'],
    'run --agent c': ['claude-code', 'codex'],
    'answer --control ': ['back', 'exit'],
    'reopen --phase ': ['plan', 'build'],
    'check fl': ['flows/mine'],
    'init ': ['blank', 'acceptance', 'bugfix', 'delivery', 'nl2sql'],
    'completion ': ['bash', 'zsh', 'fish'],
  };
  for (const [line, words] of Object.entries(expected)) expect(await offers(line), line).toEqual(words);
});

const SET_UP = {
  bash: [['--norc'], 'eval "$(runthrough completion bash)"'],
  zsh: [['-f'], 'autoload -U compinit; compinit -u -D; eval "$(runthrough completion zsh)"'],
  fish: [['--no-config'], 'runthrough completion fish | source'],
};

test.skipIf(!HAS_TMUX).each(SHELLS)('%s completes at a real terminal', async (shell) => {
  const start = { id: 'first-run', task: '$(touch harm): `touch harm`' };
  const place = await started(WORKFLOW, { start, files: { 'some-folder/file': '' } });
  mkdirSync(place.path('bin'));
  symlinkSync(CLI, place.path('bin/runthrough'));
  const [flags, setUp] = SET_UP[shell];
  const user = terminal(place.root, [shell, ...flags], { HOME: place.root, PATH: `${place.path('bin')}:${ENV.PATH}` });
  user.type(`${setUp}; echo rea''dy\n`);
  await user.shows(/^ready/m);
  for (const [typed, whole] of [
    ['runthrough reop', 'runthrough reopen'],
    ['fi', 'reopen first-run'],
    ['--ph', 'first-run --phase'],
    ['b', '--phase build'],
    ['--note some-', '--note some-folder/'],
  ]) {
    user.type(`${typed}\t`);
    await user.shows(whole);
  }
  expect(existsSync(place.path('harm'))).toBe(false);
});
