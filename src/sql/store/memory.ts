import { RunthroughError } from '../../base/errors.js';
import { type Form, requireForm } from '../../base/form.js';
import { sha256 } from '../../base/hash.js';
import type { StoreRecord, VectorStore } from './vector-store.js';

/** A person's decision, kept for later questions. */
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

const MEMORY: Record<keyof Memory, Form> = {
  type: 'text',
  subject: 'text',
  detail: 'text',
  rationale: 'text',
  question: 'text',
  run: 'text',
  by: 'text?',
};

export type SavedMemory = Memory & { id: string };

export const describeMemory = ({ type, subject, detail, rationale, question }: Memory): string =>
  [`${type}: ${subject}`, detail, rationale, `Asked: ${question}`].filter(Boolean).join('\n');

/** A decision on the same subject for the same question replaces the earlier one. For another question, it stands beside it. */
function recordOf(memory: Memory): StoreRecord<Memory> {
  const id = sha256(JSON.stringify([memory.type, memory.subject, memory.question])).slice(0, 12);
  return { id, content: describeMemory(memory), metadata: memory };
}

export class MemoryStore {
  constructor(private readonly store: VectorStore) {}

  /** It touches that one record. `changed` is false if the store had it as it is. */
  async save(memory: Memory): Promise<{ id: string; changed: boolean }> {
    requireForm('memory', memory, MEMORY);
    const record = recordOf(memory);
    return { id: record.id, changed: (await this.store.upsert('memory', [record])) > 0 };
  }

  async list(): Promise<SavedMemory[]> {
    return (await this.store.all<Memory>('memory')).map(({ id, metadata }) => ({ id, ...metadata }));
  }

  /** A writer cannot delete, so the record stays, marked. To save the decision again brings it back. */
  async forget(id: string): Promise<SavedMemory> {
    this.store.requireWriter();
    const record = (await this.store.all<Memory>('memory')).find((one) => one.id === id);
    if (!record) throw new RunthroughError('usage', `There is no memory ${id}. See "runthrough sql memory list".`);
    await this.store.upsert('memory', [
      { id, content: record.content, metadata: { ...record.metadata, forgotten: true } },
    ]);
    return { id, ...record.metadata };
  }
}
