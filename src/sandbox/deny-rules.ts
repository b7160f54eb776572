// The deny rules in Claude Code's settings. They apply to every agent program, and for gates.

import { join, posix, resolve } from 'node:path';
import { entryAt, isFolder, readIfPresent } from '../base/fs/files.js';
import { isWithin, realTarget } from '../base/fs/paths.js';
import { field, listAt, textAt, tryParseJson } from '../base/json.js';
import { picomatch } from '../base/lazy-require.js';
import { bytesToText } from '../input/encoding.js';
import { InvalidInput } from '../input/problems.js';

/** A project's settings files for Claude Code, from its root. */
export const CLAUDE_SETTINGS = ['.claude/settings.json', '.claude/settings.local.json'];

/** The settings whose value is a command that gives Claude Code its login. */
export const LOGIN_COMMANDS = ['apiKeyHelper', 'awsAuthRefresh', 'awsCredentialExport'];

const RULE = /^([\w*-]+)(?:\((.*)\))?$/s;
const TOOLS = { read: ['Read'], write: ['Edit', 'Write', 'MultiEdit'] };

/** A deny rule on paths, such as `Read(./secrets/**)`. */
export interface PathDenyRule {
  /** The rule as it was written. */
  text: string;
  /** The folder or file that the pattern starts at, and the rest of the pattern. */
  base: string;
  glob: string;
  /** Takes an absolute path. Everything in a matching folder matches too. */
  matches(path: string): boolean;
}

/** The deny rules and environment variables from all of Claude Code's settings files. */
export interface ClaudeSettings {
  read: PathDenyRule[];
  write: PathDenyRule[];
  commands: { text: string; pattern: RegExp }[];
  /** The rules on other tools, such as `mcp__github` or `WebFetch(domain:example.com)`. */
  others: { text: string; tool: string; specifier: string }[];
  /** The `env` of each file, and that of the user's file alone. */
  envs: NodeJS.ProcessEnv[];
  userEnv: NodeJS.ProcessEnv;
}

/** Reads the user's and the project's settings. A relative rule applies in each of `folders`, the project's roots. */
export function readClaudeSettings(folders: string[], env: NodeJS.ProcessEnv): ClaudeSettings {
  const roots = [...new Set(folders)];
  const own = env.CLAUDE_CONFIG_DIR ?? (env.HOME && join(env.HOME, '.claude'));
  const user = own && settingsAt(join(own, 'settings.json'));
  const all = [user, ...roots.flatMap((root) => CLAUDE_SETTINGS.map((name) => settingsAt(join(root, name))))];
  const texts = new Set(all.flatMap((settings) => listAt(settings, 'permissions', 'deny').map(String)));
  const rules = [...texts].map((text) => {
    const [, tool = '', specifier = ''] = RULE.exec(text.trim()) ?? [];
    return { text, tool, specifier: specifier.trim() };
  });
  const paths = (tools: string[]): PathDenyRule[] =>
    rules
      .filter(({ tool }) => tools.includes(tool))
      .flatMap(({ text, specifier }) =>
        anchorsOf(specifier || '*', roots, env).map(([base, glob]) => pathRule(text, base, glob)),
      );
  const envOf = (settings: unknown): NodeJS.ProcessEnv =>
    Object.fromEntries(Object.entries(Object(field(settings, 'env'))).map(([name, value]) => [name, String(value)]));
  // These scripts run outside the sandbox, and may hold a key.
  const loginScripts = all
    .flatMap((settings) => LOGIN_COMMANDS.map((key) => [key, textAt(settings, key)] as const))
    .flatMap(([key, command]) =>
      roots.flatMap((root) =>
        filesNamedBy(command, root, env).flatMap((file) => (isWithin(root, file) ? pathRule(key, file, '') : [])),
      ),
    );
  return {
    read: [...paths(TOOLS.read), ...loginScripts],
    write: paths(TOOLS.write),
    commands: rules
      .filter(({ tool }) => tool === 'Bash')
      .map(({ text, specifier }) => ({ text, pattern: commandPattern(specifier) })),
    others: rules,
    envs: all.map(envOf),
    userEnv: envOf(user),
  };
}

/** The files that the words of a command name, if it is run in `folder`. */
export function filesNamedBy(command: string, folder: string, { HOME = '' }: NodeJS.ProcessEnv): string[] {
  return (command.match(/("[^"]*"|'[^']*'|[^\s"';&|()<>])+/g) ?? [])
    .map((word) => word.replace(/["']/g, '').replace(/^(~|\$\{?HOME\}?)(?=\/)/, () => HOME))
    .map((word) => resolve(folder, word.replace(/^\$\{?(CLAUDE_PROJECT_DIR|PWD)\}?/, '.')))
    .filter((file) => file.length < 255 && entryAt(file) && !isFolder(file));
}

/** Throws if deny rules cannot be read. Claude Code skips an invalid file, which silently drops its rules. */
function settingsAt(file: string): unknown {
  const bytes = entryAt(file) && readIfPresent(file);
  if (!bytes) return undefined;
  const text = bytesToText(bytes);
  const settings = tryParseJson(text);
  const deny = field(settings, 'permissions', 'deny');
  if (
    !text.replaceAll('\0', '').includes('deny') ||
    (settings !== undefined && (deny === undefined || Array.isArray(deny)))
  )
    return settings;
  const message = 'its deny rules cannot be read, so they would not hold.';
  throw new InvalidInput([{ file, message, remedy: 'Make it valid JSON, with a list under permissions.deny.' }]);
}

/** The forms are `//absolute`, `~/home`, `/project`, `./project`, and a bare name, which matches at any depth. */
function anchorsOf(specifier: string, roots: string[], env: NodeJS.ProcessEnv): [base: string, glob: string][] {
  if (specifier.startsWith('//')) return [['/', specifier.slice(2)]];
  if (specifier.startsWith('~/')) return env.HOME ? [[env.HOME, specifier.slice(2)]] : [];
  const glob = specifier.replace(/\/$/, '').includes('/') ? specifier.replace(/^\.?\//, '') : `**/${specifier}`;
  // People also write an absolute path with one slash.
  return [...roots, ...(/^\/(home|root|Users|tmp|mnt)\//.test(specifier) ? ['/'] : [])].map((root) => [root, glob]);
}

function pathRule(text: string, folder: string, pattern: string): PathDenyRule {
  const parts = pattern.replace(/(\/\*\*(\/\*)?|\/)+$/, '').split('/');
  const literal = parts.findIndex((part) => /[*?[{]/.test(part));
  const base = realTarget(join(folder, ...(literal === -1 ? parts : parts.slice(0, literal))));
  const glob = literal === -1 ? '' : parts.slice(literal).join('/').replace(/[()]/g, '\\$&');
  const matchesGlob = glob === '' ? () => true : picomatch()([glob, `${glob}/**`], { dot: true });
  const matches = (path: string): boolean => {
    const inner = posix.relative(base, path);
    return inner !== '..' && !inner.startsWith('../') && matchesGlob(inner);
  };
  return { text, base, glob, matches };
}

/** A trailing `:*` or ` *` also matches the command with no arguments. */
function commandPattern(specifier: string): RegExp {
  const source = (specifier || '*')
    .replace(/[\\^$.+?()[\]{}|]/g, '\\$&')
    .replace(/[: ]\*$/, '\0')
    .replaceAll('*', '.*')
    .replace('\0', '( .*)?');
  return new RegExp(`^${source}$`, 's');
}

const LEADING_WORD =
  /^(\w+=\S*|if|then|else|elif|do|while|until|!|time|sudo|env|command|exec|nohup|nice|xargs|eval|timeout \S+|(ba|z)?sh -\w*c) /;

/** The rule that forbids a tool of an MCP server, or fetching from a host, if one does. */
export function deniedTool({ others }: ClaudeSettings, name: string, host = ''): string | undefined {
  return others.find(
    ({ tool, specifier }) =>
      (commandPattern(tool).test(name) || name.startsWith(`${tool}__`)) &&
      commandPattern(specifier).test(`domain:${host}`),
  )?.text;
}

/** The rule that forbids a command in a line of shell, if one does. */
export function deniedCommand({ commands }: ClaudeSettings, line: string): string | undefined {
  return commands.find(({ pattern }) => matchesCommand(pattern, line))?.text;
}

/** Whether a rule such as `Bash(git *)` or `Edit(*.ts)` covers a call. `subject` is its command line or absolute path. */
export function ruleCovers(rule: string, name: string, subject: string, root: string): boolean {
  const [, tool = '', specifier = ''] = RULE.exec(rule.trim()) ?? [];
  if (tool !== name && !(tool === 'Edit' && TOOLS.write.includes(name))) return false;
  return name === 'Bash'
    ? matchesCommand(commandPattern(specifier), subject)
    : !specifier ||
        anchorsOf(specifier, [root], {}).some(([base, glob]) => pathRule(rule, base, glob).matches(subject));
}

/** As in Claude Code, only the line's own words count. */
function matchesCommand(pattern: RegExp, line: string): boolean {
  const forms = [line, ...line.split(/[;&|\n()`]|[{}]\s/)].flatMap((part) => {
    const unquoted = part.replace(/['"\\]/g, '');
    const all = [unquoted.replace(/\s+/g, ' ').trim()];
    for (let rest = all[0] ?? ''; LEADING_WORD.test(rest); all.push(rest)) rest = rest.replace(LEADING_WORD, '');
    return all.flatMap((form) => [form, form.replace(/^\S*\//, '')]);
  });
  return forms.some((form) => pattern.test(form));
}
