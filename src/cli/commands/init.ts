import { join, relative, resolve } from 'node:path';
import { displayPath, PROJECT_FILE } from '../../base/fs/paths.js';
import { plural } from '../../base/text/plural.js';
import { shellWord } from '../../input/shell-line.js';
import { WORKFLOW_FILE } from '../../workflow/load/locate.js';
import { EXIT, type Invocation } from '../invocation.js';
import { styled } from '../output.js';
import { scaffold } from '../shared/scaffold.js';
import { suggestions } from '../views/suggestions.js';

export default async function init({ args: [template = 'blank', dir = '.'], flags, out }: Invocation): Promise<number> {
  const folder = resolve(dir);
  const { root, files } = scaffold(template, folder, flags.github);
  out.data({ template, folder, files });
  const named = [join(folder, WORKFLOW_FILE), join(root, PROJECT_FILE), join(root, 'workspace.yaml')];
  const main = files.filter((file) => named.includes(file)).map(displayPath);
  out.say([
    [styled('green', '✓ '), `Wrote ${main.join(', ')} and ${plural(files.length - main.length, 'other file')}.`],
  ]);
  const moves = relative(root, '.').startsWith('..');
  const path = relative(moves ? root : '.', folder) || '.';
  out.say(
    suggestions(moves ? `Next, after cd ${shellWord(displayPath(root))}` : 'Next', [
      [['test', path], 'play its scenarios'],
      [['check', path], 'validate it after a change'],
      template === 'nl2sql'
        ? [
            [
              'sql',
              'ask',
              'Which patients had an ablation in 2025?',
              '--agent',
              'pi',
              ...(path === '.' ? [] : ['--workflow', path]),
            ],
            'ask the example clinic',
          ]
        : [['start', path, 'Your task'], 'begin a run'],
    ]),
  );
  return EXIT.done;
}
