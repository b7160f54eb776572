import { cpSync, mkdirSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import type { AgentAdapter } from '../../agents/adapter.js';
import { createAgent } from '../../agents/registry.js';
import type { Agent } from '../../agents/types.js';
import { removeFolder, temporaryFolder } from '../../base/fs/files.js';

interface IsolationOptions {
  /** The program's file. Default: found on PATH. */
  path?: string;
  /** The scripted model's address. */
  url: string;
  /** A project whose own settings the program is to trust. */
  trusted?: string;
  /** A folder whose files the home starts with. */
  home?: string;
}

/** An agent whose `remove` deletes its temporary home. */
export type IsolatedAgent = Agent & { remove(): void };

/** A real program with an empty environment, a temporary home and a dummy key. */
export async function isolatedAgent(program: AgentAdapter, options: IsolationOptions): Promise<IsolatedAgent> {
  const folder = temporaryFolder('home');
  const remove = (): void => removeFolder(folder);
  try {
    const [HOME, TMPDIR] = [join(folder, 'home'), join(folder, 'tmp')];
    for (const one of [HOME, TMPDIR]) mkdirSync(one);
    if (options.home !== undefined) cpSync(options.home, HOME, { recursive: true, dereference: true });
    const { env, model } = program.configureForTest(HOME, options.url, options.trusted);
    const PATH = [process.env.PATH, dirname(process.execPath)].filter(Boolean).join(delimiter);
    const agent = await createAgent(program, { path: options.path, model, env: { PATH, HOME, TMPDIR, ...env } });
    return { ...agent, remove, open: (spec) => agent.open({ ...spec, tempDirs: [folder, ...(spec.tempDirs ?? [])] }) };
  } catch (error) {
    remove();
    throw error;
  }
}
