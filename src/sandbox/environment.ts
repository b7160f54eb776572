import { looksSecret } from '../base/text/secrets.js';

/** Each holds the roots of the projects, one a line, whose gate or agent started a process. */
export const MARKS = { gate: 'RUNTHROUGH_INSIDE', agent: 'RUNTHROUGH_AGENT' } as const;

/** These lead to folders and sockets of the person's that the sandbox hides. Without them, tools use its own home. */
const HOST_ONLY =
  /^(XDG_\w+_(HOME|DIR)|TMP|TEMP|SSH_AUTH_SOCK|DBUS_\w+|(HTTPS?|ALL|NO)_PROXY|npm_config_(cache|userconfig|(https_|no)?proxy)|CARGO_HOME|GO(PATH|CACHE|MODCACHE)|(PIP|UV)_CACHE_DIR|COREPACK_HOME)$/i;

function isOwnSetting(name: string): boolean {
  return name.startsWith('RUNTHROUGH_') && !Object.values<string>(MARKS).includes(name);
}

/** The person's environment without Runthrough's settings, and without secrets other than those that are `kept` or `needed`. */
export function withoutSecrets(env: NodeJS.ProcessEnv, kept: string[], needed: RegExp): NodeJS.ProcessEnv {
  const stays = ([name, value]: [string, string | undefined]): boolean =>
    !isOwnSetting(name) && (kept.includes(name) || needed.test(name) || !looksSecret(name, value));
  return Object.fromEntries(Object.entries(env).filter(stays));
}

/** A command needs no login, though a proxy's address may hold one. */
export function commandEnvironment(env: NodeJS.ProcessEnv, kept: string[]): NodeJS.ProcessEnv {
  return withoutSecrets(env, kept, /_PROXY$/i);
}

/** The same, for a command that finds another home and temporary folder. It keeps a proxy only on this machine's network. */
export function sandboxedEnvironment(env: NodeJS.ProcessEnv, home: string, hasNetwork: boolean): NodeJS.ProcessEnv {
  const kept = Object.entries(env).filter(([name]) => !HOST_ONLY.test(name) || (hasNetwork && /proxy$/i.test(name)));
  return { ...Object.fromEntries(kept), HOME: home, TMPDIR: '/tmp', PYTHONPYCACHEPREFIX: `${home}/.cache/pycache` };
}

/** Cargo and pytest write into the checkout even to run tests, and fail where that is read-only. */
export function withCachesElsewhere(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return {
    ...env,
    CARGO_TARGET_DIR: `${env.HOME}/.cache/cargo-target`,
    PYTEST_ADDOPTS: `${env.PYTEST_ADDOPTS ?? ''} -o cache_dir=/tmp/pytest-cache`.trimStart(),
  };
}
