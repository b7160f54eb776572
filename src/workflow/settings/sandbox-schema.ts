import * as z from 'zod';
import { filledText, list, mapping, numeric } from '../../input/fields.js';
import { type Access, accessError, DEFAULT_SANDBOX, type SandboxSettings } from '../sandbox.js';

function target(kind: Access['kind']): z.ZodType<string> {
  return filledText.superRefine((value, context) => {
    const inGit = kind === 'write' && value.split('/').includes('.git');
    const message = inGit ? "No command may write git's own files. Take it out." : accessError({ kind, target: value });
    if (message) context.addIssue({ code: 'custom', message });
  });
}

const PORT = 'Give a port from 1 to 65535.';
const word = <Word extends string>(value: Word): z.ZodType<Word> =>
  z
    .union([z.string(), z.boolean().transform(String)])
    .meta({ enum: [value] })
    .pipe(z.enum([value]));

/** The key `sandbox` of `runthrough.yaml`. */
export const sandboxSchema: z.ZodType<SandboxSettings | 'off'> = z
  .union([
    word('off'),
    mapping({
      network: z
        .union([word('all'), z.array(target('host'))])
        .nullish()
        .transform((hosts) => hosts ?? [])
        .describe('Hosts that commands may reach through a proxy, or "all" for this machine\'s own network.'),
      ports: list(numeric(z.int(PORT).min(1, PORT).max(65_535, PORT))).describe("Services on this machine's loopback."),
      read: list(target('read')).describe('Hidden files and folders that commands may read.'),
      write: list(target('write')).describe('Further files and folders that commands may write.'),
    }),
  ])
  .nullish()
  .transform((settings) => settings ?? DEFAULT_SANDBOX)
  .describe('What the sandbox opens beyond its defaults, or "off" inside a container that is already the boundary.');
