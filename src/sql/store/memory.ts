import * as z from 'zod/mini';
import { checkArgument, fields } from '../../base/check-arguments.js';
import { RunthroughError } from '../../base/errors.js';
import { sha256 } from '../../base/hash.js';
import type { StoreRecord, VectorStore } from './vector-store.js';

/** A person's decision, saved for later questions. */
export interface Memory {
  type: string;
  subject: string;
  detail: string;
  rationale: string;
  /** The question that it was made for. */
  question: string;
  run: string;
  by?: string;
}

const MEMORY = fields(
  {
    type: z.string(),
    subject: z.string(),
    detail: z.string(),
    rationale: z.string(),
    question: z.string(),
    run: z.string(),
    by: z.string(),
  } satisfies Record<keyof Memory, unknown>,
  ['type', 'subject', 'detail', 'rationale', 'question', 'run'],
);

/** A memory with its id in the store. */
export type SavedMemory = Memory & { id: string };

/** A memory as text, for prompts and for embedding. */
export const describeMemory = ({ type, subject, detail, rationale, question }: Memory): string =>
  [`${type}: ${subject}`, detail, rationale, `Asked: ${question}`].filter(Boolean).join('\n');

/** The id is such that a decision replaces an earlier one only if the type, subject and question are the same. */
function recordOf(memory: Memory): StoreRecord<Memory> {
  const id = sha256(JSON.stringify([memory.type, memory.subject, memory.question])).slice(0, 12);
  return { id, content: describeMemory(memory), metadata: memory };
}

/** Saves, lists and forgets memories in the vector store. */
export class DecisionMemory {
  constructor(private readonly store: VectorStore) {}

  /** Writes just that record. `changed` is false if the store already had it. */
  async save(memory: Memory): Promise<{ id: string; changed: boolean }> {
    checkArgument('memory', memory, MEMORY);
    const record = recordOf(memory);
    return { id: record.id, changed: (await this.store.upsert('memory', [record])) > 0 };
  }

  async list(): Promise<SavedMemory[]> {
    return (await this.store.all<Memory>('memory')).map(({ id, metadata }) => ({ id, ...metadata }));
  }

  /** Marks the record as forgotten, since a writer cannot delete. Saving the decision again restores it. */
  async forget(id: string): Promise<SavedMemory> {
    this.store.requireWriter();
    const record = (await this.store.all<Memory>('memory')).find((other) => other.id === id);
    if (!record) throw new RunthroughError('usage', `There is no memory ${id}. See "runthrough sql memory list".`);
    const metadata = { ...record.metadata, forgotten: true };
    await this.store.upsert('memory', [{ id, content: record.content, metadata }]);
    return { id, ...record.metadata };
  }
}
