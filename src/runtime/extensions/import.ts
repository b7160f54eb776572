import { pathToFileURL } from 'node:url';
import type { Extension } from './types.js';

const WORD = /^[a-z][\w-]*$/i;
const MEMBERS = [
  'name',
  'conditions',
  'schemas',
  'settings',
  'folders',
  'tools',
  'generate',
  'sections',
  'views',
  'result',
  'fixtures',
  'timeout',
];
/** Only the shipped extensions have these. */
const INTERNAL = ['afterStart', 'beforeConfirm', 'published', 'download', 'defaultCommands'];
const METHODS = { conditions: ['reads', 'describe', 'check'], tools: ['run'], schemas: [] };

/** The default export of a user's module, checked as far as plain JavaScript needs. Throws if it is no extension. */
export async function importExtension(file: string): Promise<Extension> {
  const { default: extension }: { default?: Extension } = await import(pathToFileURL(file).href);
  if (typeof extension !== 'object' || typeof extension?.name !== 'string' || !WORD.test(extension.name)) {
    throw new Error('its default export must be an object whose "name" is one word.');
  }
  const unknown = Object.keys(extension).find((key) => !MEMBERS.includes(key) && !INTERNAL.includes(key));
  if (unknown !== undefined) throw new Error(`"${unknown}" is not one of: ${MEMBERS.join(', ')}.`);
  for (const kind of ['conditions', 'tools', 'schemas'] as const) {
    for (const [name, member] of Object.entries<unknown>(extension[kind] ?? {})) {
      if (!WORD.test(name)) throw new Error(`the name "${name}" under ${kind} must be one word.`);
      const lacking = METHODS[kind].find((method) => typeof Reflect.get(Object(member), method) !== 'function');
      if (lacking) throw new Error(`${kind}.${name} needs a function "${lacking}".`);
    }
  }
  return extension;
}
