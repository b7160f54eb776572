import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { messageOf } from '../../base/errors.js';
import { ifPresent } from '../../base/fs/files.js';
import { validatorFor } from '../../input/json-schema.js';
import { parseData } from '../../input/yaml/data-file.js';
import type { ExtensionContext } from '../../runtime/extensions/types.js';
import { openWorkspace, WORKSPACE_FILE, type Workspace } from '../workspace/workspace.js';

export interface SqlSettings {
  /** From the project's root. */
  workspace?: string;
}

export type SqlContext = ExtensionContext<SqlSettings>;

export const SETTINGS_SCHEMA = {
  type: 'object',
  additionalProperties: false,
  properties: { workspace: { type: 'string', minLength: 1, description: `Default: ${WORKSPACE_FILE}.` } },
};

/** The artifacts that the extension knows, which a workflow of one's own must call the same. */
export const FILES = {
  recalled: 'recalled.json',
  question: 'question.md',
  linking: 'schema_linking.json',
  plan: 'cte_plan.json',
  ctes: 'ctes/',
  tests: 'cte_tests.json',
  final: 'sql_final.sql',
  preview: 'preview.json',
  view: 'datamart.sql',
  export: 'export.csv',
} as const;

/** The schema is read again this often. */
const FRESH_MS = 60_000;
const MAX_CACHED = 8;
const workspaces = new Map<string, { workspace: Workspace; stamp: string; opened: number }>();

export const workspaceFileOf = ({ root, settings }: Pick<SqlContext, 'root' | 'settings'>): string =>
  resolve(root, settings?.workspace ?? WORKSPACE_FILE);

/** One that is let go needs no closing: its connections end by themselves once they are idle. */
export async function workspaceOf(context: SqlContext): Promise<Workspace> {
  const { root, env, offline } = context;
  const file = workspaceFileOf(context);
  const known = workspaces.get(file);
  if (known && Date.now() - known.opened < FRESH_MS && known.stamp === stampOf(known.workspace, context))
    return known.workspace;
  const workspace = await openWorkspace(file, { root, env, offline });
  workspaces.set(file, { workspace, stamp: stampOf(workspace, context), opened: Date.now() });
  for (const old of [...workspaces.keys()].slice(0, -MAX_CACHED)) workspaces.delete(old);
  return workspace;
}

function stampOf({ config: { file, relational } }: Workspace, { root, env, offline }: SqlContext): string {
  const files = [file, resolve(root, '.env'), ...(relational.transport === 'embedded' ? relational.load : [])];
  return JSON.stringify([env, offline, files.map((path) => ifPresent(() => statSync(path).ctimeMs))]);
}

export const hasArtifact = (context: SqlContext, file: string): boolean => context.files(file).length > 0;
export const asJson = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

/** An agent's JSON file, or what is wrong with it. */
export function readValidated<T>(
  context: SqlContext,
  file: string,
  schema: object,
): { value: T; faults?: undefined } | { value?: undefined; faults: string[] } {
  const text = context.read(file);
  try {
    const value = parseData(file, text);
    const faults = validatorFor(schema)(value).map((fault) => `${file}: ${fault}`);
    return faults.length > 0 ? { faults } : { value: value as T };
  } catch (error) {
    return { faults: [messageOf(error)] };
  }
}

export const orTrue = (faults: string[]): true | string[] => faults.length === 0 || faults;
