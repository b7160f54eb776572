// A reporter for mocha that writes the proof's report.
import { describeError, writeLine } from '../proof/runners/in-process.js';
import type { RawTestResult } from '../proof/runners/types.js';

/** A test or a hook. */
interface Runnable {
  file?: string;
  parent?: { file?: string };
  titlePath(): string[];
}

interface Runner {
  on(event: string, listener: (test: Runnable, error?: unknown) => void): void;
}

const OUTCOMES: Record<string, RawTestResult['outcome']> = { pass: 'passed', fail: 'failed', pending: 'skipped' };

/** The reporter through which the proof gets mocha's results. */
export default function Reporter(runner: Runner): void {
  const report = process.env.RUNTHROUGH_PROOF_REPORT ?? '';
  for (const [event, outcome] of Object.entries(OUTCOMES)) {
    runner.on(event, (test, error) => {
      const output = error === undefined ? undefined : describeError(error);
      // The error is also printed, because the sandbox detects denials from the command's output.
      if (output) console.error(`${test.titlePath().join(' ')}: ${output}`);
      writeLine(report, { names: test.titlePath(), outcome, file: test.file ?? test.parent?.file, output });
    });
  }
  runner.on('end', () => writeLine(report, { end: true }));
}
