import { firstLine } from '../../base/text/printable.js';
import { addressIn, type ScenarioStepInput } from './perform-step.js';

/** A sentence about a step, or undefined if the step's ledger entries already describe it. */
export function describeStep(step: ScenarioStepInput, wasRefused: boolean): string | undefined {
  const [address, sentence] = [addressIn(step), describeAction(step, wasRefused)];
  return address && sentence ? `${address}: ${sentence}` : sentence;
}

function describeAction({ kind, value }: ScenarioStepInput, wasRefused: boolean): string | undefined {
  switch (kind) {
    case 'emit':
      return `The agent ${wasRefused ? 'tries to write' : 'writes'} ${value.artifact ?? value.path}`;
    case 'complete':
      return 'The agent says that it is done';
    case 'comment':
      return `${value.author ?? 'A reviewer'} comments: ${firstLine(value.body, 100)}`;
    case 'edit':
    case 'remove':
      return `${value.artifact ?? value.path} is ${kind === 'edit' ? 'written' : 'removed'}, bypassing the ${value.by ? 'guard' : 'engine'}`;
    case 'command':
      if (value.proof) return `From now on, the proof's verdict is ${value.proof.verdict}`;
      return `From now on, the command ${value.name} ${value.error ?? `exits ${value.exit}`}`;
    case 'tracker':
      return `The tracker is ${value}`;
    case 'restart':
      return 'Runthrough restarts';
    default:
      return wasRefused ? `Someone tries ${kind === 'call' ? value.tool : kind}` : undefined;
  }
}
