import type { StopReport } from '../commands.js';
import type { Transaction } from '../transaction.js';

/** Gives a run to the workers, for now and for whenever it has work again. */
export function queue(tx: Transaction): void {
  tx.requireOpen('queue the run');
  tx.record({ event: 'run.queued', phase: tx.state.phase, actor: tx.actor });
}

/** Records that a worker cannot take the run any further. */
export function stop(tx: Transaction, { reason, message }: StopReport): void {
  tx.require('stop', 'working');
  tx.record({ event: 'run.stopped', phase: tx.state.phase, reason, message });
}
