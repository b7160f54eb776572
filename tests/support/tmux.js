import { execFileSync, spawnSync } from 'node:child_process';
import { expect, onTestFinished, vi } from 'vitest';
import { ENV, project } from './project.js';

export const HAS_TMUX = spawnSync('tmux', ['-V']).status === 0;

/** A command in a real terminal. Its exit code is printed as `Exit: N`. */
export function terminal(cwd, argv, env) {
  const socket = project().path('tmux');
  const tmux = (...args) =>
    execFileSync('tmux', ['-u', '-f', '/dev/null', '-S', socket, ...args], {
      cwd,
      env: { ...ENV, ...env },
      encoding: 'utf8',
    });
  tmux(
    'new-session',
    '-d',
    '-x',
    '110',
    '-y',
    '50',
    'sh',
    '-c',
    'trap : INT; "$@"; echo "Exit: $?"; sleep 600',
    'sh',
    ...argv,
  );
  const session = tmux('display-message', '-p', '#{pane_pid}').trim();
  const states = () => spawnSync('ps', ['-s', session, '-o', 'stat='], { encoding: 'utf8' }).stdout ?? '';
  onTestFinished(async () => {
    tmux('kill-server');
    // A shell writes its history as it is hung up on, so its folder cannot be removed until it has gone.
    await vi.waitFor(() => expect(states()).not.toMatch(/^[^Z\n]/m), { timeout: 30_000, interval: 20 });
  });
  const screen = () => tmux('capture-pane', '-p', '-J', '-S', '-');
  return {
    screen,
    press: (...keys) => tmux('send-keys', ...keys),
    paste: (text, ...flags) => tmux('set-buffer', text, ';', 'paste-buffer', ...flags),
    type: (text) => tmux('send-keys', '-l', '--', text),
    shows: (wanted) => vi.waitFor(() => expect(screen()).toMatch(wanted), { timeout: 60_000, interval: 50 }),
  };
}
