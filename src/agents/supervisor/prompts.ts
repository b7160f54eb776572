const HOW_TO_WORK = `## How this works

Work on this phase only. Nobody reads your messages while you work. A guard refuses anything that is not allowed above,
and the project is audited before the phase can end. Use the runthrough tools: \`list_files\` and \`search\` to explore,
\`complete\` when the work is done, and \`ask\` or a \`reviewer_\` tool to reach a person. When a tool says to stop, end your turn.`;

/** Tells an agent that its phase has ended. */
export const FAREWELL = 'Your part is done, and a new session will continue the run. End your turn.';

/** The prompt for an agent that stopped before its phase had ended. */
export const REMINDER = `You ended your turn, but the phase is not complete. Finish its work and call \`complete\`. \
If something blocks you, call \`ask\`. Call \`status\` to see the task document again.`;

const SUBAGENT = `## Your part

You are a subagent of the agent that works on the phase above, and the same guard refuses anything that is not allowed there.
Do only the task that you are given, and report back. Do not call \`complete\` or \`ask\`.`;

/** The prompt for an agent that a usage limit has interrupted. */
export const AFTER_RESET = 'A usage limit interrupted you, and it has been reset. Continue where you left off.';

/** What an agent is told for its whole session: the task, the phase's rules, and the project's instructions. */
export function systemPrompt(rules: string[], instructions: string[], isSubagent = false): string {
  return [...rules, ...instructions, isSubagent ? SUBAGENT : HOW_TO_WORK].join('\n\n');
}

/** The first prompt of a session: what has happened in the run so far. */
export function openingPrompt(progress: string[]): string {
  return [...progress.filter(Boolean), 'Begin the work of this phase, as your instructions describe it.'].join('\n\n');
}

/** The prompt that passes a person's response to the agent that waited for it. */
export function resumingPrompt(response: string): string {
  return `${response}\n\nAct on this, and continue working on the phase.`;
}
