// Reads the MCP servers that a project declares.

import { field, listAt, textAt, tryParseJson } from '../../base/json.js';
import { suggest } from '../../base/text/suggest.js';
import type { Phase } from '../../workflow/workflow.js';
import { tomlOf } from '../settings-file.js';
import { AgentFailure } from '../types.js';
import type { InstructionFile } from './files.js';

/** How to reach one server. Each text may refer to variables, until `expanded` replaces them. */
export interface McpServerSettings {
  name: string;
  /** Empty for a server that has a `url`. */
  argv: string[];
  env: Record<string, string>;
  url: string;
  isSse: boolean;
  headers: Record<string, string>;
}

const variable = (name: unknown): string => `\${${name}}`;
const mapValues = (mapping: unknown, change: (text: string) => string = String): Record<string, string> =>
  Object.fromEntries(Object.entries(Object(mapping)).map(([key, value]) => [key, change(String(value))]));

/** The servers in `.mcp.json`, and then those in `.codex/config.toml`. */
export function serversIn(files: InstructionFile[]): McpServerSettings[] {
  const textOf = (name: string): string | undefined => files.find((file) => file.name === name)?.text;
  const declared = {
    ...Object(field(tomlOf(textOf('.codex/config.toml')), 'mcp_servers')),
    ...Object(field(tryParseJson(textOf('.mcp.json') ?? ''), 'mcpServers')),
  };
  return Object.entries(declared).map(([name, server]) => {
    const [command, token] = [textAt(server, 'command'), textAt(server, 'bearer_token_env_var')];
    const passedOn = Object.fromEntries(listAt(server, 'env_vars').map((one) => [one, variable(`${one}:-`)]));
    return {
      name,
      argv: command ? [command, ...listAt(server, 'args').map(String)] : [],
      env: { ...passedOn, ...mapValues(field(server, 'env')) },
      url: textAt(server, 'url'),
      isSse: field(server, 'type') === 'sse',
      headers: {
        ...mapValues(field(server, 'headers') ?? field(server, 'http_headers')),
        ...mapValues(field(server, 'env_http_headers'), variable),
        ...(token && { Authorization: `Bearer ${variable(token)}` }),
      },
    };
  });
}

/** The servers that a phase names. Throws AgentFailure if the project lacks one. */
export function serversOf({ id, mcp = [] }: Phase, files: InstructionFile[]): McpServerSettings[] {
  const all = serversIn(files);
  return mcp.map((name) => {
    const server = all.find((one) => one.name === name);
    if (server && (server.url || server.argv.length > 0)) return server;
    const json = files.find((file) => file.name === '.mcp.json');
    const names = all.map((one) => one.name);
    const why = server
      ? 'It has neither a "command" nor a "url".'
      : json && tryParseJson(json.text) === undefined
        ? '.mcp.json is not valid JSON.'
        : `The run's base commit does not declare it. ${names.length > 0 ? suggest(name, names) : ''}`.trim();
    const remedy = 'Commit it under "mcpServers" in .mcp.json, and start the run again.';
    throw new AgentFailure('setup', `The phase ${id} needs the MCP server "${name}". ${why} ${remedy}`);
  });
}

/** Replaces each `${NAME}` and `${NAME:-default}`. Throws AgentFailure if a variable is not set. */
export function expanded(server: McpServerSettings, env: NodeJS.ProcessEnv): McpServerSettings {
  const expand = (text: string): string =>
    text.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, (_, name: string, fallback?: string) => {
      const value = env[name] || fallback;
      if (value !== undefined) return value;
      throw new AgentFailure('setup', `The MCP server "${server.name}" needs the variable ${name}. Set it.`);
    });
  const { argv, url, headers } = server;
  const texts = { argv: argv.map(expand), url: expand(url) };
  return { ...server, ...texts, env: mapValues(server.env, expand), headers: mapValues(headers, expand) };
}
