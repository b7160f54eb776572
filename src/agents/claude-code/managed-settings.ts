import { join } from 'node:path';
import { entryAt, listFolder } from '../../base/fs/files.js';
import { escapeRegExp } from '../../base/fs/paths.js';
import { field, listAt, textAt } from '../../base/json.js';
import { settingsIn } from '../settings-file.js';
import { MCP_SERVER_NAME } from '../types.js';
import { inConfigFolder } from './login.js';

const FOLDER = process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code';
/** The gateway's port differs each time, so a pattern must match both. */
const urlsOf = (path: string): string[] => [1024, 65_535].map((port) => `http://127.0.0.1:${port}${path}`);

const covers = (pattern: unknown, urls: string[]): boolean =>
  urls.every((url) => new RegExp(`^${String(pattern).split('*').map(escapeRegExp).join('.*')}$`).test(url));

/** What in an organisation's settings keeps Claude Code from using the guard's hook or Runthrough's tools, if anything. */
export function managedObstacle(env: NodeJS.ProcessEnv, folder = FOLDER): string | undefined {
  const dropIns = join(folder, 'managed-settings.d');
  const files = [
    join(folder, 'managed-settings.json'),
    ...listFolder(dropIns)
      .flatMap(({ name }) => (/^[^.].*\.json$/.test(name) ? join(dropIns, name) : []))
      .sort(),
    // Claude Code keeps a copy of the settings that an organisation's server sends.
    ...inConfigFolder(env, 'remote-settings.json'),
  ].map((file) => ({ file, settings: settingsIn(file) }));
  const lastWith = (key: string): (typeof files)[number] | undefined =>
    files.findLast(({ settings }) => field(settings, key) !== undefined);
  const all = (key: string): unknown[] => files.flatMap(({ settings }) => listAt(settings, key));
  const isOurs = (entry: unknown): boolean =>
    textAt(entry, 'serverName') === MCP_SERVER_NAME || covers(textAt(entry, 'serverUrl'), urlsOf('/mcp'));
  const isOn = (key: string): boolean => field(lastWith(key)?.settings, key) === true;

  const obstacles: [key: string, applies: boolean, remedy: string][] = [
    ['disableAllHooks', isOn('disableAllHooks'), 'turn it off'],
    ['allowManagedHooksOnly', isOn('allowManagedHooksOnly'), 'turn it off'],
    [
      'allowedHttpHookUrls',
      !all('allowedHttpHookUrls').some((one) => covers(one, urlsOf('/hook'))),
      'add "http://127.0.0.1:*"',
    ],
    ['allowedMcpServers', !all('allowedMcpServers').some(isOurs), 'add {"serverUrl": "http://127.0.0.1:*/mcp"}'],
    ['deniedMcpServers', all('deniedMcpServers').some(isOurs), 'leave 127.0.0.1 out'],
  ];
  const [key, , remedy] = obstacles.find(([one, applies]) => applies && lastWith(one)) ?? [];
  const servers = join(folder, 'managed-mcp.json');
  const [cause, change] = key
    ? [`"${key}" in ${lastWith(key)?.file}`, remedy]
    : [entryAt(servers) && servers, 'remove it'];
  if (!cause) return undefined;
  return `Claude Code cannot be guarded here: ${cause} rules out Runthrough's hook or tools. Ask your administrator to ${change}, or use another agent.`;
}
