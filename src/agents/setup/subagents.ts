import { basename } from 'node:path';
import { field, textAt } from '../../base/json.js';
import { withoutFrontMatter } from '../../input/markdown/front-matter.js';
import { tomlOf } from '../settings-file.js';
import type { Subagent } from '../types.js';
import { frontMatterOf, type InstructionFile } from './files.js';

/**
 * Reads a subagent's definition, which is undefined without a description or a prompt. Its own hooks, servers and
 * permission mode are left out, because each could widen what the phase allows.
 */
export function subagentIn(file: InstructionFile): Subagent | undefined {
  const isToml = file.name.endsWith('.toml');
  const about = isToml ? tomlOf(file.text) : frontMatterOf(file);
  const prompt = isToml ? textAt(about, 'developer_instructions') : withoutFrontMatter(file.text).trim();
  const description = textAt(about, 'description');
  if (!prompt || !description) return undefined;
  const name = textAt(about, 'name') || basename(file.name).replace(/\.\w+$/, '');
  if (!file.name.startsWith('.claude/')) {
    const isReadOnly = field(about, 'sandbox_mode') === 'read-only' || field(about, 'permission', 'edit') === 'deny';
    return { name, description, prompt, disallowedTools: isReadOnly ? ['Write', 'Edit'] : undefined };
  }
  const [tools, disallowedTools] = ['tools', 'disallowedTools'].map((key) => toolNames(field(about, key)));
  return { name, description, prompt, tools, disallowedTools, model: textAt(about, 'model') || undefined };
}

/** They are written as a list or with commas. A name may have a pattern in brackets, which the phase's rules replace. */
function toolNames(written: unknown): string[] | undefined {
  const names = String(written ?? '')
    .replace(/\([^)]*\)/g, '')
    .match(/[\w*-]+/g);
  return names && !names.includes('*') ? names : undefined;
}

const CLAUDE_NAMES: Record<string, string[]> = {
  read: ['Read'],
  write: ['Write'],
  edit: ['Edit'],
  remove: ['Write'],
  move: ['Write'],
  run: ['Bash'],
  search: ['Grep', 'Bash'],
  list_files: ['Glob', 'Bash'],
  web_fetch: ['WebFetch'],
  instructions: ['Skill', 'Read'],
};

/** Whether a subagent's definition lets it use one of Runthrough's tools. */
export function mayUse({ tools, disallowedTools = [] }: Subagent, tool: string): boolean {
  const names = CLAUDE_NAMES[tool] ?? [`mcp__${tool}`, `mcp__${tool.split('__')[0]}`, `mcp__${tool.split('__')[0]}__*`];
  const isDisallowed = (CLAUDE_NAMES[tool]?.slice(0, 1) ?? names).some((name) => disallowedTools.includes(name));
  return !isDisallowed && (!tools || names.some((name) => tools.includes(name)));
}
