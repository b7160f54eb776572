import { lstatSync, lutimesSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { tryLock, withLock } from '../../../src/base/process/lock.ts';
import { project } from '../../support/project.js';

const OTHER_MACHINE = '00000000-7-1';
const age = (path, seconds) => lutimesSync(path, new Date(0), new Date(Date.now() - seconds * 1000));

test("another machine's lock is broken only once it has not been renewed for 10 s", () => {
  const path = project().path('lock');
  symlinkSync(OTHER_MACHINE, path);
  age(path, 5);
  expect(tryLock(path)).toEqual({ holder: '7' });
  age(path, 11);
  expect(tryLock(path)).toBeTypeOf('function');
});

test('a lock is renewed while slow work holds it', async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const path = project().path('lock');
  await withLock(path, () => {
    vi.advanceTimersByTime(60_000);
    expect(Math.abs(Date.now() - lstatSync(path).mtimeMs)).toBeLessThan(5000);
  });
});

test("a holder that has lost its lock leaves its successor's alone", () => {
  const path = project().path('lock');
  const release = tryLock(path);
  rmSync(path);
  symlinkSync(OTHER_MACHINE, path);
  release();
  expect(readlinkSync(path)).toBe(OTHER_MACHINE);
});
