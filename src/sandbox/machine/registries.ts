// Asks the project's package managers where they download from.
import { join } from 'node:path';
import { listFolder, readIfPresent, removeFolder, replaceFile, temporaryFolder } from '../../base/fs/files.js';
import { textAt, tryParseJson } from '../../base/json.js';
import { runProcess } from '../../base/process/run.js';
import { isThisMachine } from '../../workflow/sandbox.js';
import type { MachineFacts } from '../policy.js';
import { homeOf } from './facts.js';

/** A project's own files that can name a registry. */
export const REGISTRY_FILES = ['.npmrc', '.yarnrc', '.yarnrc.yml', '.cargo/config.toml'];

const SECONDS = 30;
const PIP_DEFAULTS = `from pip._internal.models.index import PyPI
print(PyPI.simple_url, "https://" + PyPI.file_storage_domain)`;

type FileTexts = Record<string, string>;

interface RegistryQuery {
  /** Runs a program beside the project's files, and returns what it printed. */
  output(...argv: string[]): Promise<string>;
  env: NodeJS.ProcessEnv;
  files: FileTexts;
}

interface PackageManager {
  manifest: RegExp;
  /** Texts that hold the registries' URLs. */
  report(query: RegistryQuery): Promise<string[]>;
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
  { manifest: /^go\.mod$/, report: async ({ output }) => [await output('go', 'env', 'GOPROXY')] },
];

/** Whether a file name shows that a project uses one of the known package managers. */
export function isManifest(name: string): boolean {
  return MANAGERS.some(({ manifest }) => manifest.test(name));
}

/** Stable cargo has no command that prints them, but it records each registry that it has used. */
function cargoRegistries(env: NodeJS.ProcessEnv, files: FileTexts): string[] {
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

const cachedReports = new Map<string, Promise<string[]>>();

/**
 * The registries of the package managers that these manifests belong to. `files` are the project's `REGISTRY_FILES` from
 * before an agent could change them, and `env` has a PATH that no agent can write to.
 */
export async function registriesFor(
  manifests: string[],
  files: FileTexts,
  env: NodeJS.ProcessEnv,
): Promise<MachineFacts['registries']> {
  const reports = MANAGERS.filter(({ manifest }) => manifests.some((name) => manifest.test(name))).map((manager) => {
    const key = JSON.stringify([manager.manifest.source, files, env]);
    const report = cachedReports.get(key) ?? ask(manager, files, env);
    cachedReports.set(key, report);
    return report;
  });
  const printed = (await Promise.all(reports)).flat().join('\n');
  const urls = (printed.match(/https?:\/\/[^\s"',|\\]+/g) ?? []).flatMap((url) =>
    URL.canParse(url) ? new URL(url) : [],
  );
  const local = urls.filter((url) => isThisMachine(url.hostname));
  const portOf = ({ port, protocol }: URL): number => Number(port) || (protocol === 'https:' ? 443 : 80);
  return {
    hosts: [
      ...new Set(urls.filter((url) => !isThisMachine(url.hostname)).map((url) => `${url.hostname}:${portOf(url)}`)),
    ],
    // Only root can listen on a lower port.
    ports: local.map(portOf).filter((port) => port >= 1024),
  };
}

async function ask(manager: PackageManager, files: FileTexts, given: NodeJS.ProcessEnv): Promise<string[]> {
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
