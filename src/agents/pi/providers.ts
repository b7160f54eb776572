// Gives a guarded Pi the model providers that a person's own extensions register, and nothing else of those extensions.

import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { entryAt, isFolder, walk } from '../../base/fs/files.js';
import { listAt } from '../../base/json.js';
import { settingsIn, settingsText, variablesNamedIn } from '../settings-file.js';

/** Pi's own loader finds the person's extensions and packages. It is never bound to a session, so no handler of theirs runs. */
const LOADER = `import { DefaultResourceLoader, getAgentDir } from '@earendil-works/pi-coding-agent';
export default async (pi) => {
  const only = { noSkills: true, noPromptTemplates: true, noThemes: true, noContextFiles: true };
  const loader = new DefaultResourceLoader({ cwd: process.cwd(), agentDir: getAgentDir(), ...only });
  await loader.reload();
  const { pendingProviderRegistrations, pendingNativeProviderRegistrations = [] } = loader.getExtensions().runtime;
  for (const { name, config } of pendingProviderRegistrations) pi.registerProvider(name, config);
  for (const { provider } of pendingNativeProviderRegistrations) pi.registerProvider(provider);
};
`;

/** A path in the person's own folder for Pi, if they have a home. */
export function inAgentFolder({ PI_CODING_AGENT_DIR, HOME }: NodeJS.ProcessEnv, name: string): string | undefined {
  const folder = PI_CODING_AGENT_DIR ?? (HOME && join(HOME, '.pi/agent'));
  return (
    folder &&
    resolve(
      folder,
      name.replace(/^~(?=\/)/, () => HOME ?? ''),
    )
  );
}

/** The places of the person's extensions. That of a package from npm or git is only its name. */
function extensionsOf(env: NodeJS.ProcessEnv): string[] {
  const [file, folder] = [inAgentFolder(env, 'settings.json'), inAgentFolder(env, 'extensions')];
  const listed = ['extensions', 'packages'].flatMap((key) => (file ? listAt(settingsIn(file), key) : []));
  return [
    ...(folder && isFolder(folder) ? [folder] : []),
    ...listed.flatMap((one) => inAgentFolder(env, String(one)) ?? []),
  ];
}

/** Writes an extension that registers their providers, and returns its path. Empty if the person has no extension. */
export function providerLoader(env: NodeJS.ProcessEnv, scratch: string): string[] {
  if (extensionsOf(env).length === 0) return [];
  // Pi resolves its own package only for a file that it compiles.
  const file = join(scratch, 'providers.ts');
  writeFileSync(file, LOADER);
  return [file];
}

/** The variables that `models.json` names, or an extension that registers a provider. */
export function providerVariables(env: NodeJS.ProcessEnv): string[] {
  const sources = extensionsOf(env)
    .flatMap((place) =>
      isFolder(place)
        ? [...walk(place, (name) => name !== 'node_modules' && name !== '.git')].map((name) => join(place, name))
        : place,
    )
    .filter((file) => /\.[cm]?[jt]s$/.test(file) && entryAt(file) && settingsText(file)?.includes('registerProvider'));
  return variablesNamedIn([...sources, inAgentFolder(env, 'models.json') ?? []].flat());
}
