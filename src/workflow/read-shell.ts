import type { Path } from '../input/faults.js';
import { parseShellLine } from '../input/shell-line.js';
import type { YamlFile } from '../input/yaml-file.js';
import type { ShellPrefix } from './workflow.js';

/** Prefixes as words. `refer` checks the name in one that stands for a named command. */
export function readShell(
  yaml: YamlFile,
  at: Path,
  written: (string | { command: string })[],
  refer: (at: Path, command: string) => void,
): ShellPrefix[] {
  return written.map((prefix, index) => {
    if (typeof prefix !== 'string') {
      refer([...at, index, 'command'], prefix.command);
      return prefix;
    }
    const parsed = parseShellLine(prefix);
    const [first, ...more] = 'uses' in parsed ? [] : parsed;
    if (first && more.length === 0 && !first.joinsErrors) return first.words;
    const remedy = 'Give the first words of one command, such as "git diff". Any arguments may follow them.';
    yaml.report([...at, index], `"${prefix.slice(0, 80)}" is not a command prefix.`, remedy);
    return [];
  });
}
