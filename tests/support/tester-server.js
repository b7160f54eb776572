import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import { descendants, PROGRAMS, until, userOf } from './agents.js';
import { callRoute } from './orchestrator.js';
import { project } from './project.js';
import { makeRepositories } from './repositories.js';
import { startRegistry } from './services.js';
import { SIDECAR } from './tester.js';

export const TOKEN = 'the-git-token';
export const proposing = (proposal) => ({ say: `My proposal:\n\n\`\`\`json\n${JSON.stringify(proposal)}\n\`\`\`` });
/** A fake buildctl, since no package has the real one. It records its arguments and its environment. */
const BUILDCTL =
  '#!/bin/sh\nprintf "%s\\n" "$@" >> "$0.args"\nenv > "$0.env"\nls "$(echo "$5" | cut -d= -f2-)" > "$0.context"\n[ ! -e "$0.fails" ]\n';

/** Starts `tester serve`. `files` are added to its testing repository. */
export async function actor(script, { env, sidecar, isReal, before, files } = {}) {
  const place = project({ 'actor/actor-agentic-context.yaml': { ...SIDECAR, ...sidecar }, 'bin/buildctl': BUILDCTL });
  chmodSync(place.path('bin/buildctl'), 0o755);
  const repositories = makeRepositories(place.root, files);
  const user = await userOf('claude-code', script, { patient: true });
  const registry = isReal ? await startRegistry() : 'registry.test/org';
  place.write(
    'storage.conf',
    `[storage]\ndriver = "vfs"\ngraphroot = "${place.path('graph')}"\nrunroot = "${place.path('run')}"\n`,
  );
  const builder = isReal
    ? { CONTAINERS_STORAGE_CONF: place.path('storage.conf'), BUILDAH_ISOLATION: 'chroot' }
    : { BUILDKIT_HOST: 'unix:///none', PATH: `${place.path('bin')}:${process.env.PATH}` };
  const running = place.spawn(['tester', 'serve', 'actor', '--agent-path', PROGRAMS['claude-code']], {
    env: {
      ...user.env,
      ...builder,
      PORT: '0',
      GITHUB_TOKEN: TOKEN,
      GIT_BASE_URL: `file://${place.path('git')}`,
      IMAGE_REGISTRY: registry,
      ...env,
      ...(await before?.(place)),
    },
  });
  onTestFinished(() => running.child.kill() && running);
  const url = `http://127.0.0.1:${await until(() => /"listening","port":(\d+)/.exec(running.soFar())[1])}`;
  const git = (...args) => execFileSync('git', args, { cwd: repositories.testing, encoding: 'utf8' }).trim();
  return {
    ...place,
    ...user,
    ...repositories,
    ...{ url, registry, running, git },
    callRoute: (route, payload, headers) => callRoute(url, route, payload, headers),
    logged: (text) =>
      running
        .soFar()
        .split('\n')
        .filter((line) => line.includes(text)),
    /** No clone and no child is left. */
    async expectCleanedUp() {
      expect(readdirSync(user.home.path('tmp')).filter((name) => /^runthrough-(?!cards)/.test(name))).toEqual([]);
      await until(() => expect(descendants(running.child.pid)).toEqual([]));
    },
  };
}
