import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export const PHASES = Array.from({ length: 8 }, (_, index) => `phase-${index + 1}`);
export const REVIEWER = { name: 'owner', atTerminal: true };

export function put(file, text) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}

/** Eight phases that a person approves. With `documents`, each also owns a Markdown file whose heading is checked. */
export function writeWorkflow(folder, { documents }) {
  const gate = (id) =>
    `    artifacts_out: [${id}.md]\n    prerequisites:\n      - file_has_sections: [${id}.md, Summary]\n`;
  const phases = PHASES.map((id) => `  - id: ${id}\n${documents ? gate(id) : ''}`);
  put(join(folder, 'workflow.yaml'), `schema_version: 1\nphases:\n${phases.join('')}`);
  return folder;
}
