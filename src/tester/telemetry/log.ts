import { messageOf } from '../../base/errors.js';
import { printable } from '../../base/text/printable.js';

type Level = 'info' | 'warning' | 'error';

/** One entry of the server's log, with its secrets already masked. */
export interface TesterLogRecord {
  time: Date;
  level: Level;
  logger: string;
  body: string;
  /** `correlation_id` and `task_id`, which are kept outside the body. */
  attributes: Readonly<Record<string, string>>;
}

/** A record as one printable line. */
export function lineOf({ time, level, logger, body, attributes }: TesterLogRecord): string {
  const ids = Object.entries(attributes).map(([name, value]) => `${name}=${value}`);
  const line = `${time.toISOString()} ${level.toUpperCase()} ${logger} ${body}${ids.length > 0 ? ` [${ids.join(' ')}]` : ''}`;
  return printable(line).replaceAll('\n', '\\n');
}

/** Writes structured records to a sink, in the forms that callers' dashboards read. */
export class Logger {
  constructor(
    private readonly sink: (record: TesterLogRecord) => void,
    private readonly mask: <T>(value: T) => T,
    private readonly attributes: TesterLogRecord['attributes'] = {},
  ) {}

  with(attributes: TesterLogRecord['attributes']): Logger {
    return new Logger(this.sink, this.mask, { ...this.attributes, ...attributes });
  }

  /** A body that is not text is written as JSON. */
  write(logger: string, level: Level, body: string | object): void {
    const masked = this.mask(body);
    const text = typeof masked === 'string' ? masked : JSON.stringify(masked);
    const { attributes } = this;
    this.sink({ time: new Date(), level, logger: `foundry_testing_actor.${logger}`, body: text, attributes });
  }

  event(level: Level, step: string, fields: object = {}): void {
    this.write('steps', level, { level, event: 'event', step, ...fields });
  }

  /** Runs `work`, and logs its start and how it ended. */
  async step<T>(step: string, fields: object, work: () => Promise<T>): Promise<T> {
    const logPhase = (level: Level, phase: string, more = {}): void =>
      this.write('steps', level, { level, event: 'step', step, phase, ...fields, ...more });
    const start = performance.now();
    const duration = (): object => ({ duration_ms: Math.round(performance.now() - start) });
    logPhase('info', 'start');
    try {
      const result = await work();
      logPhase('info', 'ok', duration());
      return result;
    } catch (error) {
      logPhase('error', 'failed', { ...duration(), error: messageOf(error) });
      throw error;
    }
  }
}
