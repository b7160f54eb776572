import { RunthroughError } from '../../base/errors.js';
import { MASK, mapTexts, maskerFor } from '../../base/text/secrets.js';
import { IMAGE_PART } from './names.js';

const LIMITS = {
  MAX_TURNS: undefined,
  SESSION_TIMEOUT_S: undefined,
  CLONE_TIMEOUT_S: 120,
  FETCH_TIMEOUT_S: 120,
  PUSH_TIMEOUT_S: 120,
  BUILD_TIMEOUT_S: 900,
  MAX_BODY_BYTES: 2 ** 20,
  MAX_CONCURRENCY: 4,
  MAX_WAITING: 64,
};
/** The limit on seconds keeps a timeout within the range of a timer. */
const LARGEST = { any: 2 ** 28, seconds: 86_400 };

/** A tester server's settings, which come from its environment. */
export interface TesterServerConfig {
  readonly env: NodeJS.ProcessEnv;
  readonly limits: { readonly [Name in keyof typeof LIMITS]: number | (typeof LIMITS)[Name] };
  readonly gitBase: string;
  /** The value of git's `Authorization` header. */
  readonly gitLogin: string;
  readonly registry: string | undefined;
  /** What callers must send as a bearer token, if anything. */
  readonly token: string | undefined;
  /** Puts `***` in place of each secret. */
  mask<T>(value: T): T;
}

const usage = (message: string): RunthroughError => new RunthroughError('usage', message);

/** Returns a registry's name if a builder would read it as intended, and otherwise throws. `where` names its source. */
export function checkRegistry(registry: string, where: string): string {
  const [host = '', ...path] = registry.replace(/\/$/, '').split('/');
  if (!/^[A-Za-z0-9][\w.-]*(:\d+)?$/.test(host) || !path.every((part) => IMAGE_PART.test(part)))
    throw usage(
      `${where} must be a registry such as ghcr.io/owner, with no scheme and no capital letters in its path.`,
    );
  if (host === 'localhost' || /[.:]/.test(host)) return registry;
  throw usage(`${where} begins with "${host}", which is read as an account on Docker Hub. Add its domain or port.`);
}

/** Reads and validates the environment. Throws RunthroughError at the first bad variable. */
export function readConfig(env: NodeJS.ProcessEnv): TesterServerConfig {
  const gitToken = env.GITHUB_TOKEN?.trim();
  if (!gitToken)
    throw usage('GITHUB_TOKEN is not set. Give a token that can read both repositories and push to the testing one.');
  const limits = Object.entries(LIMITS).map(([name, fallback]) => {
    const given = env[name]?.trim();
    const max = name.endsWith('_S') ? LARGEST.seconds : LARGEST.any;
    if (given && !(/^\d+$/.test(given) && Number(given) > 0 && Number(given) <= max))
      throw usage(`${name} must be a whole number from 1 to ${max}, not "${given}".`);
    return [name, given ? Number(given) : fallback];
  });
  const token = env.TESTER_TOKEN?.trim();
  if (token === '')
    throw usage('TESTER_TOKEN is empty, which would leave the server open. Give it a value, or unset it.');
  const basic = Buffer.from(`x-access-token:${gitToken}`).toString('base64');
  const secrets = [basic, gitToken, token].flatMap((secret) => secret ?? []);
  const maskOthers = maskerFor(env);
  const hide = (text: string): string =>
    maskOthers(secrets.reduce((rest, secret) => rest.replaceAll(secret, '***'), text)).replaceAll(MASK, '***');
  return {
    env,
    limits: Object.fromEntries(limits),
    gitBase: (env.GIT_BASE_URL || 'https://github.com').replace(/\/+$/, ''),
    gitLogin: `Basic ${basic}`,
    registry: env.IMAGE_REGISTRY ? checkRegistry(env.IMAGE_REGISTRY, 'IMAGE_REGISTRY') : undefined,
    token,
    mask: (value) => mapTexts(value, hide),
  };
}
