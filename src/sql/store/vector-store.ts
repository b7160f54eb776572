import { join } from 'node:path';
import { RunthroughError } from '../../base/errors.js';
import { sha256 } from '../../base/hash.js';
import { field, listAt } from '../../base/json.js';
import { mapTexts } from '../../base/text/secrets.js';
import { termsOf } from '../text/words.js';
import type { Endpoint } from '../db/http.js';
import type { DatabaseLogin } from '../postgres/direct.js';
import { type StoreClient, directClient, restClient } from './client.js';
import { EmbeddedStore } from './embedded-store.js';
import { embed } from './embedder.js';

/** How to reach the store. There is no `writer` if its key is missing or blank. */
export type StoreConnection =
  | { transport: 'embedded'; file: string }
  | { transport: 'direct'; reader: DatabaseLogin; writer?: DatabaseLogin }
  | { transport: 'rest'; reader: Endpoint; writer?: Endpoint };

/** The part of a workspace's settings that the store needs. */
export interface VectorStoreConfig {
  store: StoreConnection & { collection: string; dim: number };
  /** The unset variables that only writing needs. */
  unset: string[];
  embeddings?: Endpoint & { model: string };
}

export type RecordKind = 'memory' | 'tables' | 'columns' | 'evidence' | 'formula';

export interface StoreRecord<Metadata = object> {
  id: string;
  /** What is embedded and searched. */
  content: string;
  metadata: Metadata;
}

/** `similarity` is the cosine, where both have a vector of the same model. */
export type StoreMatch<Metadata = object> = StoreRecord<Metadata> & { similarity: number | null };

const BATCH_SIZE = 500;
const MAX_LISTED = 100_000;

/** A collection of the store. Reading and writing have separate logins or keys. */
export class VectorStore {
  private readonly reader: StoreClient;
  private readonly writer?: StoreClient;
  private lastQuery?: { text: string; vector: Promise<number[][]> };

  /** `cache` is the workspace's folder of what can be made again. */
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

  /** The nearest records, and those that share most words. With `embeds` false, or no model, only the second. */
  async search<Metadata>(kind: RecordKind, text: string, most: number, embeds = true): Promise<StoreMatch<Metadata>[]> {
    const { embeddings, store } = this.config;
    if (embeds && embeddings && this.lastQuery?.text !== text)
      this.lastQuery = { text, vector: embed(embeddings, store.dim, [text]) };
    const vectors = embeds
      ? await this.lastQuery?.vector.catch((error) => {
          this.lastQuery = undefined;
          throw error;
        })
      : undefined;
    return this.find({
      kind,
      match_count: most,
      terms: termsOf(text),
      model: embeddings?.model,
      embedding: vectors?.[0],
    });
  }

  all<Metadata>(kind: RecordKind): Promise<StoreMatch<Metadata>[]> {
    return this.find({ kind, match_count: MAX_LISTED });
  }

  async contents(): Promise<{ collection: string; kind: string; records: number; embedded: number }[]> {
    return listAt(await this.reader.call('list_tables', {})) as [];
  }

  /** Writes those records whose hash has changed, and embeds no others. Gives how many that was. */
  async upsert(kind: RecordKind, records: StoreRecord[], onProgress?: (done: number) => void): Promise<number> {
    const writer = this.requireWriter();
    const { embeddings, store } = this.config;
    const { collection, dim } = store;
    let written = 0;
    for (let at = 0; at < records.length; at += BATCH_SIZE) {
      onProgress?.(at);
      // PostgreSQL's JSON holds neither a NUL nor half a surrogate pair.
      const batch = mapTexts(records.slice(at, at + BATCH_SIZE), (text) =>
        Buffer.from(text.replaceAll('\0', '')).toString(),
      ).map((record) => ({
        ...record,
        hash: sha256(
          JSON.stringify([record.content, embeddings && [embeddings.model, dim], 'forgotten' in record.metadata]),
        ),
      }));
      const known = await writer.call('existing_vector_hashes', { collection, kind, ids: batch.map(({ id }) => id) });
      const changed = batch.filter(({ id, hash }) => field(known, id) !== hash);
      if (changed.length === 0) continue;
      const live = changed.filter(({ metadata }) => !('forgotten' in metadata));
      const vectors = embeddings
        ? await embed(
            embeddings,
            dim,
            live.map(({ content }) => content),
          )
        : [];
      const whole = changed.map((record) => ({
        ...record,
        terms: termsOf(record.content),
        model: embeddings?.model,
        embedding: vectors[live.indexOf(record)],
      }));
      await writer.call('upsert_vector_records', { collection, kind, records: whole });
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

  private async find<Metadata>(args: object): Promise<StoreMatch<Metadata>[]> {
    return listAt(
      await this.reader.call('search_similar', { collection: this.config.store.collection, ...args }),
    ) as StoreMatch<Metadata>[];
  }
}
