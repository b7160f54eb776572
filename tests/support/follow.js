import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import { commandsOf } from './manual.js';
import { CLI, ENV, project } from './project.js';

/**
 * Types a block of the manual into a shell, one command after another, and returns the `status` and output of each.
 *
 * `fill` has the values of its placeholders, and `programs` the files of more commands. A command whose output comes to
 * match `stays` is left running until the test ends, and has the status "running".
 */
export async function follow(place, block, { env, fill = {}, programs, stays } = {}) {
  const bin = project();
  for (const [name, file] of Object.entries({ runthrough: CLI, ...programs })) symlinkSync(file, bin.path(name));
  const options = { cwd: place.root, env: { ...ENV, ...env, PATH: `${bin.root}:${ENV.PATH}` }, detached: true };
  const filled = Object.entries(fill).reduce((text, [name, value]) => text.replaceAll(name, value), block);
  const [context, results] = [[], []];
  for (const command of commandsOf(filled)) {
    results.push(await type([...context, command].join('\n'), options, stays));
    if (/^(export|cd) /.test(command)) context.push(command);
  }
  return results;
}

function type(script, options, stays) {
  const shell = spawn('sh', ['-c', script], { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  const closed = once(shell, 'close');
  onTestFinished(async () => {
    if (shell.exitCode === null && shell.signalCode === null) process.kill(-shell.pid, 'SIGTERM');
    await closed;
  });
  return new Promise((resolve) => {
    let all = '';
    for (const stream of [shell.stdout, shell.stderr])
      stream.on('data', (chunk) => {
        all += chunk;
        if (stays?.test(all)) resolve({ status: 'running', all });
      });
    closed.then(([status]) => resolve({ status, all }));
  });
}

/** Matches the result of a command whose output has these words. */
export const says = (words, status = 0) => ({ status, all: expect.stringMatching(words) });
