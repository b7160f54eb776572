import { isRecord, type Json } from '../values.js';
import type { Move } from './script.js';

/** Simpler scripts, the boldest first. Each has fewer moves, or less in one of them, so shrinking ends. */
export function* simpler(moves: readonly Move[]): Generator<readonly Move[]> {
  for (let size = Math.ceil(moves.length / 2); size > 2; size = Math.ceil(size / 2)) {
    for (let from = 0; from < moves.length; from += size) yield without(moves, moves.slice(from, from + size));
  }
  for (const move of moves.toReversed()) {
    yield without(moves, [move]);
    if (move.subject !== undefined && isUsed(moves, move)) yield bypassing(moves, move, move.subject);
  }
  for (const [at, move] of moves.entries()) {
    // Two entities become one.
    const earlier = MAKERS.includes(move.adder) && isUsed(moves, move) ? moves.slice(0, at) : [];
    for (const other of earlier) if (MAKERS.includes(other.adder)) yield bypassing(moves, move, other.id);
    // Some moves can only go in pairs: a commit and its begin, a link and its removal.
    for (const later of moves.length <= 20 ? moves.slice(at + 1) : []) yield without(moves, [move, later]);
  }
  for (const [at, move] of moves.entries()) {
    // What a later transaction did is done in the first.
    if (move.adder !== 'commit') continue;
    const begin = moves.slice(at).find(({ adder }) => adder === 'begin');
    let joined = without(moves, begin ? [move, begin] : [move]);
    for (const { id } of moves.slice(at)) {
      const version = joined.find((one) => one.id === id && one.adder === 'stageVersion');
      if (version?.subject !== undefined) joined = bypassing(joined, version, version.subject);
    }
    yield joined;
  }
  for (const [at, move] of moves.entries()) for (const lighter of lightened(move)) yield moves.with(at, lighter);
}

const MAKERS = ['stage', 'stageClone', 'stageVersion', 'lookup'];

function isUsed(moves: readonly Move[], { id }: Move): boolean {
  return moves.some(({ subject, targets }) => subject === id || targets?.includes(id));
}

const without = (moves: readonly Move[], gone: readonly Move[]): Move[] => moves.filter((move) => !gone.includes(move));

/** Without a move. Those that used its token use another's. */
function bypassing(moves: readonly Move[], gone: Move, heir: number): Move[] {
  const passed = (id: number): number => (id === gone.id ? heir : id);
  return without(moves, [gone]).map((move) => ({
    ...move,
    ...(move.subject !== undefined && { subject: passed(move.subject) }),
    ...(move.targets && { targets: move.targets.map(passed) }),
  }));
}

function* lightened(move: Move): Generator<Move> {
  const { args, targets = [] } = move;
  if (targets.length > 1) for (const at of targets.keys()) yield { ...move, targets: targets.toSpliced(at, 1) };
  const properties = args.at(-1);
  for (const name of isRecord(properties) ? Object.keys(properties) : []) {
    const rest = Object.entries(properties as Record<string, Json>).filter(([other]) => other !== name);
    if (rest.length > 0) yield { ...move, args: args.with(-1, Object.fromEntries(rest)) };
  }
}
