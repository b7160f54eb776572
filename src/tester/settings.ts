import { normalPath } from '../workflow/load/read-paths.js';
import { RUNNERS, type RunnerName } from './runners.js';

type Scalar = string | number | boolean;

interface ComponentSettings {
  tests: string;
  start: Scalar[];
  prepare?: Scalar[];
  runner?: RunnerName;
  cwd?: string;
  env?: Record<string, Scalar>;
  ready?: string;
  ready_timeout?: number | string;
}

/** The key `tester` of `runthrough.yaml`. */
export interface TesterSettings {
  components?: Record<string, ComponentSettings>;
  python?: string;
}

/** A component's settings, with the defaults applied. */
export interface ComponentConfig {
  name: string;
  /** The tests root, relative to the project root and ending in `/`. */
  tests: string;
  start: string[];
  prepare: string[] | undefined;
  runner: RunnerName;
  cwd: string;
  env: Record<string, string>;
  ready: string | undefined;
  readySeconds: number;
}

const DEFAULT: Record<string, ComponentSettings> = { app: { tests: 'tests/acceptance/', start: ['npm', 'start'] } };

const scalar = { type: ['string', 'number', 'boolean'] };
const command = { type: 'array', minItems: 1, items: scalar };
/** Up to 1800 seconds as a string, which is what our YAML reader gives for `"30"` and for `30.0`. */
const SECONDS = '^(?![0.]*$)((\\d{1,3}|1[0-7]\\d\\d)(\\.\\d+)?|1800(\\.0+)?)$';
const INSIDE_PROJECT = '^(?![/\\\\]|[A-Za-z]:)(?!(.*[/\\\\])?\\.\\.([/\\\\]|$))';

/** The JSON Schema of `TesterSettings`. */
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
            pattern: `${INSIDE_PROJECT}.*[^./\\\\]`,
            description: 'The folder of its acceptance tests.',
          },
          start: { ...command, description: 'Serves it on PORT, which {port} also stands for.' },
          prepare: { ...command, description: 'Runs first, to install or build.' },
          runner: { enum: RUNNERS },
          cwd: { type: 'string', pattern: INSIDE_PROJECT },
          env: { type: 'object', additionalProperties: scalar },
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

/** The configured components, or one default component if there are none. */
export function componentsOf(settings: TesterSettings | undefined): ComponentConfig[] {
  return Object.entries(settings?.components ?? DEFAULT).map(([name, given]) => ({
    name,
    tests: normalPath(`${given.tests}/`),
    start: given.start.map(String),
    prepare: given.prepare?.map(String),
    runner: given.runner ?? 'cases',
    cwd: normalPath(given.cwd ?? '.'),
    env: Object.fromEntries(Object.entries(given.env ?? {}).map(([key, value]) => [key, String(value)])),
    ready: given.ready,
    readySeconds: Number(given.ready_timeout ?? 60),
  }));
}
