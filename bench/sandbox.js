import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { put } from './eight-phases.js';
import { bareNode, CLI, median, timeNode } from './measure.js';

const FILES = 2000;
const CALLS = 21;

/** What it costs to run `true` as an agent's command, with a registry to reach, over starting a shell for it. */
export async function sandbox(scratch) {
  const root = join(scratch, 'project');
  for (let at = 0; at < FILES; at++) put(join(root, `src/${at % 100}/${at}.js`), '');
  const workflow = 'schema_version: 1\nphases: [{ id: build, writes: ["**"], shell: true }]\n';
  const files = {
    'workflow.yaml': workflow,
    'package.json': '{}',
    '.gitignore': 'node_modules\n.env\n',
    '.env': 'A=1',
    'node_modules/a.js': '',
  };
  for (const [name, text] of Object.entries(files)) put(join(root, name), text);
  for (const args of ['init -q', 'add -A', '-c user.name=Bench -c user.email=bench@localhost commit -qm Begin'])
    execFileSync('git', args.split(' '), { cwd: root });
  timeNode([CLI, 'start', '.', 'Time a command'], root);

  const client = new Client({ name: 'bench', version: '1' });
  const env = { PATH: process.env.PATH, XDG_CACHE_HOME: join(scratch, 'cache') };
  await client.connect(new StdioClientTransport({ command: process.execPath, args: [CLI, 'mcp'], cwd: root, env }));
  const timed = async (work) => {
    const began = performance.now();
    await work();
    return performance.now() - began;
  };
  const inside = async () => {
    const { content } = await client.callTool({ name: 'run', arguments: { command: 'test -n "$HTTPS_PROXY"' } });
    if (content[0].text !== 'It exited with 0.') throw new Error(content[0].text);
  };
  const first = await timed(inside);
  const rounds = [];
  for (let call = 0; call < CALLS; call++)
    rounds.push([await timed(inside), await timed(() => execFileSync('bash', ['-c', 'true'])), bareNode()]);
  await client.close();
  const [ours, plain, bare] = [0, 1, 2].map((side) => median(rounds.map((round) => round[side])));
  const detail = `${(ours - plain).toFixed(0)} against ${bare.toFixed(0)} ms; ${first.toFixed(0)} ms for the first`;
  return [{ name: 'What the sandbox adds, against node -e 0', value: (ours - plain) / bare, most: 5, detail }];
}
