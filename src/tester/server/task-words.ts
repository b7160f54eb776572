import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '../../base/fs/package-root.js';
import { fenced } from '../../base/text/markdown.js';
import { urlVariableOf } from '../../base/url-variable.js';
import { asText } from '../proposal/proposal.js';
import type { Payload } from './payloads.js';
import type { TestedComponent } from './sidecar.js';

/** The instructions of a phase of the `acceptance` workflow, which the server's agent shares. */
export function promptOf(phase: 'propose' | 'write-tests'): string {
  return readFileSync(join(packageRoot(), 'workflows/acceptance/prompts', `${phase}.md`), 'utf8').trim();
}

/** A part of a prompt that quotes the caller. */
export function quoting(title: string, value: unknown): string[] {
  if (value === undefined || value === null || value === '') return [];
  return [`## ${title}\n\n${fenced(typeof value === 'string' ? value : JSON.stringify(value, null, 2))}`];
}

export function taskWords(task: Payload<'propose-acceptance'>, components: readonly TestedComponent[]): string[] {
  const lines = components.map(
    ({ name, tests }) => `- ${name}: at \`${urlVariableOf(name)}\`; its tests root is \`${tests}\``,
  );
  return [
    ...quoting(`The task ${task.task_id}`, task.title),
    ...quoting('Its definition of done', task.definition_of_done.map((item) => `- ${asText(item)}`).join('\n')),
    ...quoting('Its context', task.context),
    `## Components\n\n${lines.join('\n')}`,
  ];
}
