import { field, textAt } from '../../../base/json.js';
import type { Checked } from '../../proposal/proposal.js';
import type { TesterJob } from '../job.js';
import type { CloneToolHost } from './clone-tool-host.js';
import { transcriptOf } from './transcript.js';

/** The first answer, and two corrections. */
const MAX_ANSWERS = 3;

interface SessionOptions<T> {
  host: CloneToolHost;
  prompt: string;
  /** Limits for the whole session. `MAX_TURNS` and `SESSION_TIMEOUT_S` override them. */
  turns: number;
  seconds: number;
  /** Validates the agent's final reply, and any files that it wrote. */
  check(reply: string): Checked<T>;
}

/** Prompts the agent until its answer is valid or it has no attempts left. Throws at a limit, or if the agent fails. */
export async function runSession<T>(job: TesterJob, options: SessionOptions<T>): Promise<Checked<T>> {
  const { config, log, signal } = job;
  const { host, check } = options;
  const turns = config.limits.MAX_TURNS ?? options.turns;
  const seconds = config.limits.SESSION_TIMEOUT_S ?? options.seconds;
  const noTurns = new Error(`The agent used its ${turns} turns without finishing. Raise MAX_TURNS, or split the task.`);
  const timedOut = new Error(`The agent timed out after ${seconds} s. Raise SESSION_TIMEOUT_S, or split the task.`);
  const messageIds = new Set<string>();
  let reply = '';
  let stopReason: unknown;
  const stop = (reason: unknown): void => {
    stopReason ??= reason;
    void session.close();
  };
  const onRawMessage = (message: unknown): void => {
    const type = field(message, 'type');
    if (type === 'stream_event') return;
    const body = transcriptOf(config.mask(message));
    if (body) log.write('transcript', 'info', body);
    if (type === 'assistant') messageIds.add(textAt(message, 'message', 'id'));
    if (type === 'user' && messageIds.size >= turns) stop(noTurns);
    if (type === 'result') reply = textAt(message, 'result');
  };
  const session = await job.agent.open({ cwd: host.cwd, host, tempDirs: [job.folder], emit: () => {}, onRawMessage });
  const timer = setTimeout(() => stop(timedOut), seconds * 1000);
  const onAbort = (): void => stop(signal.reason);
  signal.addEventListener('abort', onAbort);
  try {
    return await log.step('session', {}, async () => {
      for (let answer = 1, { prompt } = options; ; answer++) {
        signal.throwIfAborted();
        if (messageIds.size >= turns) throw noTurns;
        await session.prompt(prompt).catch((error) => Promise.reject(stopReason ?? error));
        const checked = check(reply);
        if (checked.faults) log.event('warning', 'answer-faulty', { answer, faults: checked.faults });
        if (!checked.faults || answer === MAX_ANSWERS) return checked;
        prompt = `Your answer is invalid. Fix these errors, and end your reply as instructed:\n\n${checked.faults.map((error) => `- ${error}`).join('\n')}`;
      }
    });
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', onAbort);
    await session.close();
  }
}
