import { field, textAt } from '../../base/json.js';
import type { Checked } from '../proposal/proposal.js';
import type { CloneToolHost } from './clone-tool-host.js';
import type { Job } from './job.js';
import { transcriptOf } from './transcript.js';

/** The first answer, and two more after its faults. */
const ANSWERS = 3;

interface Assignment<T> {
  host: CloneToolHost;
  prompt: string;
  /** For the whole session. The environment's limits come first. */
  turns: number;
  seconds: number;
  /** Looks at the agent's last words, and at what it did. */
  check(said: string): Checked<T>;
}

/** Has the agent work until its answer holds, or it has had its chances. Throws at a limit, or if the program fails. */
export async function assign<T>(job: Job, assignment: Assignment<T>): Promise<Checked<T>> {
  const { config, log, signal } = job;
  const { host, check } = assignment;
  const [turns, seconds] = [
    config.limits.MAX_TURNS ?? assignment.turns,
    config.limits.SESSION_TIMEOUT_S ?? assignment.seconds,
  ];
  const outOfTurns = new Error(
    `The agent used its ${turns} turns without finishing. Raise MAX_TURNS, or split the task.`,
  );
  const replies = new Set<string>();
  let said = '';
  let cutShort: unknown;
  const stop = (why: unknown): void => {
    cutShort ??= why;
    void session.close();
  };
  const onRawMessage = (message: unknown): void => {
    const type = field(message, 'type');
    if (type === 'stream_event') return;
    const body = transcriptOf(config.mask(message));
    if (body) log.write('transcript', 'info', body);
    if (type === 'assistant') replies.add(textAt(message, 'message', 'id'));
    if (type === 'user' && replies.size >= turns) stop(outOfTurns);
    if (type === 'result') said = textAt(message, 'result');
  };
  const session = await job.agent.open({
    cwd: host.cwd,
    host,
    tempDirs: [job.folder],
    emit: () => {},
    onRawMessage,
  });
  const timer = setTimeout(
    () => stop(new Error(`The agent timed out after ${seconds} s. Raise SESSION_TIMEOUT_S, or split the task.`)),
    seconds * 1000,
  );
  const onAbort = (): void => stop(signal.reason);
  signal.addEventListener('abort', onAbort);
  try {
    return await log.step('session', {}, async () => {
      for (let answer = 1, { prompt } = assignment; ; answer++) {
        signal.throwIfAborted();
        if (replies.size >= turns) throw outOfTurns;
        await session.prompt(prompt).catch((error) => Promise.reject(cutShort ?? error));
        const checked = check(said);
        if (checked.faults) log.event('warning', 'answer-faulty', { answer, faults: checked.faults });
        if (!checked.faults || answer === ANSWERS) return checked;
        prompt = `That does not hold yet. Mend all of this, and end as you were asked to:\n\n${checked.faults.map((fault) => `- ${fault}`).join('\n')}`;
      }
    });
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', onAbort);
    await session.close();
  }
}
