import { type Condition, describeCondition, inTier } from '../../workflow/condition.js';
import type { ArtifactFacts, ConditionResult } from '../facts.js';
import { phaseState } from '../state.js';
import { effectiveDecisions, type RunWithFacts, truncateList } from './locks.js';

const OUTPUT_CHARACTERS = 4000;
const HOLDS: ConditionResult = { holds: true, reasons: [] };

/** What a condition is evaluated against. */
export interface EvalContext extends RunWithFacts {
  /** Artifacts to treat as absent. */
  archived: string[];
  /** Receives the exit code of each command that is run. */
  exits?: Map<string, number>;
}

const fails = (reason: string): ConditionResult => ({ holds: false, reasons: [reason] });
const unknown = (reason: string): ConditionResult => ({ holds: 'unknown', reasons: [reason] });

/** Evaluates a condition, and reports it and each part that was evaluated to `facts.onEvaluated`. */
export function evaluate(condition: Condition, context: EvalContext): ConditionResult {
  const result = evaluateByKind(condition, context);
  context.facts.onEvaluated?.(condition, result.holds);
  return result;
}

function evaluateByKind(condition: Condition, context: EvalContext): ConditionResult {
  switch (condition.kind) {
    case 'all':
      return allOf(condition.of.map((part) => evaluate(part, context)));
    case 'any': {
      const results: ConditionResult[] = [];
      for (const part of condition.of) {
        const result = evaluate(part, context);
        if (result.holds === true) return HOLDS;
        results.push(result);
      }
      // A part that only another tier can meet is nothing to put right.
      const open = results.filter((_, at) => inTier(condition.of[at] as Condition, context.state.tier) !== false);
      if (open.length === 1 && results.length > 1) return { ...allOf(results), reasons: allOf(open).reasons };
      const reasons = (open.length > 0 ? open : results)
        .flatMap((one) => one.reasons)
        .map((text) => `- ${text.replaceAll('\n', '\n  ')}`);
      return { holds: allOf(results).holds, reasons: [['One of these must be put right:', ...reasons].join('\n')] };
    }
    case 'not': {
      const result = evaluate(condition.of, context);
      if (result.holds === 'unknown') return result;
      return result.holds ? fails(`It must not be so that ${describeCondition(condition.of)}.`) : HOLDS;
    }
    case 'phase_skipped':
      return phaseState(context.state, condition.phase).skipped
        ? HOLDS
        : fails(`The phase ${condition.phase} was not skipped.`);
    case 'tier':
      return context.state.tier === condition.tier ? HOLDS : fails(`The run's tier is not ${condition.tier}.`);
    case 'input':
      return context.state.inputs[condition.name] === condition.value
        ? HOLDS
        : fails(`The input ${condition.name} is not ${condition.value}.`);
    case 'decision_exists': {
      const { type, subject } = condition;
      const ofType = effectiveDecisions(context).filter((one) => one.type === type);
      const found = ofType.some((one) => subject === undefined || one.subject === subject);
      const about = subject === undefined ? '' : ` about "${subject}"`;
      return found ? HOLDS : fails(`No decision ${type}${about} stands. Ask a reviewer for it.`);
    }
    case 'command_succeeds':
      return evaluateCommand(condition.command, context);
    case 'extension': {
      const result = context.facts.extension(condition, effectiveDecisions(context), absentFiles(context));
      for (const [name, exit] of result.exits ?? []) context.exits?.set(name, exit);
      return result;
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

/** Combines results that must all be true. `unknown` outweighs false, so that `not` cannot turn it into a pass. */
export function allOf(results: ConditionResult[]): ConditionResult {
  if (results.every((one) => one.holds === true)) return HOLDS;
  const holds = results.some((one) => one.holds === 'unknown') ? 'unknown' : false;
  return { holds, reasons: results.flatMap((one) => (one.holds === true ? [] : one.reasons)) };
}

/** Whether an artifact, or any file in an artifact folder, has content. It is `unknown` if a file is unusable. */
export function exists(name: string, context: EvalContext): ConditionResult {
  const files = filesAt(name, context);
  if (files.some((file) => file.unusableBecause)) return eachFile(name, context, () => HOLDS);
  if (files.some((file) => !file.empty)) return HOLDS;
  return fails(files.length > 0 ? `${name} is empty.` : `${name} is missing.`);
}

/** The reason to give for a file that has `unusableBecause`. */
export function describeUnusable({ path, unusableBecause }: ArtifactFacts): string {
  return `${path} ${unusableBecause}`;
}

/** A draft is no evidence until the run is in its phase. */
function absentFiles({ state, archived }: EvalContext): string[] {
  if (state.drafts.length === 0) return archived;
  return [...archived, ...state.drafts.flatMap(({ phase, path }) => (phase === state.phase ? [] : path))];
}

function filesAt(name: string, context: EvalContext): ArtifactFacts[] {
  const absent = absentFiles(context);
  return context.facts.artifacts([name]).filter((file) => !absent.includes(file.path));
}

function eachFile(name: string, context: EvalContext, test: (file: ArtifactFacts) => ConditionResult): ConditionResult {
  const files = filesAt(name, context);
  if (files.length === 0) return unknown(`${name} is missing.`);
  const results = files.map((file) => (file.unusableBecause ? unknown(describeUnusable(file)) : test(file)));
  const { holds, reasons } = (results.length === 1 && results[0]) || allOf(results);
  return holds === true ? HOLDS : { holds, reasons: truncateList(reasons, 100) };
}

function evaluateCommand(name: string, context: EvalContext): ConditionResult {
  const result = context.facts.command(name);
  const output = result.output.trim();
  const end = output.length > OUTPUT_CHARACTERS ? `… ${output.slice(-OUTPUT_CHARACTERS)}` : output;
  const suffix = end === '' ? '.' : `:\n${end}`;
  if ('error' in result) return unknown(`The command ${name} ${result.error}${suffix}`);
  context.exits?.set(name, result.exit);
  return result.exit === 0 ? HOLDS : fails(`The command ${name} failed with exit code ${result.exit}${suffix}`);
}
