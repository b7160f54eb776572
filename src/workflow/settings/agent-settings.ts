import * as z from 'zod';
import { filledText, list, mapping, named, numeric, oneOrMore, orEmpty } from '../../input/fields.js';

/** The names that `agent` accepts in `runthrough.yaml`. */
export const AGENT_NAMES = ['claude-code', 'pi', 'codex', 'opencode'] as const;
/** Identifies a supported agent program. */
export type AgentName = (typeof AGENT_NAMES)[number];

const above0 = 'Give a number above 0.';
const whole = 'Give a whole number, 0 or more.';
const amount = numeric(z.number().positive(above0)).optional();

const acp = mapping({
  acp: z
    .array(filledText, 'Give a list with one word in each item, such as [gemini, --acp].')
    .min(1, 'Give a command, such as [gemini, --acp].')
    .describe('The command and its arguments.'),
  hosts: oneOrMore.describe("Its model's hosts, each with an optional port. Those of well-known providers are found."),
  login: oneOrMore.describe('Files and folders under ~/ that hold its login and settings. It gets copies.'),
  env: oneOrMore.describe("Secret variables that it gets. Default: well-known providers' keys."),
}).check(({ value, issues }) => {
  for (const path of value.login)
    if (!/^~\/[^/]/.test(path) || path.split('/').some((part) => part === '..' || part === '.'))
      issues.push({
        code: 'custom',
        input: path,
        path: ['login'],
        message: 'Give a file or folder inside your home, such as ~/.gemini.',
      });
  for (const host of value.hosts)
    if (!/^(\*\.)?[\w.-]+(:\d+)?$/.test(host))
      issues.push({
        code: 'custom',
        input: host,
        path: ['hosts'],
        message: 'Give a host, such as api.example.com.',
      });
});

/** An agent program that speaks the Agent Client Protocol. */
export type AcpSettings = z.output<typeof acp>;

const choice = {
  agent: z
    .union([acp, z.enum(AGENT_NAMES)])
    .optional()
    .describe('The agent program, or {acp: [command, …]} for any other.'),
  model: filledText.optional().describe("Its model. Default: the program's own setting."),
  agent_path: filledText.optional().describe('Its file, from the project root. Default: found on PATH.'),
};

/** The keys of `runthrough.yaml` that `run` reads each time. A run does not pin them. */
export const AGENT_SETTINGS = {
  ...choice,
  roles: named(orEmpty(mapping(choice), {})).describe('Another program or model for a role.'),
  limits: orEmpty(
    mapping({
      turns: amount.describe('Replies of the model. Default 1000.'),
      seconds: amount.describe("Of the agents' work. Default 14400."),
      tokens: amount.describe('In and out, cached ones included.'),
      cost: amount.describe('In US dollars, as the program reckons it.'),
      daily_tokens: amount.describe('What all workers together may use in one day, from midnight UTC.'),
      daily_cost: amount.describe('The same in US dollars.'),
      children: numeric(z.int('Give a whole number, 1 or more.').min(1, 'Give a whole number, 1 or more.'))
        .optional()
        .describe('How many children of one phase get an agent at the same time. Default 8.'),
      reminders: numeric(z.int(whole).min(0, whole))
        .optional()
        .describe('For an agent that stops without a claim. Default 2.'),
    }),
    {},
  ).describe('Where one "runthrough run" stops, and where workers stop with a queued run.'),
  agent_env: list(filledText).describe('Variables that look secret, and that the agent and its commands keep.'),
};

/** The validated values of `AGENT_SETTINGS`. Defaults for `limits` are not yet filled in. */
export type AgentSettings = z.output<z.ZodObject<typeof AGENT_SETTINGS>>;
/** The program and model for a whole project or for one role. */
export type AgentChoice = Pick<AgentSettings, keyof typeof choice>;
