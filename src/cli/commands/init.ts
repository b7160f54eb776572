import { join, relative, resolve } from 'node:path';
import { displayPath, PROJECT_FILE } from '../../base/fs/paths.js';
import { plural } from '../../base/text/plural.js';
import { shellWord } from '../../input/shell-line.js';
import { WORKFLOW_FILE } from '../../workflow/load/locate.js';
import type { Invocation } from '../invocation.js';
import { success } from '../output.js';
import { scaffold } from '../shared/scaffold.js';
import { suggestions } from '../views/suggestions.js';

/** Copies a template into a folder, and suggests what to run next. */
export async function init({ args: [template = 'blank', dir = '.'], options, out }: Invocation<'init'>): Promise<void> {
  const folder = resolve(dir);
  const { root, files } = scaffold(template, folder, options.github);
  out.data({ template, folder, files });
  const named = [join(folder, WORKFLOW_FILE), join(root, PROJECT_FILE), join(root, 'workspace.yaml')];
  const main = files.filter((file) => named.includes(file)).map(displayPath);
  out.print([success(`Wrote ${main.join(', ')} and ${plural(files.length - main.length, 'other file')}.`)]);
  const isElsewhere = relative(root, '.').startsWith('..');
  const path = relative(isElsewhere ? root : '.', folder) || '.';
  const question = 'Which patients had an ablation in 2025?';
  const ask = ['sql', 'ask', question, '--agent', 'pi', ...(path === '.' ? [] : ['--workflow', path])];
  out.print(
    suggestions(isElsewhere ? `Next, after cd ${shellWord(displayPath(root))}` : 'Next', [
      [['test', path], 'run its scenarios'],
      [['check', path], 'validate it after a change'],
      template === 'nl2sql' ? [ask, 'ask the example clinic'] : [['start', path, 'Your task'], 'start a run'],
    ]),
  );
}
