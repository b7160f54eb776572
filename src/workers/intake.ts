import { messageOf, RunthroughError } from '../base/errors.js';
import { textAt } from '../base/json.js';
import { git } from '../base/process/git.js';
import { defaultBranch, readBranch, shortName } from '../checkout/git/refs.js';
import { fetchOrigin } from '../checkout/git/remote.js';
import { GitRepository } from '../checkout/git/repository.js';
import type { Person } from '../engine/commands.js';
import { isOpen } from '../engine/state.js';
import { type LabelledIssue, LabelledIssues, type ListedIssue } from '../github/labelled-issues.js';
import type { Runtime } from '../runtime/runtime.js';
import { labelsOf, type Workflow } from '../workflow/workflow.js';

/** What an intake is given. */
export interface IntakeOptions {
  label: string;
  /** As `owner/name`. */
  repository: string;
  tier?: string;
  loadWorkflow(): Promise<Workflow>;
  onQueued(run: string, labeller: string): void;
  warn(message: string): void;
}

/** The repository on GitHub that origin's URL names. */
export async function originRepository({ root, project }: Runtime): Promise<string> {
  const url = await git(root, ['config', 'remote.origin.url'], project.env, { mayFindNothing: true });
  const [, name] = /^(?:\w+:\/\/[^/]+\/|[^/]+:)([\w-]+\/[\w.-]+?)(?:\.git)?\/?$/.exec(url.trim()) ?? [];
  if (name) return name;
  throw new RunthroughError('usage', 'Origin names no repository on GitHub. Give one with --repository owner/name.');
}

/** Starts and queues a run for each open issue to which a reviewer has given a label. */
export class IssueIntake {
  private readonly issues: LabelledIssues;
  /** The version of each issue that has been dealt with. */
  private readonly seen = new Map<number, string>();

  constructor(
    private readonly newRuntime: () => Runtime,
    private readonly options: IntakeOptions,
  ) {
    this.issues = new LabelledIssues(newRuntime().project.env, options.repository, options.label);
  }

  /** Looks at the issues once. */
  async poll(signal: AbortSignal): Promise<void> {
    for (const issue of await this.issues.list()) {
      if (signal.aborted || this.seen.get(issue.number) === issue.version) continue;
      const id = `issue-${issue.number}`;
      const runtime = this.newRuntime();
      if (!(await runtime.has(id))) await this.take(runtime, id, issue);
      if (await this.finishStart(runtime, id)) this.seen.set(issue.number, issue.version);
    }
  }

  private async take(runtime: Runtime, id: string, { number, labels }: ListedIssue): Promise<void> {
    const { label, loadWorkflow, warn } = this.options;
    // A run that someone started by hand has put its own label on the issue.
    if (labelsOf(await loadWorkflow()).some((one) => one !== label && labels.includes(one))) return;
    const issue = await this.issues.read(number);
    const remedy = `A reviewer can take the label "${label}" off, and put it on again.`;
    if (!(await runtime.isReviewer({ name: issue.labeller })))
      return warn(`Issue ${number} is left alone: "${issue.labeller}", who labelled it, is not a reviewer. ${remedy}`);
    if (issue.wasEdited) return warn(`Issue ${number} is left alone: it was edited after it was labelled. ${remedy}`);
    await this.start(runtime, id, issue).catch((error) => {
      if (textAt(error, 'code') !== 'usage') throw error;
      warn(`Issue ${number} was not started. ${messageOf(error)}`);
    });
  }

  private async start(runtime: Runtime, id: string, { task, ticket, labeller }: LabelledIssue): Promise<void> {
    const { tier, loadWorkflow, onQueued, warn } = this.options;
    await fastForward(runtime);
    const by: Person = { name: labeller, channel: 'tracker' };
    const { outcome, code, reasons } = await runtime.start(await loadWorkflow(), {
      id,
      task,
      by,
      tier,
      ticket,
      worktree: true,
      queue: true,
    });
    if (outcome === 'accepted') onQueued(id, labeller);
    else if (code !== 'run_exists' || !(await runtime.has(id)))
      warn(`Issue ${ticket.number} was not started. ${reasons.join(' ')}`);
  }

  /** Queues a run whose start was killed. Resolves to false while another worker may still be starting it. */
  private async finishStart(runtime: Runtime, id: string): Promise<boolean> {
    if (!(await runtime.has(id))) return true;
    const { queuedAt, status, starter, at } = (await runtime.handle(id).read()).state;
    const [first] = await runtime.handle(id).entriesSince(0);
    if (queuedAt !== undefined || !isOpen(status) || first?.channel !== 'tracker') return true;
    if (Date.now() - Date.parse(at) < START_MS) return false;
    await runtime.execute(id, { kind: 'queue', by: { name: starter, channel: 'tracker' } });
    return true;
  }
}

/** A start runs the project's set-up and its tests. */
const START_MS = 1_800_000;

/** A new run begins at what is checked out, so a clean checkout of the default branch is brought up to date first. */
async function fastForward({ root, project: { env } }: Runtime): Promise<void> {
  await fetchOrigin({ root, env });
  const repository = await GitRepository.at(root, env);
  const ref = repository && (await defaultBranch(repository));
  if (!ref || shortName(ref) !== `origin/${readBranch(repository.layout)}`) return;
  if ((await git(root, ['status', '--porcelain', '--untracked-files=no'], env)) === '')
    await git(root, ['merge', '--quiet', '--ff-only', ref], env).catch(() => {});
}
