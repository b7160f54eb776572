import { describe, expect, test } from 'vitest';
import { ALL_AGENTS, DONE, dialect, supervised } from '../support/agents.js';

const SETUP = {
  'CLAUDE.md': 'Root. See @docs/style.md, and not `@docs/quoted.md` or @../outside.md.',
  'docs/style.md': 'MARK-import @deeper.md @../CLAUDE.md',
  'docs/deeper.md': 'MARK-deeper',
  'docs/quoted.md': 'ABSENT-quoted',
  'api/AGENTS.md': 'MARK-nested',
  '.claude/rules/all.md': 'MARK-rule',
  '.claude/rules/web/ui.md': '\ufeff---\r\npaths: **/*.tsx\r\n---\r\nMARK-scoped\r\n',
  '.claude/skills/deploy/SKILL.md':
    '---\nname: deploy\ndescription: Use when: MARK-skill\n---\nThe steps of the skill.',
  '.claude/skills/deploy/hosts.txt': 'The hosts of the skill.',
  '.claude/agents/helper.md': 'ABSENT-subagent',
  '.pi/extensions/own.ts': 'ABSENT-extension',
};
const PERSONAL = {
  'claude-code': '.claude/CLAUDE.md',
  pi: '.pi/agent/AGENTS.md',
  codex: '.codex/AGENTS.md',
  opencode: '.config/opencode/AGENTS.md',
};
const marksIn = ({ text }) => (text.match(/(MARK|ABSENT)-\w+/g) ?? []).map((mark) => mark.replace('MARK-', '')).sort();

describe.each(ALL_AGENTS)('%s', (agent) => {
  const { tool, write, shell, complete } = dialect(agent);
  const skill = (name) => tool('instructions', { path: `.claude/skills/deploy/${name}` });

  test("gets imports, nested files, rules, skills and the person's own, as committed, and only what its role may read", async () => {
    const phases = [
      { id: 'build', writes: ['api/**', 'docs/new.md'], advance: 'auto' },
      { id: 'judge', role: 'critic', reads: ['CLAUDE.md', 'api/**'], advance: 'auto' },
    ];
    const script = [
      skill('SKILL.md'),
      skill('hosts.txt'),
      write('api/v2/AGENTS.md', 'ABSENT-planted'),
      complete,
      DONE,
      complete,
      DONE,
    ];
    const run = await supervised(agent, { phases }, script, { files: SETUP });
    run.home.write(PERSONAL[agent], 'MARK-personal');
    run.write('.claude/skills/deploy/SKILL.md', 'ABSENT-uncommitted');
    const { status, all } = await run.run();
    expect(status, all).toBe(0);
    const { requests } = run.model;
    expect(marksIn(requests[0])).toEqual(['deeper', 'import', 'nested', 'personal', 'rule', 'scoped', 'skill']);
    expect(requests[0].text).toContain('for **/*.tsx, from .claude/rules/web/ui.md');
    expect([run.told(1), run.told(2)]).toEqual([
      expect.stringContaining('The steps of the skill.'),
      expect.stringContaining('The hosts of the skill.'),
    ]);
    expect(marksIn(requests.at(-1))).toEqual(['nested', 'personal']);
    expect(all.replace(/\s+/g, ' ')).toMatch(
      /Loaded: .*docs\/style.md.*Left out: ..\/outside.md \(imported.*helper.md \(it needs a description.*own.ts \(not supported\).*as critic.*docs\/style.md \(this role may not/,
    );
  });

  test('gets all of a long output, and finds text in an installed package, but none in an ignored secret', async () => {
    const files = {
      '.gitignore': 'node_modules\n.env\n',
      'node_modules/left/index.js': 'needle();',
      'node_modules/left/.env': 'needle=secret',
    };
    const search = (glob) => tool('search', { pattern: 'needle', glob });
    const script = [
      shell('seq 1 9000'),
      search(),
      search('node_modules/left/**'),
      shell('seq 1 90000; false'),
      complete,
      DONE,
    ];
    const run = await supervised(agent, { phases: [{ id: 'work', shell: true, advance: 'auto' }] }, script, { files });
    expect((await run.run()).status).toBe(0);
    expect(run.told(1)).toMatch(/\b1\n2\n.*\n4500\n.*\n9000\b/s);
    expect(run.told(2)).toContain('Files that git ignores count only if');
    expect([run.told(3).includes('node_modules/left/index.js:1: needle();'), run.told(3).includes('secret')]).toEqual([
      true,
      false,
    ]);
    expect(run.told(4)).toMatch(/only its last 60000 characters follow.*\n85000\n.*\n90000\b/s);
  });
});
