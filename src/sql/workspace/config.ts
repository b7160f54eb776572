import { statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { isFolder } from '../../base/fs/files.js';
import { MASK } from '../../base/text/secrets.js';
import { readText } from '../../input/encoding.js';
import { megabytes } from '../../input/limits.js';
import { YamlFile } from '../../input/yaml/file.js';
import { describePath, type ValuePath } from '../../input/zod-issues.js';
import type { HttpEndpoint } from '../db/http.js';
import type { CatalogSettings } from '../postgres/catalog.js';
import type { DatabaseLogin } from '../postgres/direct.js';
import type { StoreConnection, VectorStoreConfig } from '../store/vector-store.js';
import { type WorkspaceYaml, workspaceSchema } from './schema.js';
import type { EnvExpander } from './variables.js';

type WarehouseConnection =
  | { transport: 'embedded'; load: string[] }
  | { transport: 'direct'; login: DatabaseLogin }
  | { transport: 'rest'; endpoint: HttpEndpoint };

/** A workspace's file, with its variables filled in and its paths resolved. */
export interface WorkspaceConfig
  extends VectorStoreConfig,
    CatalogSettings,
    Pick<WorkspaceYaml, 'execution'>,
    Pick<WorkspaceYaml['relational'], 'values'> {
  file: string;
  /** The file's content with variables unexpanded, and with any key or password masked. */
  written: unknown;
  relational: WarehouseConnection;
  notes: string;
  formulas: string;
}

type EndpointSettings = Pick<WorkspaceYaml['relational'], 'url' | 'api_key' | 'ssl_ca'>;

/** A string in Node cannot be much longer than this. */
const MAX_FILE_BYTES = 500 * 2 ** 20;
const FOR_WRITING = /^vector_db\.write_(rest|url)/;
const TRANSPORT_KEYS = {
  relational: {
    embedded: ['load'],
    direct: ['url', 'host', 'port', 'database', 'user', 'password', 'ssl_ca'],
    rest: ['url', 'api_key', 'ssl_ca'],
  },
  vector_db: { embedded: ['file'], direct: ['url', 'write_url', 'ssl_ca'], rest: ['rest', 'write_rest'] },
};

/** Reads and validates `workspace.yaml`. Throws InvalidInput with every problem. */
export function readConfig(file: string, variables: EnvExpander): WorkspaceConfig {
  const yaml = new YamlFile(file);
  const written = JSON.parse(JSON.stringify(yaml.raw() ?? null, withoutSecret));
  const unset = expandVariables(yaml, variables, []);
  const finish = <T>(value: T | undefined): T => {
    for (const problem of yaml.problems) problem.message = variables.mask(problem.message);
    return yaml.finish(value);
  };
  // Unset variables are reported alone, because their blank values would fail the schema too.
  finish(true);
  const sections = new SectionReader(yaml);
  const { relational, vector_db, embeddings, evidence, execution } = finish(yaml.read(workspaceSchema));
  return finish({
    ...{ file, written, unset, execution, exclude: relational.exclude, values: relational.values },
    trusted_views: relational.trusted_views,
    dbt: relational.dbt && sections.sizedFile(['relational', 'dbt'], relational.dbt, 'Build it for fewer models.'),
    relational: sections.relational(relational),
    store: { ...sections.store(vector_db), collection: vector_db.collection, dim: vector_db.dim },
    embeddings: embeddings
      ? { ...sections.endpoint(['embeddings'], embeddings), model: embeddings.model, batchSize: embeddings.batch_size }
      : undefined,
    notes: sections.folder(['evidence', 'path'], evidence.path, 'evidence'),
    formulas: sections.folder(['evidence', 'formulas'], evidence.formulas, 'formulas'),
  });
}

function withoutSecret(key: string, value: unknown): unknown {
  if (value === null || typeof value === 'object' || /^\$\{\w+\}$/.test(String(value))) return value;
  if (key === 'password' || key === 'api_key') return MASK;
  return typeof value === 'string' ? value.replace(/(:\/\/[^:/]*:).*(?=@)|(password=)[^&]*/g, `$1$2${MASK}`) : value;
}

/** Expands variables in place. Unset ones are reported, except those that only writing needs, which are returned. */
function expandVariables(yaml: YamlFile, variables: EnvExpander, at: ValuePath): string[] {
  const parent = yaml.raw(at);
  if (typeof parent !== 'object' || parent === null) return [];
  return Object.entries(parent).flatMap(([key, value]) => {
    const path = [...at, Array.isArray(parent) ? Number(key) : key];
    if (typeof value !== 'string') return expandVariables(yaml, variables, path);
    const { text, unset } = variables.fill(value);
    Reflect.set(parent, key, unset.length > 0 ? '' : text);
    if (FOR_WRITING.test(describePath(path))) return unset;
    for (const name of unset) yaml.report(path, `the variable ${name} is not set.`, 'Set it, or add it to .env.');
    return [];
  });
}

/** Checks each transport's keys, addresses and files, which the schema cannot. It reports to the YAML file. */
class SectionReader {
  constructor(private readonly yaml: YamlFile) {}

  relational(settings: WorkspaceYaml['relational']): WarehouseConnection {
    const { transport, load, url, host, port, database, user, password, ssl_ca } = settings;
    const at = ['relational'];
    this.checkKeys('relational', transport);
    if (transport === 'rest') return { transport, endpoint: this.endpoint(at, settings) };
    if (transport === 'embedded') {
      if (load.length === 0)
        this.yaml.report(at, '"load" is missing.', 'List the files of SQL that make the database.');
      return {
        transport,
        load: load.map((file, index) => this.sizedFile([...at, 'load', index], file, 'Load it into a server instead.')),
      };
    }
    const fields = { host, port, database, user, password };
    if ((url === undefined) === Object.values(fields).every((part) => part === undefined))
      this.yaml.report(at, 'it must name the server in one way.', 'Give either "url", or "host" and the rest.');
    return { transport, login: { ...fields, ...this.login(at, 'url', url, ssl_ca) } };
  }

  store(settings: WorkspaceYaml['vector_db']): StoreConnection {
    const { file = 'memory.jsonl', url, write_url, ssl_ca, rest, write_rest } = settings;
    const transport = settings.transport ?? (rest || write_rest ? 'rest' : url || write_url ? 'direct' : 'embedded');
    const at = ['vector_db'];
    this.checkKeys('vector_db', transport);
    if (transport === 'embedded') return { transport, file: resolve(dirname(this.yaml.file), file) };
    if (transport === 'direct') {
      if (!url) this.yaml.report(at, '"url" is missing.', 'Give the URL of a login that may read the store.');
      const writer = write_url?.trim() ? this.login(at, 'write_url', write_url, ssl_ca) : undefined;
      return { transport, reader: this.login(at, 'url', url, ssl_ca), writer };
    }
    const writing = { ssl_ca: rest?.ssl_ca, ...write_rest, url: write_rest?.url || rest?.url };
    const writer = write_rest?.api_key?.trim() ? this.endpoint([...at, 'write_rest'], writing) : undefined;
    return { transport, reader: this.endpoint([...at, 'rest'], rest ?? {}), writer };
  }

  endpoint(at: ValuePath, { url = '', api_key, ssl_ca }: EndpointSettings): HttpEndpoint {
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url))
      this.yaml.report([...at, 'url'], 'this is not a web address.', 'Give one that begins with https:// or http://.');
    const key = api_key?.trim() || undefined;
    if (key && /[^ -~]/.test(key))
      this.yaml.report([...at, 'api_key'], 'it has characters that are invalid in a header.', 'Copy the key again.');
    return { url, key, ca: this.authority(at, ssl_ca) };
  }

  folder(at: ValuePath, written: string | undefined, fallback: string): string {
    const found = this.yaml.resolvePath(written ?? fallback);
    if (written !== undefined && !(found && isFolder(found)))
      this.yaml.report(at, `there is no folder "${written}".`, 'Give a path from the folder of this file.');
    return found ?? resolve(dirname(this.yaml.file), fallback);
  }

  private login(at: ValuePath, key: string, url: string | undefined, ssl_ca: string | undefined): DatabaseLogin {
    if (url !== undefined && !(/^postgres(ql)?:\/\//.test(url) && URL.canParse(url.replace('@/', '@localhost/')))) {
      const remedy =
        'Write it as postgres://user:password@host/database, with %23 for a "#" in the password, and so on.';
      this.yaml.report([...at, key], 'this is not the address of a database.', remedy);
    }
    // With these in the URL, node-postgres would ignore ssl_ca.
    if (ssl_ca && /[?&]ssl(rootcert|cert|key|negotiation)=/.test(url ?? '')) {
      const remedy = 'Remove it, and name the authority in the address, with sslrootcert.';
      this.yaml.report([...at, 'ssl_ca'], `"${key}" has TLS settings of its own.`, remedy);
    }
    return { url, ca: this.authority(at, ssl_ca) };
  }

  sizedFile(at: ValuePath, written: string, remedy: string): string {
    const file = this.file(at, written);
    const message = `"${written}" is over ${megabytes(MAX_FILE_BYTES)}.`;
    if (file && statSync(file).size > MAX_FILE_BYTES) this.yaml.report(at, message, remedy);
    return file;
  }

  private authority(at: ValuePath, written: string | undefined): string | undefined {
    const file = written && this.file([...at, 'ssl_ca'], written);
    return file ? readText(file) : undefined;
  }

  private file(at: ValuePath, written: string): string {
    const found = this.yaml.resolvePath(written);
    if (found && !isFolder(found)) return found;
    this.yaml.report(at, `there is no file "${written}".`, 'Give a path from the folder of this file.');
    return '';
  }

  private checkKeys(section: keyof typeof TRANSPORT_KEYS, transport: StoreConnection['transport']): void {
    const keys = TRANSPORT_KEYS[section];
    for (const key of new Set(Object.values(keys).flat())) {
      if (keys[transport].includes(key) || this.yaml.raw([section, key]) === undefined) continue;
      const remedy = `Remove it. That transport takes: ${keys[transport].join(', ')}.`;
      this.yaml.report([section, key], `the transport ${transport} does not use this key.`, remedy);
    }
  }
}
