import { parsePrefix } from '../../input/shell-line.js';
import type { YamlFile } from '../../input/yaml/file.js';
import type { ValuePath } from '../../input/zod-issues.js';
import type { ShellPrefix } from '../workflow.js';

/** Prefixes as words. `refer` checks the name in one that stands for a named command. */
export function readShell(
  yaml: YamlFile,
  at: ValuePath,
  written: (string | { command: string })[] | true,
  refer: (at: ValuePath, command: string) => void,
): ShellPrefix[] | true {
  if (written === true) return true;
  return written.map((prefix, index) => {
    if (typeof prefix !== 'string') {
      refer([...at, index, 'command'], prefix.command);
      return prefix;
    }
    const words = parsePrefix(prefix);
    if (words) return words;
    const remedy = 'Give the first words of one command, such as "git diff". Any arguments may follow them.';
    yaml.report([...at, index], `"${prefix.slice(0, 80)}" is not a command prefix.`, remedy);
    return [];
  });
}
