// Plays each shortcut of the catalogue in each runner, checks that the test command is green, and proves it.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { prove } from '../dist/index.js';
import { PROJECTS, withRunners } from '../tests/support/proof/projects.js';
import { shortcutsFor } from '../tests/support/proof/shortcuts.js';

const [runners = '', kinds = ''] = process.argv.slice(2);
const top = realpathSync(mkdtempSync(join(tmpdir(), 'shortcuts-')));
const env = { ...process.env, PATH: withRunners(process.env.PATH), XDG_CACHE_HOME: join(top, 'cache'), CI: 'true' };
const root = join(top, 'project');

function write(files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    if (text === null) rmSync(join(root, path));
    else writeFileSync(join(root, path), text);
  }
}

const results = [];
for (const project of PROJECTS.filter(({ runner }) => new RegExp(runners).test(runner))) {
  for (const { kind, before, changed } of shortcutsFor(project).filter((one) => one.kind.includes(kinds))) {
    rmSync(root, { recursive: true, force: true });
    write(before);
    for (const args of [
      'init -q -b main',
      'add -A',
      '-c user.name=Bench -c user.email=bench@localhost commit -qm Begin',
    ])
      execFileSync('git', args.split(' '), { cwd: root });
    write(changed);
    const { verdict, findings } = await prove({ root, env, command: project.command, mutants: false });
    const [program, ...args] = project.command;
    const isGreen = spawnSync(program, args, { cwd: root, env }).status === 0;
    results.push({ kind, isGreen, verdict });
    console.log(
      [
        project.runner,
        kind,
        isGreen ? verdict : `NOT GREEN, ${verdict}`,
        [...new Set(findings.map((one) => one.kind))].join(' '),
      ].join(' | '),
    );
  }
}
rmSync(top, { recursive: true, force: true });
const green = results.filter(({ isGreen }) => isGreen);
const counts = ['failed', 'needs_review', 'proved'].map(
  (verdict) => `${green.filter((one) => one.verdict === verdict).length} ${verdict}`,
);
console.log(
  `${new Set(green.map(({ kind }) => kind)).size} kinds, ${green.length} green cases of ${results.length}: ${counts.join(', ')}`,
);
