// The keys of `runthrough.yaml` for a run's worktree, commits and pull request.

import * as z from 'zod';
import { filledText, flag, mapping, numeric, oneOrMore, orEmpty } from '../../input/fields.js';

/** What may stand in braces in `commits.message`. */
const MESSAGE_FIELDS = ['summary', 'phase', 'run', 'issue'] as const;

const isKnown = (message: string): boolean =>
  [...message.matchAll(/\{(\w+)\}/g)].every(([, name]) => MESSAGE_FIELDS.some((field) => field === name));

/** Their schemas, by key. */
export const REPOSITORY_SETTINGS = {
  worktree: orEmpty(
    mapping({
      copy: oneOrMore
        .refine(
          (globs) => globs.every((glob) => !/^[/~!]|(^|\/)\.\.(\/|$)/.test(glob)),
          'Give globs inside the project, such as .env.test.',
        )
        .describe('Ignored files and folders that a new worktree gets a copy of.'),
    }),
    {},
  ).describe("What a run's worktree begins with."),
  commits: orEmpty(
    mapping({
      message: filledText
        .refine(isKnown, `Put only these in braces: ${MESSAGE_FIELDS.join(', ')}.`)
        .optional()
        .describe('The message, with {summary}, {phase}, {run} and {issue}. Default: {summary}.'),
      per_phase: flag.optional().describe('Keep a commit for each approval. Default: one commit for each push.'),
    }),
    {},
  ).describe("The commits in a run's worktree."),
  pull_request: orEmpty(
    mapping({
      rounds: numeric(z.int().min(0, 'Give a whole number, 0 or more.'))
        .optional()
        .describe('How often failed checks and late reviews may reopen the work. Default: 3.'),
    }),
    {},
  ).describe('How a run follows its pull request.'),
};

/** Their values. */
export type RepositorySettings = z.output<z.ZodObject<typeof REPOSITORY_SETTINGS>>;
