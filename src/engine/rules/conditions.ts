import { type Condition, inWords } from '../../workflow/condition.js';
import type { ArtifactFile, Finding } from '../facts.js';
import { phaseState } from '../state.js';
import { effectiveDecisions, type Sight, someOf } from './locks.js';

const OUTPUT_CHARACTERS = 4000;
const HOLDS: Finding = { holds: true, reasons: [] };

export interface Trial extends Sight {
  /** Artifacts to treat as absent. */
  gone: string[];
  /** Receives the exit code of each command that is run. */
  exits?: Map<string, number>;
}

const fails = (reason: string): Finding => ({ holds: false, reasons: [reason] });
const unknown = (reason: string): Finding => ({ holds: 'unknown', reasons: [reason] });

export function evaluate(condition: Condition, trial: Trial): Finding {
  const finding = find(condition, trial);
  trial.facts.found?.(condition, finding.holds);
  return finding;
}

function find(condition: Condition, trial: Trial): Finding {
  switch (condition.kind) {
    case 'all':
      return together(condition.of.map((part) => evaluate(part, trial)));
    case 'any': {
      const findings: Finding[] = [];
      for (const part of condition.of) {
        const finding = evaluate(part, trial);
        if (finding.holds === true) return HOLDS;
        findings.push(finding);
      }
      const reasons = findings
        .flatMap((finding) => finding.reasons)
        .map((text) => `- ${text.replaceAll('\n', '\n  ')}`);
      return { holds: together(findings).holds, reasons: [['One of these must be put right:', ...reasons].join('\n')] };
    }
    case 'not': {
      const finding = evaluate(condition.of, trial);
      if (finding.holds === 'unknown') return finding;
      return finding.holds ? fails(`It must not be so that ${inWords(condition.of)}.`) : HOLDS;
    }
    case 'phase_skipped':
      return phaseState(trial.state, condition.phase).skipped
        ? HOLDS
        : fails(`The phase ${condition.phase} was not skipped.`);
    case 'decision_exists': {
      const { type, subject } = condition;
      const stands = effectiveDecisions(trial).some(
        (one) => one.type === type && (subject ?? one.subject) === one.subject,
      );
      const about = subject === undefined ? '' : ` about "${subject}"`;
      return stands ? HOLDS : fails(`No decision ${type}${about} stands. Ask a reviewer for it.`);
    }
    case 'command_succeeds':
      return commandFinding(condition.command, trial);
    case 'extension': {
      const finding = trial.facts.extension(condition, effectiveDecisions(trial), trial.gone);
      for (const [name, exit] of finding.exits ?? []) trial.exits?.set(name, exit);
      return finding;
    }
    case 'file_exists':
      return exists(condition.file, trial);
    case 'file_confirmed': {
      const confirmed = effectiveDecisions(trial).filter((decision) => decision.type === condition.type);
      return eachFile(condition.file, trial, ({ path }) =>
        confirmed.some((decision) => decision.artifact === path)
          ? HOLDS
          : fails(`${path} is not confirmed as it is now. Ask a reviewer for the decision ${condition.type}.`),
      );
    }
    default:
      return eachFile(condition.file, trial, ({ path }) => trial.facts.inspect(condition, path));
  }
}

/** Findings that must all hold. One that cannot be evaluated outweighs one that is false, so that `not` cannot pass it. */
export function together(findings: Finding[]): Finding {
  if (findings.every((one) => one.holds === true)) return HOLDS;
  const holds = findings.some((one) => one.holds === 'unknown') ? 'unknown' : false;
  return { holds, reasons: findings.flatMap((one) => (one.holds === true ? [] : one.reasons)) };
}

export function exists(name: string, trial: Trial): Finding {
  const files = filesAt(name, trial);
  if (files.some((file) => file.fault)) return eachFile(name, trial, () => HOLDS);
  if (files.some((file) => !file.empty)) return HOLDS;
  return fails(files.length > 0 ? `${name} is empty.` : missing(name));
}

export function describeFault({ path, fault }: ArtifactFile): string {
  return `${path} ${fault}`;
}

function missing(name: string): string {
  return `${name} is missing.`;
}

function filesAt(name: string, { facts, gone }: Trial): ArtifactFile[] {
  return facts.artifacts([name]).filter((file) => !gone.includes(file.path));
}

function eachFile(name: string, trial: Trial, test: (file: ArtifactFile) => Finding): Finding {
  const files = filesAt(name, trial);
  if (files.length === 0) return unknown(missing(name));
  const findings = files.map((file) => (file.fault ? unknown(describeFault(file)) : test(file)));
  const { holds, reasons } = (findings.length === 1 && findings[0]) || together(findings);
  return holds === true ? HOLDS : { holds, reasons: someOf(reasons, 100) };
}

function commandFinding(name: string, trial: Trial): Finding {
  const result = trial.facts.command(name);
  const output = result.output.trim();
  const end = output.length > OUTPUT_CHARACTERS ? `… ${output.slice(-OUTPUT_CHARACTERS)}` : output;
  const said = end === '' ? '.' : `:\n${end}`;
  if ('error' in result) return unknown(`The command ${name} ${result.error}${said}`);
  trial.exits?.set(name, result.exit);
  return result.exit === 0 ? HOLDS : fails(`The command ${name} failed with exit code ${result.exit}${said}`);
}
