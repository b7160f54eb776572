// The keys of `runthrough.yaml` for a team: who reviews, where runs are kept, and who is told.

import * as z from 'zod';
import { filledText, flag, list, mapping, named, numeric, orEmpty } from '../../input/fields.js';

const count = 'Give a whole number, 1 or more.';
const variable = (example: string): z.ZodType<string> =>
  filledText.refine(
    (name) => /^[A-Za-z_]\w*$/.test(name),
    `Name the variable that holds the URL, such as ${example}. The URL is a secret.`,
  );

const rule = {
  approvals: numeric(z.int(count).min(1, count))
    .optional()
    .describe('How many different people must approve. Default 1.'),
  not_starter: flag.optional().describe('Whoever started a run may not approve it.'),
};

const rules = mapping({
  people: list(filledText).describe('The reviewers.'),
  ...rule,
  phases: named(
    orEmpty(
      mapping({
        people: z
          .array(filledText)
          .min(1, 'Name someone, or leave this out.')
          .optional()
          .describe('The only reviewers who may approve it.'),
        ...rule,
      }),
      {},
    ),
  ).describe('Other rules for some phases.'),
}).check(({ value, issues }) => {
  const report = (path: string[], message: string): unknown =>
    issues.push({ code: 'custom', input: value, path, message });
  const namesIn = (people: string[]): Set<string> => new Set(people.map((name) => name.toLowerCase()));
  const all = namesIn(value.people);
  const checkCount = (path: string[], approvals = 1, { size } = all): void => {
    if (size > 0 && approvals > size)
      report(path, `It needs ${approvals} approvals, and only ${size} may give one. Add people, or lower "approvals".`);
  };
  checkCount(['approvals'], value.approvals);
  for (const [id, { people, approvals }] of Object.entries(value.phases)) {
    const outsider = people?.find((name) => all.size > 0 && !all.has(name.toLowerCase()));
    if (outsider) report(['phases', id, 'people'], `Add "${outsider}" to the "people" above too.`);
    if (people || approvals) checkCount(['phases', id], approvals ?? value.approvals, people && namesIn(people));
  }
});

const KINDS = ['waits', 'halts', 'completes'] as const;

/** Their schemas, by key. */
export const TEAM_SETTINGS = {
  reviewers: orEmpty(z.union([z.array(filledText), rules]), []).describe(
    'Those whose comments on the tracker count, and with a shared store those who may review. Or these as people, with rules.',
  ),
  store: variable('RUNTHROUGH_STORE').optional().describe('The variable that holds the URL of a shared store.'),
  project: filledText.optional().describe("The project's name in that store. Default: its first commit."),
  notify: mapping({
    webhook: variable('SLACK_WEBHOOK').optional().describe("The variable that holds a webhook's URL."),
    command: z
      .array(filledText, 'Give a list with one word in each item.')
      .min(1, 'Name a program.')
      .optional()
      .describe('A program and its arguments.'),
    on: z
      .array(z.enum(KINDS))
      .default([...KINDS])
      .describe('When to notify. Default: all three.'),
    page: filledText
      .refine(
        (url) => /^https?:\/\/[^\s|<>?]+$/.test(url) && URL.canParse(url),
        'Give an address with no token, such as https://runs.example.com.',
      )
      .optional()
      .describe('The address of the review page, for links.'),
  })
    .refine(
      ({ webhook, command }) => (webhook === undefined) !== (command === undefined),
      'Give either "webhook" or "command".',
    )
    .nullish()
    .describe('Who is told when a run waits, halts or completes.'),
};

/** The value of `reviewers`. */
export type ReviewerSettings = z.output<typeof TEAM_SETTINGS.reviewers>;

/** The value of `notify`. */
export type NotifySettings = NonNullable<z.output<typeof TEAM_SETTINGS.notify>>;
