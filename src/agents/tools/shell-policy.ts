import { LIMITS } from '../../input/limits.js';
import { parseShellLine, shellLine } from '../../input/shell-line.js';
import type { GuardRefusal } from '../../runtime/guard/guard.js';

/** The line to run, if the phase allows it. Under a prefix list it is requoted, so the shell reads what was checked. */
export function checkShellCommand(line: string, shell: true | string[][]): { line: string } | GuardRefusal {
  const refuse = (why: string, words?: string[]): GuardRefusal => ({
    refused: `Cannot run that: ${why}.`,
    denial: words && { kind: 'command', target: words.slice(0, /^\w+$/.test(words[1] ?? '') ? 2 : 1).join(' ') },
  });
  if (line.length > LIMITS.textLength) return refuse(`it has more than ${LIMITS.textLength} characters`);
  if (line.includes('\0')) return refuse('it has a NUL character');
  if (shell === true) return { line };
  if (shell.length === 0) return refuse('this phase may run no command');
  const commands = parseShellLine(line);
  if ('uses' in commands) return refuse(`it uses ${commands.uses}. Use plain commands, joined only by &&, ||, | or ;`);
  const stray = commands.find(({ words }) => !shell.some((prefix) => prefix.every((word, at) => words[at] === word)));
  if (!stray) return { line: shellLine(commands) };
  const allowed = shell.map((prefix) => `"${prefix.join(' ')}"`).join(', ');
  return refuse(`"${stray.words.join(' ').slice(0, 200)}" does not begin with one of ${allowed}`, stray.words);
}
