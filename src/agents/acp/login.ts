// What an agent in the sandbox needs in order to reach its model: variables, files and hosts.

import { cpSync, existsSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { isFolder, listFolder, makeFolder, readIfFile, replaceFile, walk } from '../../base/fs/files.js';
import { realTarget } from '../../base/fs/paths.js';
import { tryParseJson } from '../../base/json.js';
import type { FileRule } from '../../sandbox/types.js';
import { isThisMachine } from '../../workflow/sandbox.js';
import type { AcpSettings } from '../../workflow/settings/agent-settings.js';
import type { ProgramRequest } from '../types.js';

/** Each provider's name in login files, the variables that may hold its key, and its hosts. */
const PROVIDERS: [name: string, keys: string[], hosts: string[]][] = [
  ['anthropic', ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'], ['api.anthropic.com']],
  ['openai', ['OPENAI_API_KEY', 'CODEX_API_KEY'], ['api.openai.com', 'auth.openai.com', 'chatgpt.com']],
  ['google', ['GEMINI_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY'], ['generativelanguage.googleapis.com']],
  ['openrouter', ['OPENROUTER_API_KEY'], ['openrouter.ai']],
  ['opencode', ['OPENCODE_API_KEY'], ['opencode.ai']],
  ['github-copilot', [], ['api.githubcopilot.com']],
  ['mistral', ['MISTRAL_API_KEY'], ['api.mistral.ai']],
  ['deepseek', ['DEEPSEEK_API_KEY'], ['api.deepseek.com']],
  ['groq', ['GROQ_API_KEY'], ['api.groq.com']],
  ['xai', ['XAI_API_KEY'], ['api.x.ai']],
];
const BASE_URL_VARIABLE = /^(ANTHROPIC|OPENAI|GOOGLE_GEMINI)_BASE_URL$/;
const BASE_URL_SETTING = /base_?url["']?\s*[:=]\s*["']?(https?:\/\/[^\s"']+)/gi;
const TOKEN_FIELD = /^(\w*token|access|refresh|expir\w*|last_refresh)$/i;
const XDG_FOLDERS = { '~/.config/': 'XDG_CONFIG_HOME', '~/.local/share/': 'XDG_DATA_HOME' };

/** Copies of a program's login files. The originals stay out of the sandbox, since they can name code that runs later. */
export class SandboxedLogin {
  private readonly files: FileRule[] = [];
  /** The text of each settings file as it was copied. */
  private readonly copies: { original: string; copy: string; text: string }[] = [];

  constructor(
    private readonly settings: AcpSettings,
    private readonly env: NodeJS.ProcessEnv,
    scratch: string,
  ) {
    for (const path of settings.login) {
      const original = originalOf(path, env);
      if (!existsSync(original)) continue;
      const copy = join(scratch, 'home', path.slice(2));
      makeFolder(dirname(copy));
      cpSync(original, copy, { recursive: true, dereference: true, filter: isCopied });
      // A program replaces a file by renaming another, which needs the folder around it.
      const isAlone = isFolder(copy) || dirname(path) === '~';
      this.files.push({
        path: isAlone ? path : dirname(path),
        access: 'write',
        source: isAlone ? copy : dirname(copy),
      });
      const names = isFolder(copy) ? [...walk(copy)].filter((name) => !name.includes('/')) : [''];
      for (const name of names.filter((one) => /\.(jsonc?|toml|ya?ml)$/.test(one || copy)))
        this.copies.push({
          original: join(original, name),
          copy: join(copy, name),
          text: readFileSync(join(copy, name), 'utf8'),
        });
    }
  }

  /** What the sandbox must open for this login. */
  get access(): Pick<ProgramRequest, 'env' | 'files' | 'hosts' | 'ports'> {
    const { settings, env, files } = this;
    const text = this.copies.map((one) => one.text).join('\n');
    const keys = settings.env.length > 0 ? settings.env : PROVIDERS.flatMap(([, names]) => names);
    const named = loginVariablesOf(settings, env);
    const passed = Object.entries(env).filter(
      ([name, value]) => value && (keys.includes(name) || named.includes(name)),
    );
    const providers = PROVIDERS.filter(
      ([name, own]) => text.includes(`"${name}`) || passed.some(([key]) => own.includes(key)),
    );
    const bases = Object.entries(env).filter(([name]) => BASE_URL_VARIABLE.test(name));
    const urls = [
      ...bases.map(([, url = '']) => url),
      ...[...text.matchAll(BASE_URL_SETTING)].map(([, url = '']) => url),
    ];
    const hosts = [
      ...settings.hosts,
      ...providers.flatMap(([, , own]) => own),
      ...urls.flatMap((url) => (URL.canParse(url) ? new URL(url).host : [])),
    ];
    const isLocal = (host: string): boolean => isThisMachine(host.replace(/:\d+$/, ''));
    return {
      files,
      env: Object.fromEntries([...passed, ...bases]),
      hosts: hosts.filter((host) => !isLocal(host)),
      ports: hosts.filter(isLocal).map((host) => Number(/:(\d+)$/.exec(host)?.[1] ?? 80)),
    };
  }

  /** A provider may void the old token when it gives a new one, so a file in which only tokens changed is written back. */
  keepRefreshedTokens(): void {
    const withoutTokens = (text: string): string | undefined =>
      JSON.stringify(tryParseJson(text), (key, value) => (TOKEN_FIELD.test(key) && isOpaque(value) ? '' : value));
    for (const { original, copy, text } of this.copies) {
      const now = realTarget(copy) === copy ? readIfFile(copy)?.toString() : undefined;
      const isRefreshed =
        now !== undefined && now !== text && withoutTokens(now) && withoutTokens(now) === withoutTokens(text);
      if (isRefreshed && readIfFile(original)?.toString() === text) replaceFile(realTarget(original), now);
    }
  }
}

/** Programs expand a value such as `{file:…}` or `!command`, which no token looks like. */
const isOpaque = (value: unknown): boolean =>
  typeof value === 'number' || (typeof value === 'string' && /^[\w.:+/=-]*$/.test(value));

/** Installed packages can be large, and a socket or a broken link cannot be copied. */
function isCopied(file: string): boolean {
  const stats = statSync(file, { throwIfNoEntry: false });
  return basename(file) !== 'node_modules' && Boolean(stats?.isFile() || stats?.isDirectory());
}

function originalOf(path: string, env: NodeJS.ProcessEnv): string {
  const [prefix, variable] = Object.entries(XDG_FOLDERS).find(([one, name]) => path.startsWith(one) && env[name]) ?? [
    '~/',
    'HOME',
  ];
  return join(env[variable] ?? '/nonexistent', path.slice(prefix.length));
}

/** The variables that a program's login files name as `{env:NAME}`, and those that the project lists. */
export function loginVariablesOf({ env: listed, login }: AcpSettings, env: NodeJS.ProcessEnv): string[] {
  const files = login
    .map((path) => originalOf(path, env))
    .flatMap((path) => (isFolder(path) ? listFolder(path).map(({ name }) => join(path, name)) : path));
  const text = files.map((file) => (/\.jsonc?$/.test(file) && readIfFile(file)?.toString()) || '').join('\n');
  return [...listed, ...[...text.matchAll(/\{env:(\w+)\}/g)].map(([, name = '']) => name)];
}
