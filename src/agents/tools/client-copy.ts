import { truncateList } from '../../engine/rules/locks.js';
import type { RunHandle } from '../../runtime/run-handle.js';
import type { ToolResult } from '../../runtime/tools/call.js';
import { IsolatedCopy } from './isolated-copy.js';

/** The lines added to a tool result for changes in the copy that the guard refused. */
export const discardNotes = (reasons: string[]): string =>
  truncateList(reasons)
    .map((reason) => `\nA change in your copy was discarded. ${reason}`)
    .join('');

/** In a phase with `reads`, an MCP client's commands run in this copy, so they see no more than its file tools do. */
export class McpWorkingCopy {
  private current?: { isolated: IsolatedCopy; enteredAt: number };

  constructor(private readonly handle: RunHandle) {}

  /** Gives `work` the copy's folder, and applies the changes made there to the project. */
  async use(work: (copy: string) => Promise<ToolResult>): Promise<ToolResult> {
    const { enteredAt } = (await this.handle.open()).state;
    if (this.current?.enteredAt !== enteredAt) this.remove();
    await this.current?.isolated.pull();
    this.current ??= { isolated: await IsolatedCopy.of(this.handle), enteredAt };
    const { isolated } = this.current;
    const result = await work(isolated.dir);
    if ((await this.handle.open()).state.enteredAt !== enteredAt) return result;
    const discarded = await isolated.push();
    await isolated.pull();
    return { ...result, text: result.text + discardNotes(discarded) };
  }

  remove(): void {
    this.current?.isolated.remove();
    this.current = undefined;
  }
}
