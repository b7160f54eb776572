const HOW_TO_WORK = `## How this works

Work on this phase only. Nobody reads your messages while you work. A guard refuses anything that is not allowed above,
and the project is audited before the phase can end. Use the runthrough tools: \`list_files\` and \`search\` to explore,
\`complete\` when the work is done, and \`ask\` or a \`reviewer_\` tool to reach a person. When a tool says to stop, end your turn.`;

/** Tells an agent that its phase has ended. */
export const FAREWELL = 'Your part is done, and a new session will continue the run. End your turn.';

/** The prompt for an agent that stopped before its phase had ended. */
export const REMINDER = `You ended your turn, but the phase is not complete. Finish its work and call \`complete\`. \
If something blocks you, call \`ask\`. Call \`status\` to see the task document again.`;

/** The first prompt of a session. */
export function openingPrompt(taskDocument: string, instructions: string[]): string {
  return [taskDocument.trimEnd(), ...instructions, HOW_TO_WORK].join('\n\n');
}

/** The prompt that passes a person's response to the agent that waited for it. */
export function resumingPrompt(response: string): string {
  return `${response}\n\nAct on this, and continue working on the phase.`;
}
