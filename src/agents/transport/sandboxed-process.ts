import { realpathSync } from 'node:fs';
import { dirname, isAbsolute } from 'node:path';
import { entryAt } from '../../base/fs/files.js';
import type { FileRule } from '../../sandbox/types.js';
import type { SandboxedProgram } from '../types.js';
import { MessageStream } from './message-stream.js';

/** A program in the sandbox that reads and writes one JSON value per line. */
export class SandboxedProcess extends MessageStream {
  constructor(
    title: string,
    private readonly program: SandboxedProgram,
  ) {
    super(title);
    program.stdout.on('data', (chunk: Buffer) => this.take(chunk));
    program.stdout.on('end', async () => this.end((await program.ended).replace(/\.$/, '')));
  }

  send(message: object): void {
    this.program.stdin.write(`${JSON.stringify(message)}\n`);
  }

  close(): Promise<void> {
    return this.program.stop();
  }
}

/** Shows the files that a command names, with the packages around them, since they may be in a hidden folder. */
export function installationRules(argv: string[], project: string[]): FileRule[] {
  const files = argv.filter((word) => isAbsolute(word) && entryAt(word) && !entryAt(word)?.isDirectory());
  return files.flatMap((file) => {
    const real = realpathSync.native(file);
    if (project.some((root) => `${dirname(real)}/`.startsWith(`${root}/`))) return [];
    return { path: /^.*?\/node_modules(?=\/)/.exec(real)?.[0] ?? real, access: 'read' };
  });
}
