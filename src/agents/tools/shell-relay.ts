import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { packageRoot } from '../../base/fs/package-root.js';
import { type LoopbackServer, serveLoopback } from '../../base/http/loopback.js';
import { shellWord } from '../../input/shell-line.js';

/** The output and exit code that the program's shell tool receives. */
export interface ShellOutcome {
  text: string;
  exit: number;
}

/** Claude Code drops the middle of a failed command's output past 10,000 characters, so a longer failure is told in words. */
const FAILURE_CHARACTERS = 9000;

type Job = (signal: AbortSignal) => Promise<ShellOutcome>;

/**
 * Lets Claude Code and Pi keep their own shell tool, which their models know. Its command is replaced by a client that
 * has Runthrough run the real one, so every program's commands go through the same Executor.
 */
export class ShellRelay {
  private readonly jobs = new Map<string, Job>();
  private server?: Promise<LoopbackServer>;

  /** A command line that runs the job once. The job is aborted if the program ends that command. */
  async commandFor(job: Job): Promise<string> {
    const path = `/${randomUUID()}`;
    this.jobs.set(path, job);
    this.server ??= this.serve();
    const client = [process.execPath, join(packageRoot(), 'dist/shell-client.cjs'), (await this.server).url + path];
    return `/usr/bin/env -i ${client.map(shellWord).join(' ')}`;
  }

  async close(): Promise<void> {
    await (await this.server)?.close();
  }

  private serve(): Promise<LoopbackServer> {
    return serveLoopback(async ({ url = '' }, response) => {
      const job = this.jobs.get(url);
      if (!job) throw new Error('There is no such command.');
      this.jobs.delete(url);
      const left = new AbortController();
      response.on('close', () => left.abort());
      const { text, exit } = await job(left.signal);
      const wouldBeCut = exit !== 0 && text.length > FAILURE_CHARACTERS;
      response.writeHead(200, { 'x-exit-code': wouldBeCut ? 0 : exit });
      response.end(wouldBeCut ? `The command failed with exit code ${exit}.\n${text}` : text);
    });
  }
}
