import { join } from 'node:path';
import { displayPath } from '../../base/fs/paths.js';
import { withoutEscapes } from '../../base/text/markdown.js';
import { firstLine } from '../../base/text/printable.js';
import { formatUsage } from '../../base/usage.js';
import { describeApprovals } from '../../engine/rules/approvals.js';
import { describeBrokenLock, truncateList } from '../../engine/rules/locks.js';
import { describeViolation } from '../../engine/rules/violations.js';
import type { Decision, Status } from '../../engine/state.js';
import type { WidgetRequest } from '../../engine/widget.js';
import { shellWord } from '../../input/shell-line.js';
import { flatChildren } from '../../runtime/facts/child-summaries.js';
import type { Runtime } from '../../runtime/runtime.js';
import { describeBehind } from '../../runtime/views/describe-behind.js';
import type { AnswerEffect, PhaseSummary, ReviewSummary, RunSummary } from '../../runtime/views/summary.js';
import { isPrivate } from '../../workflow/privacy.js';
import { describeAccess } from '../../workflow/sandbox.js';
import { type OutputLine, quoted, styled } from '../output.js';
import { childLines, STATUS_STYLES } from './children.js';
import { needsPerson, nextSteps, openChildren } from './next-steps.js';
import { suggestions } from './suggestions.js';

const QUOTED_LINES = 30;

const section = (title: string, lines: OutputLine[]): OutputLine[] =>
  lines.length > 0 ? ['', styled('bold', title), ...lines] : [];

const accessLine = (access: RunSummary['allowed'][number]): OutputLine => `  ${firstLine(describeAccess(access), 200)}`;

/** The output of `status`. */
export function statusView(run: RunSummary & Outdated, runtime: Runtime): OutputLine[] {
  const { id, workflow, tier, task, phases, blocked, feedback, decisions, lapsed } = run;
  const width = Math.max(...phases.map((phase) => phase.id.length));
  const quote = (text: string): OutputLine[] => quoted(text, '  ', QUOTED_LINES);
  return [
    [
      styled('bold', id),
      styled(
        'dim',
        `  ${workflow}${tier === null ? '' : `, tier ${tier}`}${run.parent ? `, a child of ${run.parent}` : ''}`,
      ),
    ],
    ...quoted(firstLine(task, 200), ''),
    ...Object.entries(run.inputs ?? {}).map(([name, value]) => styled('dim', firstLine(`${name}=${value}`, 200))),
    '',
    ...phases.flatMap((phase) => [
      phaseLine(phase, run.stopped ? 'stopped' : run.status, width),
      ...childLines(
        (run.children ?? []).filter(({ parent_phase }) => parent_phase === phase.id),
        '      ',
      ),
    ]),
    ...section(
      'Kept as drafts',
      truncateList(run.drafts ?? []).map((path) => `  ${firstLine(path, 200)}`),
    ),
    ...(run.usage ? ['', styled('dim', `Agents have used ${formatUsage(run.usage)}`)] : []),
    ...section('Decisions', [
      ...decisions.map((one) => decisionLine(one)),
      ...lapsed.map((one) => decisionLine(one, true)),
    ]),
    ...section(`Sent back to ${feedback?.to}`, feedback?.note && blocked.length === 0 ? quote(feedback.note) : []),
    ...section('The agent stopped', run.stopped ? quote(run.stopped.message) : []),
    ...section('The last attempt was blocked', blocked.flatMap(quote)),
    ...section(
      'Shown by the agent',
      run.shown.flatMap((widget) => quote(widgetText(widget, locator(run, runtime.root)))),
    ),
    ...section('Allowed in the sandbox', run.allowed.map(accessLine)),
    ...section('The project has moved on', outdatedLines(run)),
    ...nextStepLines(run, runtime),
  ];
}

type Outdated = Awaited<ReturnType<Runtime['outdated']>>;

function outdatedLines({ id, behind, changed_settings: changed }: RunSummary & Outdated): OutputLine[] {
  return [
    behind && `${describeBehind(behind)}. To merge: runthrough sync ${id}`,
    changed.length > 0 &&
      `The workflow or settings differ from those that it pinned, in ${truncateList(changed, 5).join(', ')}. To use them: runthrough repin ${id}`,
  ].flatMap((line) => (line ? quoted(line) : []));
}

/** What the run waits for, and the commands that move it on. */
export function nextStepLines(run: RunSummary & Partial<Outdated>, runtime: Runtime): OutputLine[] {
  const { root } = runtime;
  const { id, status, phase, review, question, widget } = run;
  const located = locator(run, root);
  const current = run.phases.find((one) => one.id === phase);
  const expected = status === 'working' ? current?.artifacts_out : undefined;
  const waitsFor = {
    working: `, at ${phase}: it waits for ${openChildren(run).length > 0 ? 'its children' : run.queued ? 'the workers' : run.has_agent ? "the agent's claim" : 'its gate to be tested'}.`,
    awaiting_review: `, at ${phase}: it waits for a reviewer's verdict.`,
    awaiting_input: `, at ${phase}: it waits for a reviewer's ${widget ? 'answer' : 'reply'}.`,
    halted: `, at ${phase}: it waits for a reviewer to reopen a phase.`,
    complete: run.discarded
      ? `, but ${run.parent} has gone back and archived its artifacts.`
      : `. Its artifacts are in ${located('')}.`,
    cancelled: '.',
  };
  return [
    ...obstacles(run, run.blocked),
    ...section('Denied by the sandbox', run.denials.map(accessLine)),
    '',
    run.stopped
      ? [
          `${id} is `,
          styled('red', 'stopped'),
          `, at ${phase}: ${run.stopped.resumes_at ? 'it will go on by itself' : 'no agent is at work on it'}.`,
        ]
      : [`${id} is `, styled(STATUS_STYLES[status], status), waitsFor[status]],
    ...childLines(
      flatChildren(openChildren(run))
        .filter(needsPerson)
        .map((child) => ({ ...child, children: [] })),
      '  ',
    ),
    ...(run.worktree
      ? [
          styled(
            'dim',
            `  ${run.worktree.branch ? `It has the branch ${run.worktree.branch},` : 'It works in another clone. A copy is'} in ${displayPath(run.worktree.path)}`,
          ),
        ]
      : []),
    ...(status === 'complete' && run.worktree?.branch && !run.parent && !run.pull_request
      ? [
          run.merged
            ? '  That branch has been merged here.'
            : ['  Once it is verified, merge it: ', styled('cyan', `git merge ${shellWord(run.worktree.branch)}`)],
        ]
      : []),
    ...(run.pull_request
      ? [styled('dim', `  Its pull request, ${run.pull_request.number}, is ${run.pull_request.state}.`)]
      : []),
    ...(run.sandbox === 'off'
      ? [styled('yellow', "  The sandbox is off: the agent's code runs with your rights.")]
      : []),
    ...(run.degraded.length > 0
      ? [
          styled(
            'yellow',
            `${run.degraded.includes('notification') ? 'Not yet sent:' : 'The tracker has not yet accepted'} a ${run.degraded.join(' and a ')}. "runthrough log" says why.`,
          ),
        ]
      : []),
    ...(expected ?? []).map((artifact) => `  Its claim will be judged on ${located(artifact)}`),
    ...(review ? reviewLines(review, run, root) : []),
    ...(question === undefined ? [] : quoted(question)),
    ...(widget ? widgetLines(widget, located) : []),
    ...viewLines(run.widget_views),
    ...suggestions('Next', nextSteps(run, runtime.agentOrigin() !== undefined)),
  ];
}

/** The broken locks and violations that block every gate, except those whose reasons are in `shown`. */
export function obstacles({ broken_locks, violations }: RunSummary, shown: string[] = []): OutputLine[] {
  const listed = (reasons: string[]): OutputLine[] =>
    truncateList(reasons.filter((reason) => !shown.includes(reason))).flatMap((reason) => quoted(reason));
  return [
    ...section('Broken locks', listed(broken_locks.map(describeBrokenLock))),
    ...section("Outside the agent's permissions", listed(violations.map(describeViolation))),
  ];
}

/** Returns a function that gives an artifact's path, for display. */
export function locator(
  { state_dir, artifacts_dir, phases, worktree }: RunSummary,
  root: string,
): (artifact: string) => string {
  return (artifact) => {
    const isHidden = isPrivate({ phases }, artifact);
    return displayPath(
      join(isHidden ? join(state_dir, 'private') : join(worktree?.path ?? root, artifacts_dir), artifact),
    );
  };
}

function widgetText({ title, content, artifact }: WidgetRequest, located: (artifact: string) => string): string {
  return [title, content, artifact && located(artifact)].filter(Boolean).join('\n\n');
}

function phaseLine({ id, state, by }: PhaseSummary, status: Status | 'stopped', width: number): OutputLine {
  const style = status === 'stopped' ? 'red' : STATUS_STYLES[status];
  const name = `${id.padEnd(width)}  `;
  switch (state) {
    case 'approved':
      return ['  ', styled('green', '✓ '), name, styled('dim', by ? `approved by ${by}` : 'passed its gate')];
    case 'current':
      return ['  ', styled(style, '▸ '), styled('bold', name), styled(style, status)];
    case 'ahead':
      return styled('dim', `  · ${id}`);
    default:
      return styled('dim', `  - ${name}${state === 'skipped' ? 'skipped' : 'to be skipped'}`);
  }
}

function decisionLine({ seq, type, subject, actor, artifact }: Decision, hasLapsed = false): OutputLine {
  const note = hasLapsed ? styled('red', `  lapsed: ${artifact} has changed`) : styled('dim', `  by ${actor}`);
  return [`  ${seq}  ${type}: ${firstLine(subject, 100)}`, note];
}

/** What a reviewer should look at: artifacts, the diff, command results and views. */
export function reviewLines(
  { artifacts, approvals, base, commands, views }: ReviewSummary,
  run: RunSummary,
  root: string,
): OutputLine[] {
  const git = run.worktree ? `git -C ${shellWord(displayPath(run.worktree.path))}` : 'git';
  const gitCommand = (args: string): OutputLine => styled('cyan', `${git} ${args}`);
  return [
    ...(approvals ? [`  ${describeApprovals(approvals)}`] : []),
    ...truncateList(artifacts.map(locator(run, root))).map((path) => `  ${firstLine(path, 500)}`),
    ...(base
      ? [['  The change: ', gitCommand(`diff ${base.slice(0, 12)}`), ', and new files in ', gitCommand('status')]]
      : []),
    ...commands.map(
      ({ command, exit, phase, stale }): OutputLine => [
        `  ${command} exited ${exit} in ${phase}`,
        stale ? styled('yellow', ' (stale: files have changed since)') : '',
      ],
    ),
    ...viewLines(views),
  ];
}

/** The views that extensions provide, each as a section. */
export function viewLines(views: ReviewSummary['views'] = []): OutputLine[] {
  return views.flatMap(({ title, body }) => section(firstLine(title, 200), quoted(withoutEscapes(body))));
}

function widgetLines(widget: NonNullable<RunSummary['widget']>, located: (artifact: string) => string): OutputLine[] {
  const effect = ({ records, replaces = [] }: Partial<AnswerEffect>, indent: string): OutputLine[] =>
    [
      ...(records ? [`records ${records.type}: ${records.subject}`] : []),
      ...replaces.map(({ type, subject }) => `replaces ${type}: ${subject}`),
    ].map((text) => styled('dim', indent + firstLine(text, 200)));
  return [
    ...quoted(widgetText(widget, located)),
    ...effect(widget, '  '),
    ...(widget.options ?? []).flatMap((option): OutputLine[] => [
      [
        '  ',
        styled('bold', firstLine(option.id, 1000)),
        `  ${firstLine(option.label, 1000)}`,
        option.recommended ? styled('green', '  (recommended)') : '',
      ],
      ...(option.detail ? quoted(option.detail, '    ') : []),
      ...effect(option, '    '),
    ]),
  ];
}
