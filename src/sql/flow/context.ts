import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { messageOf } from '../../base/errors.js';
import { ifPresent } from '../../base/fs/files.js';
import { validatorFor } from '../../input/json-schema.js';
import { parseData } from '../../input/yaml/data-file.js';
import type { ExtensionContext } from '../../runtime/extensions/types.js';
import type { Linking } from '../verify/linking.js';
import { openWorkspace, WORKSPACE_FILE, type Workspace } from '../workspace/workspace.js';

/** The `sql` key of `runthrough.yaml`. */
export interface SqlSettings {
  /** A path from the project's root. */
  workspace?: string;
  follows?: EarlierRun;
  /** The project that the workspace belongs to, if that is not the run's. Only `sql eval` sets it. */
  project?: string;
}

/** What a follow-up question carries over from the run before it. */
export interface EarlierRun {
  run: string;
  question: string;
  decisions: string[];
  linking: Linking;
  sql: string;
}

/** A run, as this extension sees it. */
export type SqlContext = ExtensionContext<SqlSettings>;

/** The JSON Schema of `SqlSettings`. */
export const SETTINGS_SCHEMA = {
  type: 'object',
  additionalProperties: false,
  properties: {
    workspace: { type: 'string', minLength: 1, description: `Default: ${WORKSPACE_FILE}.` },
    follows: { type: 'object', description: 'Set by "sql ask --from", for one run.' },
  },
};

/** The extension's artifacts. A custom workflow must use the same names. */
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

/** A workspace is reopened after this long, so that schema changes are seen. */
const FRESH_MS = 60_000;
const MAX_CACHED = 8;
const workspaces = new Map<string, { workspace: Workspace; stamp: string; opened: number }>();

/** The absolute path of the workspace's file. */
export const workspaceFileOf = ({ root, settings }: Pick<SqlContext, 'root' | 'settings'>): string =>
  resolve(root, settings?.workspace ?? WORKSPACE_FILE);

/** The run's workspace, cached until its files change. An evicted one needs no closing, as idle connections end. */
export async function workspaceOf(context: SqlContext): Promise<Workspace> {
  const { env, offline } = context;
  const root = context.settings?.project ?? context.root;
  const file = workspaceFileOf(context);
  const cached = workspaces.get(file);
  if (cached && Date.now() - cached.opened < FRESH_MS && cached.stamp === stampOf(cached.workspace, context))
    return cached.workspace;
  const workspace = await openWorkspace(file, { root, env, offline });
  workspaces.set(file, { workspace, stamp: stampOf(workspace, context), opened: Date.now() });
  for (const old of [...workspaces.keys()].slice(0, -MAX_CACHED)) workspaces.delete(old);
  return workspace;
}

function stampOf({ config: { file, relational } }: Workspace, { root, env, offline }: SqlContext): string {
  const files = [file, resolve(root, '.env'), ...(relational.transport === 'embedded' ? relational.load : [])];
  return JSON.stringify([env, offline, files.map((path) => ifPresent(() => statSync(path).ctimeMs))]);
}

/** Whether an artifact exists. */
export const hasArtifact = (context: SqlContext, file: string): boolean => context.files(file).length > 0;

type Validated<T> = { value: T; errors?: undefined } | { value?: undefined; errors: string[] };

/** Reads a JSON artifact that an agent wrote, and returns its value or its validation errors. */
export function readValidated<T>(context: SqlContext, file: string, schema: object): Validated<T> {
  const text = context.read(file);
  try {
    const value = parseData(file, text);
    const errors = validatorFor(schema)(value).map((problem) => `${file}: ${problem}`);
    return errors.length > 0 ? { errors } : { value: value as T };
  } catch (error) {
    return { errors: [messageOf(error)] };
  }
}
