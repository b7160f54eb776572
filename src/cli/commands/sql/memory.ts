import { RunthroughError } from '../../../base/errors.js';
import { firstLine } from '../../../base/text/printable.js';
import { withoutStatus } from '../../../input/markdown/front-matter.js';
import { EXIT, type Invocation } from '../../invocation.js';
import { quoted, styled } from '../../output.js';
import { openRun } from '../../shared/open-run.js';
import { contextOf, withWorkspace } from './open.js';

export default async function memory(invocation: Invocation): Promise<number> {
  const { name, args, flags, out } = invocation;
  if (name === 'save-one') return saveOne(invocation);
  if (name === 'forget') {
    const gone = await withWorkspace(flags, (workspace) => workspace.memory.forget(args[0] ?? ''));
    out.data(gone);
    out.say([[styled('green', '✓ '), `${gone.type}: ${firstLine(gone.subject, 100)} is no longer offered.`]]);
    return EXIT.done;
  }
  const all = await withWorkspace(flags, (workspace) => workspace.memory.list());
  out.data(all);
  const lines = all.flatMap(({ id, type, subject, detail, rationale, question }) => [
    [styled('bold', id), `  ${type}: ${firstLine(subject, 100)}`],
    ...quoted([detail, rationale, `Asked: ${question}`].filter(Boolean).join('\n'), '  ', 12),
  ]);
  out.say(all.length > 0 ? lines : ['Nothing is saved.']);
  return EXIT.done;
}

async function saveOne({ flags, out }: Invocation): Promise<number> {
  const { runtime, id } = await openRun(flags.run, ' with --run');
  const context = await contextOf(runtime, id);
  const { decisions } = await runtime.status(id);
  const decision = decisions.find(({ seq }) => seq === flags.seq);
  if (!decision) {
    const standing = decisions.map(({ seq, type }) => `${seq} (${type})`).join(', ');
    throw new RunthroughError(
      'query',
      `No decision ${flags.seq} stands in ${id}. ${standing ? `These do: ${standing}.` : 'It has none.'}`,
    );
  }
  const { type, subject, rationale, actor: by, artifact } = decision;
  // A confirmation says nothing without its file.
  const detail = artifact === undefined ? decision.detail : withoutStatus(context.read(artifact)).trim();
  const memory = { type, subject, detail, rationale, question: context.task, run: id, by };
  const saved = await withWorkspace(flags, (workspace) => workspace.memory.save(memory), context);
  out.data({ ...saved, ...memory });
  out.say([
    [
      styled('green', '✓ '),
      `${saved.changed ? 'Saved' : 'The store already has'} ${type}: ${firstLine(subject, 100)}, as ${saved.id}.`,
    ],
  ]);
  return EXIT.done;
}
