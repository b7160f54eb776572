import { normalPath } from '../workflow/load/read-paths.js';
import { RUNNERS, type Runner } from './runners.js';

type Word = string | number | boolean;

interface WrittenComponent {
  tests: string;
  start: Word[];
  prepare?: Word[];
  runner?: Runner;
  cwd?: string;
  env?: Record<string, Word>;
  ready?: string;
  ready_timeout?: number | string;
}

/** The key `tester` of `runthrough.yaml`. */
export interface TesterSettings {
  components?: Record<string, WrittenComponent>;
  python?: string;
}

export interface Component {
  name: string;
  /** From the project root, ending in `/`. */
  tests: string;
  start: string[];
  prepare: string[] | undefined;
  runner: Runner;
  cwd: string;
  env: Record<string, string>;
  ready: string | undefined;
  readySeconds: number;
}

const DEFAULT: Record<string, WrittenComponent> = { app: { tests: 'tests/acceptance/', start: ['npm', 'start'] } };

const word = { type: ['string', 'number', 'boolean'] };
const command = { type: 'array', minItems: 1, items: word };
/** The same range as text, which is what YAML gives for `"30"` and for `30.0`. */
const SECONDS = '^(?![0.]*$)((\\d{1,3}|1[0-7]\\d\\d)(\\.\\d+)?|1800(\\.0+)?)$';
const INSIDE = '^(?![/\\\\]|[A-Za-z]:)(?!(.*[/\\\\])?\\.\\.([/\\\\]|$))';

export const SETTINGS_SCHEMA = {
  type: 'object',
  additionalProperties: false,
  properties: {
    python: { type: 'string', minLength: 1, description: 'The Python that has pytest. Default: python3.' },
    components: {
      type: 'object',
      minProperties: 1,
      propertyNames: { pattern: '^[A-Za-z][A-Za-z0-9_-]*$' },
      additionalProperties: {
        type: 'object',
        additionalProperties: false,
        required: ['tests', 'start'],
        properties: {
          tests: {
            type: 'string',
            pattern: `${INSIDE}.*[^./\\\\]`,
            description: 'The folder of its acceptance tests.',
          },
          start: { ...command, description: 'Serves it on PORT, which {port} also stands for.' },
          prepare: { ...command, description: 'Runs first, to install or build.' },
          runner: { enum: RUNNERS },
          cwd: { type: 'string', pattern: INSIDE },
          env: { type: 'object', additionalProperties: word },
          ready: { type: 'string', pattern: '^/', description: 'A path that answers 2xx once it is ready.' },
          ready_timeout: {
            description: 'In seconds. Default: 60.',
            if: { type: 'string', pattern: SECONDS },
            else: { type: 'number', exclusiveMinimum: 0, maximum: 1800 },
          },
        },
      },
    },
  },
};

export function componentsOf(settings: TesterSettings | undefined): Component[] {
  return Object.entries(settings?.components ?? DEFAULT).map(([name, written]) => ({
    name,
    tests: normalPath(`${written.tests}/`),
    start: written.start.map(String),
    prepare: written.prepare?.map(String),
    runner: written.runner ?? 'cases',
    cwd: normalPath(written.cwd ?? '.'),
    env: Object.fromEntries(Object.entries(written.env ?? {}).map(([key, value]) => [key, String(value)])),
    ready: written.ready,
    readySeconds: Number(written.ready_timeout ?? 60),
  }));
}
