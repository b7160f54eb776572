import type { ClientConfig } from 'pg';
import { messageOf } from './errors.js';
import { isLoopback } from './http/is-loopback.js';
import { textAt } from './json.js';

/** The part of node-postgres's settings that decides on TLS. */
export type TlsSettings = Pick<ClientConfig, 'connectionString' | 'ssl'>;

/** Where a server is, and the authority that must have signed its certificate, as PEM. */
interface Server {
  url?: string;
  host?: string;
  ca?: string;
}

const MODE = /(?<=[?&]sslmode=)(prefer|allow|require|verify-ca)\b/;

const lacksTls = (error: unknown): boolean => /does not support SSL/.test(messageOf(error));

/** Uses TLS as `psql` does. By itself, node-postgres has it off by default, and never falls back. */
export class PostgresTls {
  private choices: [TlsSettings, TlsSettings?];

  constructor(server: Server) {
    this.choices = choicesFor(server);
  }

  /** The settings that worked last, or else the first to try. */
  get settings(): TlsSettings {
    return this.choices[0];
  }

  /** Calls `connect`, and once more with the other choice if the server refuses this one. */
  async attempt<T>(connect: (settings: TlsSettings) => Promise<T>): Promise<T> {
    const [first, second] = this.choices;
    try {
      return await connect(first);
    } catch (error) {
      // 28000 is the code for a connection that pg_hba.conf does not allow, as opposed to a wrong password.
      if (!second || !(lacksTls(error) || textAt(error, 'code') === '28000')) throw error;
      const connected = await connect(second).catch((again) => Promise.reject(lacksTls(again) ? error : again));
      this.choices = [second, first];
      return connected;
    }
  }
}

function choicesFor({ url, host, ca }: Server): [TlsSettings, TlsSettings?] {
  // In node-postgres, a mode in the URL overrides all other TLS settings.
  if (ca) return [{ connectionString: url?.replace(/(?<=[?&])ssl(mode)?=[^&]*&?/g, ''), ssl: { ca } }];
  const [mode] = MODE.exec(url ?? '') ?? [];
  const as = (other: string): TlsSettings => ({ connectionString: url?.replace(MODE, `${other}&uselibpqcompat=true`) });
  if (mode === 'prefer') return [as('prefer'), as('disable')];
  if (mode === 'allow') return [as('disable'), as('prefer')];
  // A public authority signs for anybody, so without one of its own the name must match too.
  if (mode) return [as(mode === 'verify-ca' && !/[?&]sslrootcert=/.test(url ?? '') ? 'verify-full' : mode)];
  const plain = { connectionString: url };
  if (/[?&]ssl/.test(url ?? '') || process.env.PGSSLMODE) return [plain];
  const encrypted = { ...plain, ssl: { rejectUnauthorized: false } };
  return isLoopback(hostOf(url) ?? host ?? '') ? [plain, encrypted] : [encrypted, plain];
}

function hostOf(url = ''): string | undefined {
  if (!URL.canParse(url)) return undefined;
  const { searchParams, hostname } = new URL(url);
  return searchParams.get('host') ?? hostname;
}
