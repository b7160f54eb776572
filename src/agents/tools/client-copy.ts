import { someOf } from '../../engine/rules/locks.js';
import type { RunDriver } from '../../runtime/run-handle.js';
import type { ToolResult } from '../../runtime/tools/call.js';
import { Mirror } from './isolated-copy.js';

export const discardNotes = (reasons: string[]): string =>
  someOf(reasons)
    .map((reason) => `\nA change in your copy was discarded. ${reason}`)
    .join('');

/** The copy in which an MCP client's commands run in a phase with `reads`, so that they see no more than its file tools do. */
export class ClientCopy {
  private current?: { mirror: Mirror; enteredAt: number };

  constructor(private readonly driver: RunDriver) {}

  /** Gives `work` the copy's folder, and takes what it changed there to the project. */
  async use(work: (copy: string) => Promise<ToolResult>): Promise<ToolResult> {
    const { enteredAt } = (await this.driver.open()).state;
    if (this.current?.enteredAt !== enteredAt) this.remove();
    await this.current?.mirror.pull();
    this.current ??= { mirror: await Mirror.of(this.driver), enteredAt };
    const { mirror } = this.current;
    const result = await work(mirror.dir);
    if ((await this.driver.open()).state.enteredAt !== enteredAt) return result;
    const discarded = await mirror.push();
    await mirror.pull();
    return { ...result, text: result.text + discardNotes(discarded) };
  }

  remove(): void {
    this.current?.mirror.remove();
    this.current = undefined;
  }
}
