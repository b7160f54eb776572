import { randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import { field, textAt, tryParseJson } from '../../base/json.js';
import { firstLine } from '../../base/text/printable.js';
import { UNREADABLE } from '../../sandbox/denials.js';
import { ruleCovers } from '../../sandbox/deny-rules.js';
import { commandEnvironment } from '../../sandbox/environment.js';
import type { GuardedFolder } from '../tools/guarded-folder.js';
import type { CommittedScripts } from './committed-scripts.js';
import type { HookCall } from './hook-calls.js';
import type { Hook, HookEvent } from './hook-settings.js';

/** The exit code with which a hook blocks. After any other nonzero code, Claude Code acts as if there were no hook. */
export const BLOCKING_EXIT_CODE = 2;
/** These two limits are Claude Code's. */
const MAX_CHARACTERS = 10_000;
const MAX_STOP_BLOCKS = 8;

/** What the hooks of one event had to say. `text` is for the agent: their reasons if one blocked, and else their context. */
export interface HookOutcome {
  isBlocked: boolean;
  text: string;
}

const SILENT: HookOutcome = { isBlocked: false, text: '' };

/** Runs a project's hooks in the sandbox. A hook can block or add context, but its approvals and changed inputs are ignored. */
export class HookRunner {
  private readonly sessionId = randomUUID();
  private stopBlocks = 0;

  /** `onFailure` is told of each hook that neither passed nor blocked. */
  constructor(
    private readonly hooks: Hook[],
    private readonly scripts: CommittedScripts,
    private readonly signal: AbortSignal,
    private readonly onFailure: (text: string) => void,
  ) {}

  has(event: HookEvent): boolean {
    return this.hooks.some((hook) => hook.event === event);
  }

  async atStart(folder: GuardedFolder, prompt: string): Promise<HookOutcome> {
    const { text } = await this.run('SessionStart', folder, { source: 'startup' });
    const submitted = await this.run('UserPromptSubmit', folder, { prompt });
    return combined([{ isBlocked: false, text }, submitted]);
  }

  async beforeCalls(folder: GuardedFolder, calls: HookCall[]): Promise<HookOutcome> {
    const outcomes: HookOutcome[] = [];
    for (const call of calls) outcomes.push(await this.run('PreToolUse', folder, call));
    return combined(outcomes);
  }

  /** The calls are done, so a hook that blocks only has its say. */
  async afterCalls(folder: GuardedFolder, calls: HookCall[], stdout = ''): Promise<string> {
    const texts: string[] = [];
    for (const call of calls)
      texts.push((await this.run('PostToolUse', folder, { ...call, tool_response: { success: true, stdout } })).text);
    return [...new Set(texts)].filter(Boolean).join('\n');
  }

  /** Stop hooks run before a claim, because the agent can change nothing after it. */
  async beforeClaim(folder: GuardedFolder): Promise<HookOutcome> {
    if (this.stopBlocks >= MAX_STOP_BLOCKS) return SILENT;
    const outcome = await this.run('Stop', folder, { stop_hook_active: this.stopBlocks > 0 });
    this.stopBlocks = outcome.isBlocked ? this.stopBlocks + 1 : 0;
    return outcome;
  }

  private async run(event: HookEvent, folder: GuardedFolder, fields: object): Promise<HookOutcome> {
    const name = textAt(fields, 'tool_name') || textAt(fields, 'source');
    const subject = textAt(fields, 'tool_input', 'command') || textAt(fields, 'tool_input', 'file_path');
    const applies = (hook: Hook): boolean =>
      hook.event === event &&
      (name === '' || hook.matcher.test(name)) &&
      (hook.condition === undefined || ruleCovers(hook.condition, name, subject, folder.cwd));
    const distinct = new Map(this.hooks.filter(applies).map((hook) => [`${hook.command} ${hook.args}`, hook]));
    const common = { session_id: this.sessionId, transcript_path: '/dev/null', permission_mode: 'default' };
    const input = JSON.stringify({ ...common, cwd: folder.cwd, hook_event_name: event, ...fields });
    return combined(await Promise.all([...distinct.values()].map((hook) => this.runOne(hook, folder, input))));
  }

  private async runOne(hook: Hook, folder: GuardedFolder, input: string): Promise<HookOutcome> {
    const { event, command, args, seconds } = hook;
    const { words, files } = this.scripts.resolve([command, ...(args ?? [])], folder.cwd);
    const expanded = words.map((word) => word.replace(/\$\{CLAUDE_PROJECT_DIR\}/g, () => folder.cwd));
    let stdout = '';
    let wasDenied = false;
    const result = await folder.execute(
      {
        argv: args ? expanded : [folder.shell, '-c', ...words],
        env: { ...commandEnvironment(hook.env, []), CLAUDE_PROJECT_DIR: folder.cwd },
        timeoutSeconds: seconds,
        signal: this.signal,
        stdin: Readable.from([input]),
        onStdout(text) {
          if (stdout.length < 100 * MAX_CHARACTERS) stdout += text;
        },
        onDenied() {
          wasDenied = true;
        },
      },
      // Such a hook often writes a log before it decides.
      { files, ...(event === 'PreToolUse' && { isReadOnly: false }) },
    );
    const says = (isBlocked: boolean, text: string): HookOutcome => ({
      isBlocked,
      text:
        text.trim() || isBlocked
          ? `The project's ${event} hook ${isBlocked ? 'objects' : 'says'}: ${text.trim().slice(0, MAX_CHARACTERS)}`
          : '',
    });
    if ('exit' in result && result.exit === BLOCKING_EXIT_CODE) return says(true, result.output);
    if ('exit' in result && result.exit === 0) return says(...answerIn(await folder.mask(stdout), event));
    const ending = 'error' in result ? result.error : `exited with ${result.exit}`;
    if (!this.signal.aborted)
      this.onFailure(`The ${event} hook "${firstLine(command, 100)}" ${ending}. ${result.output}`.trim());
    if (event !== 'PreToolUse') return SILENT;
    // A check that timed out, or that our own limits broke, has allowed nothing.
    if (folder.copy && UNREADABLE.test(result.output))
      return says(true, `it ${ending}, and may need a file that the phase's "reads" leaves out. ${result.output}`);
    return wasDenied || 'error' in result ? says(true, `it ${ending}. ${result.output}`) : SILENT;
  }
}

/** Whether a hook's output blocks, and its text. Nobody is there to be asked, so "ask" blocks too. */
function answerIn(stdout: string, event: HookEvent): [isBlocked: boolean, text: string] {
  const answer = stdout.trimStart().startsWith('{') ? tryParseJson(stdout) : undefined;
  if (answer === undefined) return [false, event === 'SessionStart' || event === 'UserPromptSubmit' ? stdout : ''];
  const specific = field(answer, 'hookSpecificOutput');
  if (['deny', 'ask'].includes(textAt(specific, 'permissionDecision')))
    return [true, textAt(specific, 'permissionDecisionReason')];
  if (field(answer, 'decision') === 'block') return [true, textAt(answer, 'reason')];
  if (field(answer, 'continue') === false && event !== 'Stop') return [true, textAt(answer, 'stopReason')];
  return [false, textAt(specific, 'additionalContext')];
}

function combined(outcomes: HookOutcome[]): HookOutcome {
  const isBlocked = outcomes.some((outcome) => outcome.isBlocked);
  const texts = outcomes.filter((outcome) => outcome.text && outcome.isBlocked === isBlocked).map(({ text }) => text);
  return { isBlocked, text: [...new Set(texts)].join('\n') };
}
