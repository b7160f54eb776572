// Asks the project's package managers where they download from.
import { join } from 'node:path';
import { listFolder, readIfPresent, removeFolder, replaceFile, temporaryFolder } from '../../base/fs/files.js';
import { textAt, tryParseJson } from '../../base/json.js';
import { runProcess } from '../../base/process/run.js';
import { isLoopback } from '../../workflow/sandbox.js';
import type { MachineFacts } from '../policy.js';
import { homeOf } from './facts.js';

/** A project's own files that can name a registry. */
export const REGISTRY_FILES = ['.npmrc', '.yarnrc', '.yarnrc.yml', '.cargo/config.toml'];

const SECONDS = 30;
const PIP_DEFAULTS = `from pip._internal.models.index import PyPI
print(PyPI.simple_url, "https://" + PyPI.file_storage_domain)`;

interface Query {
  /** Runs a program beside the project's files, and gives what it printed. */
  output(...argv: string[]): Promise<string>;
  env: NodeJS.ProcessEnv;
  files: Record<string, string>;
}

interface PackageManager {
  manifest: RegExp;
  /** Texts that hold the registries' URLs. */
  report(query: Query): Promise<string[]>;
}

const linesWith = (text: string, pattern: RegExp): string[] => text.split('\n').filter((line) => pattern.test(line));

const MANAGERS: PackageManager[] = [
  {
    manifest: /^package\.json$/,
    report: async ({ output }) => linesWith(await output('npm', 'config', 'list', '--json'), /^ *"(@.*:)?registry":/),
  },
  {
    manifest: /^yarn\.lock$/,
    report: async ({ output, files }) => [
      ...(await Promise.all(['registry', 'npmRegistryServer'].map((key) => output('yarn', 'config', 'get', key)))),
      files['.yarnrc.yml'] ?? '',
    ],
  },
  {
    manifest: /^(pyproject\.toml|requirements.*\.txt|setup\.(py|cfg)|Pipfile)$/,
    async report({ output, env }) {
      const configured = linesWith(await output('python3', '-I', '-m', 'pip', 'config', 'list'), /index-url=/);
      const uv = ['UV_DEFAULT_INDEX', 'UV_INDEX', 'UV_INDEX_URL'].map((name) => env[name] ?? '');
      const hasOwnIndex = configured.some((line) => line.includes('.index-url='));
      return [...configured, ...uv, hasOwnIndex ? '' : await output('python3', '-I', '-c', PIP_DEFAULTS)];
    },
  },
  { manifest: /^Cargo\.toml$/, report: async ({ env, files }) => cargoRegistries(env, files) },
  {
    manifest: /^go\.mod$/,
    report: async ({ output }) => [await output('go', 'env', 'GOPROXY')],
  },
];

export function isManifest(name: string): boolean {
  return MANAGERS.some(({ manifest }) => manifest.test(name));
}

/** Stable cargo has no command that prints them, but it records each registry that it has used. */
function cargoRegistries(env: NodeJS.ProcessEnv, files: Record<string, string>): string[] {
  const home = env.CARGO_HOME ?? join(homeOf(env), '.cargo');
  const text = (...path: string[]): string => readIfPresent(join(home, ...path))?.toString() ?? '';
  const used = listFolder(join(home, 'registry/index')).flatMap(({ name }) => {
    const downloads = textAt(tryParseJson(text('registry/index', name, 'config.json')), 'dl');
    return downloads ? [`https://${name.replace(/-[0-9a-f]+$/, '')}`, downloads] : [];
  });
  return [
    ...used,
    ...linesWith(`${text('config.toml')}\n${files['.cargo/config.toml'] ?? ''}`, /^\s*(registry|index)\s*=/),
  ];
}

const answers = new Map<string, Promise<string[]>>();

/**
 * The registries of the package managers that these manifests belong to. `files` are the project's `REGISTRY_FILES` from
 * before an agent could change them, and `env` has a PATH that no agent can write to.
 */
export async function registriesFor(
  manifests: string[],
  files: Record<string, string>,
  env: NodeJS.ProcessEnv,
): Promise<MachineFacts['registries']> {
  const reports = MANAGERS.filter(({ manifest }) => manifests.some((name) => manifest.test(name))).map((manager) => {
    const key = JSON.stringify([manager.manifest.source, files, env]);
    const answer = answers.get(key) ?? ask(manager, files, env);
    answers.set(key, answer);
    return answer;
  });
  const urls = (
    (await Promise.all(reports))
      .flat()
      .join('\n')
      .match(/https?:\/\/[^\s"',|\\]+/g) ?? []
  ).flatMap((text) => (URL.canParse(text) ? new URL(text) : []));
  const portOf = ({ port, protocol }: URL): number => Number(port) || (protocol === 'https:' ? 443 : 80);
  return {
    hosts: [...new Set(urls.filter((url) => !isLoopback(url.hostname)).map((url) => `${url.hostname}:${portOf(url)}`))],
    // Only root can listen on a lower port.
    ports: urls
      .filter((url) => isLoopback(url.hostname))
      .map(portOf)
      .filter((port) => port >= 1024),
  };
}

async function ask(
  manager: PackageManager,
  files: Record<string, string>,
  given: NodeJS.ProcessEnv,
): Promise<string[]> {
  const cwd = temporaryFolder('registries');
  const env = { ...given, COREPACK_ENABLE_NETWORK: '0', npm_config_update_notifier: 'false', npm_config_logs_max: '0' };
  const output = async (...argv: string[]): Promise<string> => {
    let text = '';
    const result = await runProcess({ argv, cwd, env, timeoutSeconds: SECONDS, onStdout: (chunk) => (text += chunk) });
    return 'exit' in result && result.exit === 0 ? text : '';
  };
  try {
    for (const [name, text] of Object.entries({ ...files, 'package.json': '{}' })) replaceFile(join(cwd, name), text);
    return await manager.report({ output, env, files });
  } finally {
    removeFolder(cwd);
  }
}
