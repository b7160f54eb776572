import { expect, test } from 'vitest';
import { declareProgram } from '../../../src/cli/program.ts';

function parse(line) {
  let chosen;
  const program = declareProgram((name, command) => (chosen = [name, command.processedArgs, command.opts()]));
  program.parse(line.split(' '), { from: 'user' });
  return chosen;
}

test.each([
  ['status', ['status', [undefined], {}]],
  ['retract r --seq 3', ['retract', ['r'], { seq: 3 }]],
  ['prove --min-score 90% -- npm test', ['prove', [['npm', 'test']], { minScore: 0.9, mutants: true }]],
  ['sql memory list --workspace w.yaml', ['sql memory list', [], { workspace: 'w.yaml' }]],
  ['tester run --max-seconds 1.5', ['tester run', [undefined], { maxSeconds: 1.5 }]],
])('%s gives the full name, arguments and options that a handler expects', (line, expected) => {
  expect(parse(line)).toEqual(expected);
});

test('every command has a description, including those that only hold subcommands', () => {
  const all = ({ commands }) => commands.flatMap((command) => [command, ...all(command)]);
  const undescribed = all(declareProgram()).filter((command) => !command.description());
  expect(undescribed.map((command) => command.name())).toEqual([]);
});
