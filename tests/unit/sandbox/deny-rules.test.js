import { expect, test } from 'vitest';
import { deniedCommand, readClaudeSettings } from '../../../src/sandbox/deny-rules.ts';
import { project } from '../../support/project.js';

const denying = (...deny) => JSON.stringify({ permissions: { deny } });

test.each([
  [
    'Bash(curl:*)',
    [
      'curl',
      'a && curl x',
      'echo $(curl x)',
      'A=1 sudo /usr/bin/curl x',
      'sh -c "curl x"',
      'if curl x; then :; fi',
      "c'ur'l x",
    ],
    ['curly', 'echo curl'],
  ],
  ['Bash(git push *)', ['git push', 'git  push origin | cat'], ['git pushed', 'git status']],
  ['Bash(npm publish)', ['npm publish'], ['npm publish-check']],
  ['Bash', ['ls'], []],
])('%s forbids its commands, however they are joined', (rule, denied, allowed) => {
  const settings = readClaudeSettings([project({ '.claude/settings.json': denying(rule) }).root], {});
  expect([...denied, ...allowed].filter((line) => deniedCommand(settings, line))).toEqual(denied);
});

test.each(['{"permissions": {"deny": ["Read(a)",]}}', '{"permissions": {"deny": "Read(a)"}}'])(
  'deny rules that cannot be read are an error: %s',
  (text) => {
    expect(() => readClaudeSettings([project({ '.claude/settings.json': text }).root], {})).toThrow(
      /settings\.json.*permissions\.deny/s,
    );
  },
);
