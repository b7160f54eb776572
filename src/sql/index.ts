export type { Cell } from './db/database.js';
export { sql } from './flow/extension.js';
export type { Formula } from './knowledge/formulas.js';
export { checkQuery, type Ruling } from './postgres/check-query.js';
export type { Rules } from './postgres/check-tree.js';
export type { Column, Key, Table } from './schema/table.js';
export type { Hit, Kind, SearchOptions } from './search/searcher.js';
export type { Memory, SavedMemory } from './store/memory.js';
export type { SqlFinding, SqlFindingKind } from './verify/finding.js';
export type { Linking } from './verify/linking.js';
export type { Verification } from './verify/verify.js';
export { verifyQuery } from './verify/verify-query.js';
export type { Preview } from './workspace/queries.js';
export {
  type IndexOptions,
  type IndexReport,
  type OpenOptions,
  openWorkspace,
  type Workspace,
} from './workspace/workspace.js';
