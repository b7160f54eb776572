import { messageOf } from '../../base/errors.js';
import { printable } from '../../base/text/printable.js';

type Level = 'info' | 'warning' | 'error';

export interface LogRecord {
  time: Date;
  level: Level;
  logger: string;
  body: string;
  /** `correlation_id` and `task_id`, which travel beside the body. */
  attributes: Readonly<Record<string, string>>;
}

export function lineOf({ time, level, logger, body, attributes }: LogRecord): string {
  const ids = Object.entries(attributes).map(([name, value]) => `${name}=${value}`);
  const line = `${time.toISOString()} ${level.toUpperCase()} ${logger} ${body}${ids.length > 0 ? ` [${ids.join(' ')}]` : ''}`;
  return printable(line).replaceAll('\n', '\\n');
}

export class Log {
  constructor(
    private readonly sink: (record: LogRecord) => void,
    private readonly mask: <T>(value: T) => T,
    private readonly attributes: LogRecord['attributes'] = {},
  ) {}

  with(attributes: LogRecord['attributes']): Log {
    return new Log(this.sink, this.mask, { ...this.attributes, ...attributes });
  }

  /** A body that is not text is written as JSON. */
  write(logger: string, level: Level, body: string | object): void {
    const masked = this.mask(body);
    const text = typeof masked === 'string' ? masked : JSON.stringify(masked);
    this.sink({
      time: new Date(),
      level,
      logger: `foundry_testing_actor.${logger}`,
      body: text,
      attributes: this.attributes,
    });
  }

  event(level: Level, step: string, fields: object = {}): void {
    this.write('steps', level, { level, event: 'event', step, ...fields });
  }

  async step<T>(step: string, fields: object, work: () => Promise<T>): Promise<T> {
    const tell = (level: Level, phase: string, more = {}): void =>
      this.write('steps', level, { level, event: 'step', step, phase, ...fields, ...more });
    const began = performance.now();
    const took = (): object => ({ duration_ms: Math.round(performance.now() - began) });
    tell('info', 'start');
    try {
      const result = await work();
      tell('info', 'ok', took());
      return result;
    } catch (error) {
      tell('error', 'failed', { ...took(), error: messageOf(error) });
      throw error;
    }
  }
}
