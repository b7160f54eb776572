import { cpSync, mkdirSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import type { AgentAdapter } from '../../agents/adapter.js';
import { createAgent } from '../../agents/registry.js';
import type { Agent } from '../../agents/types.js';
import { removeFolder, temporaryFolder } from '../../base/fs/files.js';

export interface IsolationOptions {
  /** The program's file. Default: found on PATH. */
  path?: string;
  /** The scripted model's address. */
  url: string;
  /** A project whose own settings the program is to trust. */
  trusted?: string;
  /** A folder whose files the home starts with. */
  home?: string;
}

/** A real program with an empty environment, a temporary home and a dummy key. `remove` deletes that home. */
export async function isolatedAgent(
  program: AgentAdapter,
  seal: IsolationOptions,
): Promise<Agent & { remove(): void }> {
  const folder = temporaryFolder('home');
  const remove = (): void => removeFolder(folder);
  try {
    const [HOME, TMPDIR] = [join(folder, 'home'), join(folder, 'tmp')];
    for (const one of [HOME, TMPDIR]) mkdirSync(one);
    if (seal.home !== undefined) cpSync(seal.home, HOME, { recursive: true, dereference: true });
    const { env, model } = program.configureForTest(HOME, seal.url, seal.trusted);
    const PATH = [process.env.PATH, dirname(process.execPath)].filter(Boolean).join(delimiter);
    const agent = await createAgent(program, { path: seal.path, model, env: { PATH, HOME, TMPDIR, ...env } });
    return { ...agent, remove, open: (spec) => agent.open({ ...spec, tempDirs: [folder, ...(spec.tempDirs ?? [])] }) };
  } catch (error) {
    remove();
    throw error;
  }
}
