import { isMarkdown } from '../../input/markdown/parse.js';
import type { ValuePath } from '../../input/zod-issues.js';
import { childFolder } from '../children.js';
import { COMPLETE, EXECUTION_LOG, NO_AGENT, type Phase } from '../workflow.js';
import { OVERRIDE_KEYS } from './extends.js';
import type { NameChecker } from './names.js';
import { type ChildWorkflows, readChildren, withItemConditions } from './read-children.js';
import { readShell } from './read-commands.js';
import { type ConditionScope, readCondition } from './read-condition.js';
import { readGlobs, readPath } from './read-paths.js';
import type { WrittenPhase } from './schema.js';

/** What a phase may refer to, beyond what its conditions may. */
interface PhaseScope extends ConditionScope {
  projectFiles(): string[];
  workflowAt: ChildWorkflows;
  /** The text for a phase's agent. */
  instructionsOf(at: ValuePath, phase: WrittenPhase): string | undefined;
}

/** The phases with their defaults filled in and every name in them checked. */
export function readPhases(scope: PhaseScope, written: WrittenPhase[]): Phase[] {
  const { names } = scope;
  const owning = written.map((phase, index) => {
    const declare = (key: 'artifacts_out' | 'artifacts_optional'): string[] =>
      phase[key].map((path, item) => declareArtifact(names, ['phases', index, key, item], path, phase.id));
    const [artifacts_out, artifacts_optional] = [declare('artifacts_out'), declare('artifacts_optional')];
    if (phase.parallel || phase.for_each)
      artifacts_optional.push(declareArtifact(names, ['phases', index, 'id'], childFolder(phase), phase.id));
    return { ...phase, artifacts_out, artifacts_optional };
  });
  const phases = owning.map((phase, index) => {
    if (phase.id === COMPLETE) {
      names.yaml.report(['phases', index, 'id'], `"${COMPLETE}" names the end of a run.`, 'Give the phase another id.');
    } else if (owning.findIndex((other) => other.id === phase.id) < index) {
      names.yaml.report(['phases', index, 'id'], `two phases are named "${phase.id}".`, 'Give each an id of its own.');
    }
    if (phase.private_to !== undefined) {
      const roles = new Set([...owning.map(({ role = 'agent' }) => role), NO_AGENT]);
      names.yaml.checkName(['phases', index, 'private_to'], 'role', phase.private_to, [...roles]);
    }
    for (const key of OVERRIDE_KEYS.filter((one) => one in phase))
      names.yaml.report(
        ['phases', index, key],
        'this changes an inherited workflow, and there is none.',
        'Remove it, or add "extends".',
      );
    return readPhase(scope, ['phases', index], phase);
  });
  return withItemConditions(phases);
}

function declareArtifact(names: NameChecker, at: ValuePath, written: string, phase: string): string {
  const { yaml } = names;
  const path = readPath(yaml, at, written, 'artifacts folder');
  // Letter case is ignored because macOS and Windows ignore it.
  const key = (artifact: string): string => artifact.toLowerCase().replace(/\/?$/, '/');
  const overlaps = (other: string): boolean => key(other).startsWith(key(path)) || key(path).startsWith(key(other));
  const clash = names.artifacts.find((other) => overlaps(other.path));
  if (key(path) === './') {
    yaml.report(at, 'no phase can own the whole artifacts folder.', 'Name a file or a folder inside it.');
  } else if (key(path).startsWith(key(EXECUTION_LOG))) {
    yaml.report(at, `the engine writes ${EXECUTION_LOG}.`, 'Give the artifact another name.');
  } else if (/\*/.test(path)) {
    yaml.report(at, `"${written}" is a glob, and artifacts are named one by one.`, 'Name a folder, ending in "/".');
  } else if (clash) {
    const message = `"${written}" has two owners: the phase "${clash.phase}" already owns "${clash.path}".`;
    yaml.report(at, message, 'Let one phase own it, once. A later phase can tick its checkboxes with "ticks".');
  } else {
    names.artifacts.push({ path, phase });
  }
  return path;
}

function readPhase(scope: PhaseScope, at: ValuePath, phase: WrittenPhase): Phase {
  const { names, projectFiles: files } = scope;
  const { yaml } = names;
  const position = names.phases.indexOf(phase.id);

  const checkReopenTarget = (path: ValuePath, target: string | undefined): void => {
    if (target !== undefined && (names.phase([...at, ...path], target) ?? 0) > position) {
      const message = `"${target}" comes after "${phase.id}", and a run cannot go back to a later phase.`;
      yaml.report([...at, ...path], message, `Name "${phase.id}" or an earlier phase.`);
    }
  };
  checkReopenTarget(['on_changes'], phase.on_changes);
  checkReopenTarget(['on_blocked', 'reopen'], phase.on_blocked?.reopen);

  const own = (key: 'generated' | 'private'): string[] =>
    phase[key].map((written, index) => {
      const { path, phase: owner = phase.id } = names.artifact([...at, key, index], written);
      if (owner !== phase.id) {
        yaml.report([...at, key, index], `"${path}" belongs to "${owner}".`, "List only this phase's artifacts.");
      }
      return path;
    });
  if (phase.reads_at && !phase.reads) {
    yaml.report([...at, 'reads_at'], 'there is no copy to take without "reads".', 'Add "reads", such as ["**"].');
  }

  const ticks = phase.ticks.map((written, index) => {
    const { path, phase: owner } = names.artifact([...at, 'ticks', index], written);
    if (owner !== undefined && (names.phases.indexOf(owner) >= position || !(isMarkdown(path) || path.endsWith('/')))) {
      const message = `"${path}" is not a Markdown artifact of an earlier phase.`;
      yaml.report([...at, 'ticks', index], message, 'List only Markdown files that an earlier phase owns.');
    }
    return path;
  });

  const appends = phase.appends?.map((written, index) => {
    const { path, phase: owner } = names.artifact([...at, 'appends', index], written);
    if (owner !== undefined && (names.phases.indexOf(owner) >= position || /(\/|\.json|\.ya?ml)$/i.test(path))) {
      const message = `"${path}" is not a text file of an earlier phase.`;
      yaml.report(
        [...at, 'appends', index],
        message,
        'Name one such as notes.md or log.jsonl. JSON and YAML cannot grow at their end.',
      );
    }
    return path;
  });
  if (phase.keep_label && phase.label !== undefined)
    yaml.report([...at, 'keep_label'], 'the phase also has a label of its own.', 'Remove "label" or "keep_label".');

  const { prompt: _, parallel: __, for_each: ___, ...rest } = phase;
  const children = readChildren(scope, at, phase, scope.workflowAt);
  const items = children.for_each?.items ?? '';
  return {
    ...rest,
    ...children,
    instructions: scope.instructionsOf(at, phase),
    appends,
    name: phase.name ?? phase.id,
    label: phase.label ?? phase.id,
    generated: own('generated'),
    private: own('private'),
    private_to: phase.private_to ?? (phase.private.length > 0 ? children.role : undefined),
    ticks: isMarkdown(items) && !ticks.includes(items) ? [...ticks, items] : ticks,
    writes: readGlobs(yaml, [...at, 'writes'], phase.writes, files),
    reads: phase.reads && readGlobs(yaml, [...at, 'reads'], phase.reads, files),
    shell: readShell(yaml, [...at, 'shell'], phase.shell, (path, name) => names.refer(path, 'command', name)),
    prerequisites: phase.prerequisites.map((one, index) => readCondition(scope, [...at, 'prerequisites', index], one)),
    review_if: phase.review_if && readCondition(scope, [...at, 'review_if'], phase.review_if),
    on_changes: phase.on_changes ?? phase.id,
    when: phase.when && readCondition(scope, [...at, 'when'], phase.when),
  };
}
