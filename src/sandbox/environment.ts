import { looksSecret } from '../base/text/secrets.js';

/** Variables that list, one per line, the roots of the projects whose gate or agent started this process. */
export const ORIGIN_VARIABLES = { gate: 'RUNTHROUGH_INSIDE', agent: 'RUNTHROUGH_AGENT' } as const;

/** These variables lead to the user's folders and sockets, which are hidden. Unset, tools use the sandbox's home. */
const HOST_ONLY =
  /^(XDG_\w+_(HOME|DIR)|TMP|TEMP|SSH_AUTH_SOCK|DBUS_\w+|(HTTPS?|ALL|NO)_PROXY|npm_config_(cache|userconfig|(https_|no)?proxy)|CARGO_HOME|GO(PATH|CACHE|MODCACHE)|(PIP|UV)_CACHE_DIR|COREPACK_HOME)$/i;

function isOwnSetting(name: string): boolean {
  return name.startsWith('RUNTHROUGH_') && !Object.values<string>(ORIGIN_VARIABLES).includes(name);
}

/** An environment without Runthrough's settings, and with only the secrets that are `allowed` or `needed`. */
export function withoutSecrets(env: NodeJS.ProcessEnv, allowed: string[], needed: RegExp): NodeJS.ProcessEnv {
  const stays = ([name, value]: [string, string | undefined]): boolean =>
    !isOwnSetting(name) && (allowed.includes(name) || needed.test(name) || !looksSecret(name, value));
  return Object.fromEntries(Object.entries(env).filter(stays));
}

/** The environment for a command. It needs no credentials, except any in a proxy's address. */
export function commandEnvironment(env: NodeJS.ProcessEnv, allowed: string[]): NodeJS.ProcessEnv {
  return withoutSecrets(env, allowed, /_PROXY$/i);
}

/** Points an environment at the sandbox's home and /tmp. Proxies stay only if it has the host's network. */
export function sandboxedEnvironment(env: NodeJS.ProcessEnv, home: string, hasNetwork: boolean): NodeJS.ProcessEnv {
  const kept = Object.entries(env).filter(([name]) => !HOST_ONLY.test(name) || (hasNetwork && /proxy$/i.test(name)));
  return { ...Object.fromEntries(kept), HOME: home, TMPDIR: '/tmp', PYTHONPYCACHEPREFIX: `${home}/.cache/pycache` };
}

/** Moves Cargo's and pytest's caches out of the checkout, since they fail where it is read-only. */
export function withCachesElsewhere(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return {
    ...env,
    CARGO_TARGET_DIR: `${env.HOME}/.cache/cargo-target`,
    PYTEST_ADDOPTS: `${env.PYTEST_ADDOPTS ?? ''} -o cache_dir=/tmp/pytest-cache`.trimStart(),
  };
}
