import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '../../../base/fs/package-root.js';
import { fenced } from '../../../base/text/markdown.js';
import { urlVariableOf } from '../../../base/url-variable.js';
import { asText } from '../../proposal/proposal.js';
import type { TesterPayload } from '../payloads.js';
import type { ComponentTests } from '../sidecar.js';

/** The instructions of a phase of the `acceptance` workflow, which the server's agent shares. */
export function phasePrompt(phase: 'propose' | 'write-tests'): string {
  return readFileSync(join(packageRoot(), 'workflows/acceptance/prompts', `${phase}.md`), 'utf8').trim();
}

/** A prompt section that quotes a value from the caller, or no section if the value is empty. */
export function quotedSection(title: string, value: unknown): string[] {
  if (value === undefined || value === null || value === '') return [];
  return [`## ${title}\n\n${fenced(typeof value === 'string' ? value : JSON.stringify(value, null, 2))}`];
}

/** The prompt sections that describe a task and its components. */
export function taskSections(task: TesterPayload, components: readonly ComponentTests[]): string[] {
  const lines = components.map(
    ({ name, tests }) => `- ${name}: at \`${urlVariableOf(name)}\`; its tests root is \`${tests}\``,
  );
  return [
    ...quotedSection(`The task ${task.task_id}`, task.title),
    ...quotedSection('Its definition of done', task.definition_of_done.map((item) => `- ${asText(item)}`).join('\n')),
    ...quotedSection('Its context', task.context),
    `## Components\n\n${lines.join('\n')}`,
  ];
}
