import { parseJson } from '../../../input/yaml/data-file.js';
import { errorOf } from '../../../runtime/result.js';
import { EXIT, type Invocation } from '../../invocation.js';
import { styled } from '../../output.js';
import { openRun } from '../../shared/open-run.js';
import { exitCodeOf } from '../../shared/report-result.js';

/** Calls one of the agent's tools, or lists them if none is named. */
export async function call({ args: [tool, json = '{}'], options, out }: Invocation<'call'>): Promise<number> {
  const { runtime, id } = await openRun(options.run, { how: ' with --run', chooser: 'agent' });
  if (tool === undefined) {
    const tools = await runtime.tools(id);
    out.data(tools);
    out.print(tools.flatMap(({ name, description }) => [styled('bold', name), `  ${description}`]));
    return EXIT.done;
  }
  const result = await runtime.call(id, tool, parseJson('The arguments', json));
  out.data({ id, ...result, misuse: undefined, error: errorOf(result) });
  if (result.outcome === 'refused') out.warn([[styled('red', 'Refused: '), result.text]]);
  else out.print([result.text.trimEnd()]);
  return exitCodeOf(result);
}
