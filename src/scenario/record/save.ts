import { randomUUID } from 'node:crypto';
import { cpSync, existsSync, renameSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { Document, isCollection, isMap, isScalar, isSeq, visit } from 'yaml';
import { RunthroughError } from '../../base/errors.js';
import { entryAt, makeFolder, readIfPresent, removeFolder } from '../../base/fs/files.js';
import { displayPath, findUp, realPathFrom, realTarget } from '../../base/fs/paths.js';
import { shippedNameOf, WORKFLOW_FILE } from '../../workflow/load/locate.js';
import type { ScenarioStepInput } from '../run/perform-step.js';
import { FIXTURES, MANIFEST, type StepExpectation } from '../scenario.js';
import { DEFAULT_REVIEWER, DEFAULT_TASK, SCHEMA_VERSION } from '../schema.js';
import type { ScenarioBuilder } from './scenario-builder.js';

const WIDTH = 120;

interface SaveOptions {
  description: string;
  expect: StepExpectation;
  /** A folder to copy in as the scenario's own project. */
  ownProject?: string;
}

/**
 * Writes a built scenario into a folder, and returns the path of its manifest. It overwrites nothing. The files are
 * written to a hidden draft first, so a new folder appears complete or not at all.
 */
export function saveScenario(builder: ScenarioBuilder, options: SaveOptions, folder: string): string {
  const copies = Object.entries({
    [FIXTURES]: join(builder.folder, FIXTURES),
    project: options.ownProject ?? '',
  }).filter(([, from]) => existsSync(from));
  const names = [...copies.map(([name]) => name), MANIFEST];
  const taken = names.map((name) => join(folder, name)).findLast((path) => entryAt(path));
  if (taken !== undefined) {
    const message = `${displayPath(taken)} exists already, so nothing was written. Name another folder.`;
    throw new RunthroughError('usage', message);
  }
  const isNew = !entryAt(folder);
  const draft = join(isNew ? dirname(folder) : folder, `.${randomUUID()}.draft`);
  try {
    makeFolder(draft);
    for (const [name, from] of copies) cpSync(from, join(draft, name), { recursive: true });
    writeFileSync(join(draft, MANIFEST), manifestOf(builder, options, folder));
    for (const name of isNew ? [''] : names) renameSync(join(draft, name), join(folder, name));
  } finally {
    if (entryAt(draft)) removeFolder(draft);
  }
  return join(folder, MANIFEST);
}

/** Saves a scenario in a subfolder of `parent` named after `title`, unless an identical one is already there. */
export function saveByTitle(builder: ScenarioBuilder, options: SaveOptions, parent: string, title: string): string {
  const words = title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ['scenario'];
  const name = [...words.join('-')].slice(0, 60).join('').replace(/-$/, '');
  for (let number = 1; ; number++) {
    const folder = resolve(parent, number > 1 ? `${name}-${number}` : name);
    const file = join(folder, MANIFEST);
    if (!entryAt(folder)) return saveScenario(builder, options, folder);
    if (readIfPresent(file)?.toString() === manifestOf(builder, options, folder)) return file;
  }
}

function manifestOf(builder: ScenarioBuilder, options: SaveOptions, folder: string): string {
  const { description, expect, ownProject } = options;
  const { workflowFile, project, task, tier, inputs = {}, skip, reviewers } = builder.setup;
  const from = (path: string): string => realPathFrom(folder, path) || '.';
  const above = findUp(folder, [WORKFLOW_FILE]);
  const isAbove = above !== undefined && realTarget(join(above, WORKFLOW_FILE)) === realTarget(workflowFile);
  const document = new Document(
    {
      schema_version: SCHEMA_VERSION,
      description,
      workflow: isAbove ? undefined : (shippedNameOf(workflowFile) ?? from(workflowFile)),
      project: ownProject ? 'project' : project && from(project),
      task: task === DEFAULT_TASK ? undefined : task,
      tier,
      inputs: Object.keys(inputs).length > 0 ? inputs : undefined,
      skip: skip.length > 0 ? skip : undefined,
      reviewers: reviewers.join() === DEFAULT_REVIEWER ? undefined : reviewers,
      steps: builder.steps.map((step) => serializeStep(step, reviewers[0])),
      expect,
    },
    { aliasDuplicateObjects: false },
  );
  // Collections that fit on a line use flow style, except for the steps themselves.
  visit(document, (_, node, path) => {
    const isStep = isMap(node) && isSeq(path.at(-1)) && path.length === 4;
    if (isScalar(node) && typeof node.value === 'string' && needsQuotes(node.value)) node.type = 'QUOTE_DOUBLE';
    if (!isCollection(node) || path.length < 3 || isStep) return;
    const isLong = JSON.stringify(node).length > WIDTH - 30;
    const isSection =
      path.length === 3 && (isMap(node) || node.items.some(isCollection) || node === document.get('steps'));
    node.flow = !isSection && !isLong;
  });
  return document.toString({ lineWidth: WIDTH, flowCollectionPadding: false, doubleQuotedAsJSON: true });
}

/** A block scalar would not preserve these characters, and a short text reads better on one line. */
function needsQuotes(text: string): boolean {
  return /[\r\x85\u2028\u2029]|^\s/.test(text) || (text.includes('\n') && text.length < WIDTH - 30);
}

function serializeStep({ kind, value }: ScenarioStepInput, firstReviewer: string | undefined): unknown {
  if (typeof value !== 'object') return { [kind]: value };
  const fields = Object.entries(value).flatMap(([key, field]): [string, unknown][] => {
    const isImplied =
      (key === 'path' && 'artifact' in value && value.artifact) || (key === 'author' && field === firstReviewer);
    if (field === undefined || isImplied || (key === 'output' && field === '')) return [];
    return [[key, key === 'fixture' ? basename(String(field)) : field]];
  });
  return fields.length === 0 ? kind : { [kind]: Object.fromEntries(fields) };
}
