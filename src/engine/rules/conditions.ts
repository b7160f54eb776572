import { type Condition, describeCondition } from '../../workflow/condition.js';
import type { ArtifactFile, ConditionResult } from '../facts.js';
import { phaseState } from '../state.js';
import { effectiveDecisions, type RunContext, truncateList } from './locks.js';

const OUTPUT_CHARACTERS = 4000;
const HOLDS: ConditionResult = { holds: true, reasons: [] };

export interface EvalContext extends RunContext {
  /** Artifacts to treat as absent. */
  archived: string[];
  /** Receives the exit code of each command that is run. */
  exits?: Map<string, number>;
}

const fails = (reason: string): ConditionResult => ({ holds: false, reasons: [reason] });
const unknown = (reason: string): ConditionResult => ({ holds: 'unknown', reasons: [reason] });

export function evaluate(condition: Condition, context: EvalContext): ConditionResult {
  const finding = find(condition, context);
  context.facts.onEvaluated?.(condition, finding.holds);
  return finding;
}

function find(condition: Condition, context: EvalContext): ConditionResult {
  switch (condition.kind) {
    case 'all':
      return allOf(condition.of.map((part) => evaluate(part, context)));
    case 'any': {
      const findings: ConditionResult[] = [];
      for (const part of condition.of) {
        const finding = evaluate(part, context);
        if (finding.holds === true) return HOLDS;
        findings.push(finding);
      }
      const reasons = findings
        .flatMap((finding) => finding.reasons)
        .map((text) => `- ${text.replaceAll('\n', '\n  ')}`);
      return { holds: allOf(findings).holds, reasons: [['One of these must be put right:', ...reasons].join('\n')] };
    }
    case 'not': {
      const finding = evaluate(condition.of, context);
      if (finding.holds === 'unknown') return finding;
      return finding.holds ? fails(`It must not be so that ${describeCondition(condition.of)}.`) : HOLDS;
    }
    case 'phase_skipped':
      return phaseState(context.state, condition.phase).skipped
        ? HOLDS
        : fails(`The phase ${condition.phase} was not skipped.`);
    case 'decision_exists': {
      const { type, subject } = condition;
      const stands = effectiveDecisions(context).some(
        (one) => one.type === type && (subject ?? one.subject) === one.subject,
      );
      const about = subject === undefined ? '' : ` about "${subject}"`;
      return stands ? HOLDS : fails(`No decision ${type}${about} stands. Ask a reviewer for it.`);
    }
    case 'command_succeeds':
      return commandFinding(condition.command, context);
    case 'extension': {
      const finding = context.facts.extension(condition, effectiveDecisions(context), context.archived);
      for (const [name, exit] of finding.exits ?? []) context.exits?.set(name, exit);
      return finding;
    }
    case 'file_exists':
      return exists(condition.file, context);
    case 'file_confirmed': {
      const confirmed = effectiveDecisions(context).filter((decision) => decision.type === condition.type);
      return eachFile(condition.file, context, ({ path }) =>
        confirmed.some((decision) => decision.artifact === path)
          ? HOLDS
          : fails(`${path} is not confirmed as it is now. Ask a reviewer for the decision ${condition.type}.`),
      );
    }
    default:
      return eachFile(condition.file, context, ({ path }) => context.facts.inspect(condition, path));
  }
}

/** Findings that must all hold. One that cannot be evaluated outweighs one that is false, so that `not` cannot pass it. */
export function allOf(findings: ConditionResult[]): ConditionResult {
  if (findings.every((one) => one.holds === true)) return HOLDS;
  const holds = findings.some((one) => one.holds === 'unknown') ? 'unknown' : false;
  return { holds, reasons: findings.flatMap((one) => (one.holds === true ? [] : one.reasons)) };
}

export function exists(name: string, context: EvalContext): ConditionResult {
  const files = filesAt(name, context);
  if (files.some((file) => file.unusableBecause)) return eachFile(name, context, () => HOLDS);
  if (files.some((file) => !file.empty)) return HOLDS;
  return fails(files.length > 0 ? `${name} is empty.` : missing(name));
}

export function describeUnusable({ path, unusableBecause }: ArtifactFile): string {
  return `${path} ${unusableBecause}`;
}

function missing(name: string): string {
  return `${name} is missing.`;
}

function filesAt(name: string, { facts, archived }: EvalContext): ArtifactFile[] {
  return facts.artifacts([name]).filter((file) => !archived.includes(file.path));
}

function eachFile(name: string, context: EvalContext, test: (file: ArtifactFile) => ConditionResult): ConditionResult {
  const files = filesAt(name, context);
  if (files.length === 0) return unknown(missing(name));
  const findings = files.map((file) => (file.unusableBecause ? unknown(describeUnusable(file)) : test(file)));
  const { holds, reasons } = (findings.length === 1 && findings[0]) || allOf(findings);
  return holds === true ? HOLDS : { holds, reasons: truncateList(reasons, 100) };
}

function commandFinding(name: string, context: EvalContext): ConditionResult {
  const result = context.facts.command(name);
  const output = result.output.trim();
  const end = output.length > OUTPUT_CHARACTERS ? `… ${output.slice(-OUTPUT_CHARACTERS)}` : output;
  const said = end === '' ? '.' : `:\n${end}`;
  if ('error' in result) return unknown(`The command ${name} ${result.error}${said}`);
  context.exits?.set(name, result.exit);
  return result.exit === 0 ? HOLDS : fails(`The command ${name} failed with exit code ${result.exit}${said}`);
}
