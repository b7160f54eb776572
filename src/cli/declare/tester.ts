import type { Command } from 'commander';
import type { Load } from '../invocation.js';
import { amount, path, wholeNumber } from '../values.js';

export function addTester(add: (usage: string, summary: string, load: Load) => Command): void {
  const sidecar: Load = () => import('../commands/tester/sidecar.js');
  add('serve [DIR]', 'answer propose-acceptance and test-task over HTTP', () => import('../commands/tester/serve.js'))
    .option('--port <number>', 'default: PORT, or 8080', wholeNumber)
    .option('--host <ADDRESS>', 'default: 127.0.0.1')
    .option('--agent-path <FILE>', "Claude Code's file, if it is not on PATH")
    .option('--model <MODEL>', "its model; by default, the program's own setting");
  add('lint [DIR]', 'check the sidecar and any cards', sidecar);
  add('show [DIR]', 'print the names that follow from the sidecar', sidecar).option(
    '--registry <REGISTRY>',
    'default: IMAGE_REGISTRY',
  );
  add('render-cards [DIR]', 'write the four cards', sidecar);
  add('validate <FILE>', 'check a proposal, and list its faults', () => import('../commands/tester/validate.js'));
  add(
    'run [DIR]',
    'run the tests under a folder, for a verdict on each expectation',
    () => import('../commands/tester/run.js'),
  )
    .option('--surface <FILE>', 'expectations that must each have a test', path)
    .option('--python <FILE>', 'the Python that has pytest; default: python3')
    .option('--max-seconds <number>', 'for each runner; default: 600', amount);
  add(
    'gate <NAME>',
    'a command of the acceptance workflow: starts, covered, suite or baseline',
    () => import('../commands/tester/gate.js'),
  );
}
