import { join } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { sha256 } from '../../base/hash.js';
import { field, listAt } from '../../base/json.js';
import { mapTexts } from '../../base/text/secrets.js';
import type { HttpEndpoint } from '../db/http.js';
import type { DatabaseLogin } from '../postgres/direct.js';
import { termsOf } from '../text/words.js';
import { directClient, restClient, type StoreClient } from './client.js';
import { EmbeddedStore } from './embedded-store.js';
import { type EmbeddingModel, embed } from './embedder.js';

/** How to reach the store. There is no `writer` if its key is missing or blank. */
export type StoreConnection =
  | { transport: 'embedded'; file: string }
  | { transport: 'direct'; reader: DatabaseLogin; writer?: DatabaseLogin }
  | { transport: 'rest'; reader: HttpEndpoint; writer?: HttpEndpoint };

/** The part of a workspace's settings that the store needs. */
export interface VectorStoreConfig {
  store: StoreConnection & { collection: string; dim: number };
  /** The unset variables that only writing needs. */
  unset: string[];
  embeddings?: EmbeddingModel;
}

/** What a record describes. */
export type RecordKind = 'memory' | 'tables' | 'columns' | 'evidence' | 'formula';

/** One searchable item in the store. */
export interface StoreRecord<Metadata = object> {
  id: string;
  /** What is embedded and searched. */
  content: string;
  metadata: Metadata;
}

/** A record that a search found. `similarity` is the cosine, if both sides have a vector from the same model. */
export type StoreMatch<Metadata = object> = StoreRecord<Metadata> & { similarity: number | null };

const BATCH_SIZE = 500;
const MAX_LISTED = 100_000;

/** PostgreSQL's JSON can hold neither a NUL nor half a surrogate pair. */
const toStorable = (text: string): string => Buffer.from(text.replaceAll('\0', '')).toString();

/** One collection of the store. Reading and writing use separate logins or keys. */
export class VectorStore {
  private readonly reader: StoreClient;
  private readonly writer?: StoreClient;
  private lastQuery?: { text: string; vectors: Promise<number[][]> };

  /** `cache` is the workspace's folder for data that can be rebuilt. */
  constructor(
    private readonly config: VectorStoreConfig,
    cache: string,
  ) {
    const { store } = config;
    if (store.transport === 'embedded') {
      this.reader = new EmbeddedStore(store.file, join(cache, 'vectors'));
      this.writer = this.reader;
    } else if (store.transport === 'direct') {
      this.reader = directClient(store.reader, 'vector_reader');
      this.writer = store.writer && directClient(store.writer, 'vector_writer');
    } else {
      this.reader = restClient(store.reader);
      this.writer = store.writer && restClient(store.writer);
    }
  }

  /** The records that share the most words, plus the nearest by vector if there is a model and `embeds` is true. */
  async search<T>(kind: RecordKind, text: string, limit: number, embeds = true): Promise<StoreMatch<T>[]> {
    const embedding = embeds ? await this.embedQuery(text) : undefined;
    const model = this.config.embeddings?.model;
    return this.find({ kind, match_count: limit, terms: termsOf(text), model, embedding });
  }

  all<Metadata>(kind: RecordKind): Promise<StoreMatch<Metadata>[]> {
    return this.find({ kind, match_count: MAX_LISTED });
  }

  /** Embeds and writes only the records whose hash has changed, and returns how many there were. */
  async upsert(kind: RecordKind, records: StoreRecord[], onProgress?: (done: number) => void): Promise<number> {
    const writer = this.requireWriter();
    const { embeddings, store } = this.config;
    const { collection, dim } = store;
    let written = 0;
    for (let at = 0; at < records.length; at += BATCH_SIZE) {
      onProgress?.(at);
      const batch = mapTexts(records.slice(at, at + BATCH_SIZE), toStorable).map((record) => {
        const inputs = [record.content, embeddings && [embeddings.model, dim], 'forgotten' in record.metadata];
        return { ...record, hash: sha256(JSON.stringify(inputs)) };
      });
      const known = await writer.call('existing_vector_hashes', { collection, kind, ids: batch.map(({ id }) => id) });
      const changed = batch.filter(({ id, hash }) => field(known, id) !== hash);
      if (changed.length === 0) continue;
      const live = changed.filter(({ metadata }) => !('forgotten' in metadata));
      const contents = live.map(({ content }) => content);
      const vectors = embeddings ? await embed(embeddings, dim, contents) : [];
      const rows = changed.map((record) => ({
        ...record,
        terms: termsOf(record.content),
        model: embeddings?.model,
        embedding: vectors[live.indexOf(record)],
      }));
      await writer.call('upsert_vector_records', { collection, kind, records: rows });
      written += changed.length;
    }
    return written;
  }

  requireWriter(): StoreClient {
    if (this.writer) return this.writer;
    const { store, unset } = this.config;
    const key = store.transport === 'rest' ? 'vector_db.write_rest.api_key' : 'vector_db.write_url';
    const remedy =
      unset.length > 0 ? `Set ${unset.join(' and ')}, or add it to .env.` : 'Ask whoever runs the store for one.';
    throw new RunthroughError('denied', `The store cannot be written, because ${key} is missing or blank. ${remedy}`);
  }

  async close(): Promise<void> {
    await Promise.all([this.reader.close(), this.writer?.close()]);
  }

  /** Remembers the last vector, because one search asks for several kinds of record. */
  private async embedQuery(text: string): Promise<number[] | undefined> {
    const { embeddings, store } = this.config;
    if (embeddings && this.lastQuery?.text !== text)
      this.lastQuery = { text, vectors: embed(embeddings, store.dim, [text]) };
    const vectors = await this.lastQuery?.vectors.catch((error) => {
      this.lastQuery = undefined;
      throw error;
    });
    return vectors?.[0];
  }

  private async find<Metadata>(args: object): Promise<StoreMatch<Metadata>[]> {
    const { collection } = this.config.store;
    return listAt(await this.reader.call('search_similar', { collection, ...args })) as StoreMatch<Metadata>[];
  }
}
