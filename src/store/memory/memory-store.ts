import { tryParseJson } from '../../base/json.js';
import {
  type Fenced,
  type Lease,
  LeaseLost,
  type LedgerAppend,
  type LedgerHead,
  NO_SPEND,
  type RawLedger,
  type RunStore,
  type Spend,
  sumOfSpend,
} from '../run-store.js';

interface MemoryRun {
  text: string;
  head?: LedgerHead;
  blobs: Map<string, Buffer>;
  logs: Map<string, string[]>;
  leases: Map<string, { fence: number; isHeld: boolean }>;
}

const namesIn = (stored: Map<string, unknown>, folder: string): string[] =>
  [...stored.keys()].filter((name) => name.startsWith(`${folder}/`)).sort();

/** Keeps runs in this process, for scenarios and for checking an attestation. */
export class MemoryRunStore implements RunStore {
  private readonly runs = new Map<string, MemoryRun>();
  private readonly listeners = new Map<() => void, string | undefined>();

  private due: { run: string; at: number }[] = [];
  private readonly totals = new Map<string, Spend>();

  /** `location` is what an error calls a ledger's place. */
  constructor(private readonly location = 'in memory') {}

  /** Adds a run from the result of `Ledger.export`. It is verified when it is read. */
  import(run: string, text: string, head?: LedgerHead): void {
    this.runs.set(run, { text, head, blobs: new Map(), logs: new Map(), leases: new Map() });
  }

  async list(prefix = ''): Promise<string[]> {
    return [...this.runs.keys()].filter((id) => id.startsWith(prefix)).sort();
  }

  async version(run: string): Promise<string | undefined> {
    return this.runs.get(run)?.text.length.toString();
  }

  async read(run: string): Promise<RawLedger> {
    const { text, head } = this.get(run);
    const lines = text.split('\n').slice(0, -1);
    return { location: this.location, head, lines: lines.map((line) => Buffer.from(line)) };
  }

  async append(run: string, { expectedVersion, text, head, leases, isDue }: LedgerAppend): Promise<string | undefined> {
    const stored = this.runs.get(run);
    this.require({ leases });
    if (stored?.text.length.toString() !== expectedVersion) return undefined;
    if (stored) Object.assign(stored, { text: stored.text + text, head });
    else this.import(run, text, head);
    if (isDue) this.due.push({ run, at: 0 });
    for (const [listener, wanted] of this.listeners) if ((wanted ?? run) === run) listener();
    return this.version(run);
  }

  subscribe(run: string | undefined, listener: () => void): () => void {
    this.listeners.set(listener, run);
    return () => this.listeners.delete(listener);
  }

  async getBlob(run: string, name: string): Promise<Buffer | undefined> {
    return this.runs.get(run)?.blobs.get(name);
  }

  async putBlob(run: string, name: string, data: string | Buffer, options?: Fenced): Promise<void> {
    this.require(options);
    this.get(run).blobs.set(name, Buffer.from(data));
  }

  async deleteBlob(run: string, name: string, options?: Fenced): Promise<void> {
    this.require(options);
    this.get(run).blobs.delete(name);
  }

  async listBlobs(run: string, folder: string): Promise<string[]> {
    return namesIn(this.get(run).blobs, folder);
  }

  async appendLog(run: string, name: string, record: object, options?: Fenced): Promise<void> {
    this.require(options);
    const { logs } = this.get(run);
    const lines = logs.get(name) ?? [];
    logs.set(name, lines);
    lines.push(JSON.stringify(record));
    for (const [listener, wanted] of this.listeners) if (wanted === run) listener();
  }

  async readLog(run: string, name: string): Promise<unknown[]> {
    return this.get(run).logs.get(name)?.map(tryParseJson) ?? [];
  }

  async listLogs(run: string, folder: string): Promise<string[]> {
    return namesIn(this.get(run).logs, folder);
  }

  async acquire(run: string, name: string): Promise<Lease | { holder: string }> {
    const { leases } = this.get(run);
    const last = leases.get(name);
    if (last?.isHeld) return { holder: String(process.pid) };
    const own = { fence: (last?.fence ?? 0) + 1, isHeld: true };
    leases.set(name, own);
    const release = async (): Promise<void> => {
      own.isHeld = false;
    };
    return { run, name, fence: own.fence, release };
  }

  async holder(run: string, name: string): Promise<string | undefined> {
    return this.get(run).leases.get(name)?.isHeld ? String(process.pid) : undefined;
  }

  async markDue(run: string, afterMs = 0): Promise<void> {
    this.due.push({ run, at: Date.now() + afterMs });
  }

  async takeDue(take: (runs: string[]) => Promise<void>): Promise<void> {
    const marks = this.due.filter(({ at }) => at <= Date.now());
    if (marks.length > 0) await take([...new Set(marks.map(({ run }) => run))]);
    this.due = this.due.filter((mark) => !marks.includes(mark));
  }

  async addSpend(name: string, spend: Spend): Promise<Spend> {
    const total = sumOfSpend(this.totals.get(name) ?? NO_SPEND, spend);
    this.totals.set(name, total);
    return total;
  }

  private require({ leases = [] }: Fenced = {}): void {
    for (const { run, name, fence } of leases)
      if (this.get(run).leases.get(name)?.fence !== fence) throw new LeaseLost(run);
  }

  private get(run: string): MemoryRun {
    const stored = this.runs.get(run);
    if (!stored) throw new Error(`There is no run ${run}.`);
    return stored;
  }
}
