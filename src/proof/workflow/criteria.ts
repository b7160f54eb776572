import { normalizeText } from '../../input/encoding.js';
import { blocks } from '../../input/markdown/parse.js';
import { headingKey } from '../../input/markdown/sections.js';
import { namePatternIn } from './reasons.js';

interface Criterion {
  id: string;
  text: string;
}

/** An acceptance criterion, and whether a test covers it or the plan lists it as not tested. */
export interface CriterionStatus extends Criterion {
  /** The passing test that covers it. */
  test?: string;
  isWaived: boolean;
}

const ID = /^\W*([A-Za-z]{1,5})[- ]?0*(\d+(?:\.\d+)*)(?=\s*[:.)\]*–—|-]|\s+[A-Z]{2}|\s*$)/;

interface SectionItem {
  kind: 'list item' | 'row' | 'heading' | 'paragraph';
  text: string;
}

/** What a section holds at its top level. A list item has its own sub-items in it. */
function itemsUnder(document: string, heading: string): SectionItem[] {
  const tokens = blocks(normalizeText(document));
  const items: SectionItem[] = [];
  let level: string | undefined;
  for (const [at, { type, tag, level: depth, content }] of tokens.entries()) {
    if (type === 'heading_open' && depth === 0 && (level === undefined || tag <= level)) {
      level =
        headingKey(tokens[at + 1]?.content.replace(/^\d+[.)]?\s+/, '') ?? '') === headingKey(heading) ? tag : undefined;
      if (level !== undefined) items.push({ kind: 'heading', text: '' });
    } else if (level === undefined) continue;
    else if (type === 'list_item_open' && depth === 1) items.push({ kind: 'list item', text: '' });
    else if (type === 'tr_open')
      items.push({ kind: tokens[at - 1]?.type === 'thead_open' ? 'paragraph' : 'row', text: '' });
    else if (depth === 0 && /^(heading|paragraph)_open$/.test(type))
      items.push({ kind: type === 'heading_open' ? 'heading' : 'paragraph', text: '' });
    else if (content && items.length > 0)
      (items.at(-1) as SectionItem).text += `${content.replace(/<!--.*?-->/gs, '').replace(/\\(?=\W|_)/g, '')} | `;
  }
  // Lines with no blank one between them are one paragraph to Markdown, and one criterion each to their writer.
  const split: SectionItem[] = [];
  for (const { kind, text } of items) {
    for (const [at, line] of text.split('\n').entries()) {
      if (at === 0 || (kind === 'paragraph' && ID.test(line))) split.push({ kind, text: line });
      else (split.at(-1) as SectionItem).text += ` ${line}`;
    }
  }
  return split.flatMap(({ kind, text }) => {
    const bare = text.replace(/ \| $/, '').replace(/^\[[ xX]\] /, '');
    return bare.trim() === '' ? [] : { kind, text: bare.trim() };
  });
}

/** Reads the acceptance criteria. One with no id of its own gets "AC" and its position in the list. */
export function criteriaIn(requirements: string): Criterion[] {
  const found: { id?: string; text: string }[] = [];
  let isUnderHeading = false;
  const items = itemsUnder(requirements, 'Acceptance criteria');
  for (const { kind, text } of items) {
    const [label, letters, number] = ID.exec(text) ?? [];
    if (kind === 'heading') isUnderHeading = label !== undefined;
    if (label)
      found.push({
        id: `${letters?.toUpperCase()}${number}`,
        text: text.slice(label.length).replace(/^[\s:.)\]*–—|-]+/, ''),
      });
    else if (!isUnderHeading && (kind === 'list item' || /\bSHALL\b/.test(text))) found.push({ text });
  }
  // Criteria in plain prose must not go unchecked.
  if (found.length === 0) found.push(...items.filter(({ kind }) => kind !== 'heading').map(({ text }) => ({ text })));
  const taken = new Set(found.map(({ id }) => id));
  const freeId = (number: number): string => (taken.has(`AC${number}`) ? freeId(number + 1) : `AC${number}`);
  return found.map(({ id, text }, at) => {
    const own = id ?? freeId(at + 1);
    taken.add(own);
    return { id: own, text };
  });
}

/** Whether a text has an id in any form that a test name allows (`ac1_`, `TestAC1Quiet`, `AC-01`), or in a range. */
function mentions(text: string, id: string): boolean {
  const [, letters = '', number = ''] = /^(\D+)(.*)$/.exec(id) ?? [];
  const spaced = text.replace(/(?<=[a-z])(?=[A-Z])/g, ' ');
  if (new RegExp(`(?<![a-z])${letters}[-_ ]?0*${number.replaceAll('.', '[._]')}(?!\\d|\\.\\d)`, 'i').test(spaced))
    return true;
  const ranges = spaced.matchAll(new RegExp(`\\b${letters}-?(\\d+) ?(?:-|–|to) ?${letters}-?(\\d+)`, 'gi'));
  return [...ranges].some(([, first, last]) => Number(first) <= Number(number) && Number(number) <= Number(last));
}

/** A name in plain words must be a whole phrase in the row, or "adds" would match "adds nothing". */
function namesTest(row: string, name: string): boolean {
  const own = (name.split(' > ').at(-1) ?? '').replace(/\[.*\]$/s, '');
  const pattern = row.toLowerCase().includes(/\w*/.exec(own)?.[0].toLowerCase() ?? '')
    ? namePatternIn(row, own)
    : undefined;
  if (!pattern || /^\w*(_|[a-z][A-Z])\w*$/.test(own)) return pattern !== undefined;
  return [...row.matchAll(pattern)].some(
    ({ index, 0: found }) => !/\p{L} $/u.test(row.slice(0, index)) && !/^ \p{L}/u.test(row.slice(index + found.length)),
  );
}

/** Matches criteria to tests. An id counts only in a test that this change touched: earlier changes had an AC1 too. */
export function criteriaStatus(
  requirements: string,
  plan: string,
  passing: { all: string[]; touched: string[] },
): CriterionStatus[] {
  const [planned, waived] = [itemsUnder(plan, 'Tests'), itemsUnder(plan, 'Not tested')];
  return criteriaIn(requirements).map((criterion) => {
    const rows = planned.filter(({ text }) => mentions(text, criterion.id)).map(({ text }) => text);
    const isPlanned = (name: string): boolean => rows.some((row) => namesTest(row, name));
    const test =
      passing.touched.find((name) => mentions(name, criterion.id)) ??
      passing.touched.find(isPlanned) ??
      passing.all.find(isPlanned);
    return { ...criterion, test, isWaived: waived.some(({ text }) => mentions(text, criterion.id)) };
  });
}
