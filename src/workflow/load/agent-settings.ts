import * as z from 'zod';
import { filledText, list, mapping, named, numeric, orEmpty } from '../../input/fields.js';

/** The values that `agent` accepts in `runthrough.yaml`. */
export const AGENT_NAMES = ['claude-code', 'pi', 'codex'] as const;
/** Identifies a supported agent program. */
export type AgentName = (typeof AGENT_NAMES)[number];

const above0 = 'Give a number above 0.';
const whole = 'Give a whole number, 0 or more.';
const amount = numeric(z.number().positive(above0)).optional();

const choice = {
  agent: z.enum(AGENT_NAMES).optional().describe('The agent program.'),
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
      reminders: numeric(z.int(whole).min(0, whole))
        .optional()
        .describe('For an agent that stops without a claim. Default 2.'),
    }),
    {},
  ).describe('Where one "runthrough run" stops.'),
  agent_env: list(filledText).describe('Variables that look secret, and that the agent and its commands keep.'),
};

/** The validated values of `AGENT_SETTINGS`. Defaults for `limits` are not yet filled in. */
export type AgentSettings = z.output<z.ZodObject<typeof AGENT_SETTINGS>>;
/** The program and model for a whole project or for one role. */
export type AgentChoice = Pick<AgentSettings, keyof typeof choice>;
