import { isOffered } from '../knowledge/formulas.js';
import { columnId } from '../schema/table.js';
import { valueSubject } from '../verify/agreed.js';
import { type SqlContext, workspaceOf } from './context.js';
import { carriedLinking, conceptKey, linkedTables, normalizeSql, readLinking } from './linking.js';

type LinkedFormula = { concept: string; sql: string };

/** The types of decision that a linking must agree with. */
export const LINKING_DECISIONS = [
  'table_promoted',
  'value_grounded',
  'concept_formula_approved',
  'concept_formula_rejected',
];

/**
 * Each difference between the linking and the reviewer's decisions. Unless `needsDecisions`, the linking may also have
 * items that nobody was asked about. Those carried over from an earlier run never need a decision.
 */
export async function linkingDisagreements(context: SqlContext, needsDecisions: boolean): Promise<string[]> {
  const linking = readLinking(context);
  const { joins, values, formulas } = linking;
  const carried = carriedLinking(context);
  const { sources } = await workspaceOf(context);
  const catalog = await sources.catalog();
  const subjects = (type: string): string[] => context.decisions(type).map(({ subject }) => subject);
  const differences = (type: string, listed: string[], decided: string[], earlier: string[]): string[] => [
    ...listed
      .filter((one) => needsDecisions && !decided.includes(one) && !earlier.includes(one))
      .map((one) => `The linking has ${one}, and no ${type} with that subject stands.`),
    ...decided
      .filter((one) => !listed.includes(one))
      .map((one) => `The decision ${type}: ${one} is not in the linking.`),
  ];
  const tableId = (name: string): string => catalog.table(name)?.id ?? name;
  const valueId = (name: string, value: string): string => {
    const entry = catalog.column(name);
    return valueSubject(entry ? columnId(entry.table, entry.column) : name, value);
  };
  const decidedValue = (subject: string): string => {
    const [, name, text] = /^((?:"[^"]*"|[^="])+?)\s*=\s*(.*)$/s.exec(subject.trim()) ?? [];
    return name && text ? valueId(name, unquote(text)) : subject;
  };
  const library = (await sources.formulas()).filter(isOffered);
  const promoted = linkedTables(linking).map(tableId);
  const keyOf = (formula: LinkedFormula): string => `${conceptKey(formula.concept)}\n${normalizeSql(formula.sql)}`;
  const fromLibrary = library.filter((formula) => formulas.map(keyOf).includes(keyOf(formula)));
  const used = [
    ...joins.flatMap(({ left, right }) => [left, right]),
    ...values.map((one) => one.column),
    ...fromLibrary.flatMap(({ columns }) => columns),
  ];
  const approvals = context.decisions('concept_formula_approved');
  const isApproved = ({ concept: name, sql }: LinkedFormula): boolean => {
    const detail = normalizeSql(
      approvals.find(({ subject }) => conceptKey(subject) === conceptKey(name))?.detail ?? sql,
    );
    const isFromLibrary = fromLibrary.some((formula) => conceptKey(formula.concept) === conceptKey(name));
    if (detail === normalizeSql(sql)) return true;
    // The library's SQL counts only if the detail is prose. If the detail is SQL, that is what was approved.
    return isFromLibrary && (!/[=<>(*/+]/.test(detail) || detail.endsWith(`: ${normalizeSql(sql)}`));
  };
  const valueIds = (some: typeof values): string[] => some.map((one) => valueId(one.column, one.value));
  const concepts = (some: LinkedFormula[]): string[] => some.map((one) => conceptKey(one.concept));
  const unchanged = carried.formulas.filter((formula) => formulas.map(keyOf).includes(keyOf(formula)));
  const problems = [
    ...differences(
      'table_promoted',
      promoted,
      subjects('table_promoted').map(tableId),
      linkedTables(carried).map(tableId),
    ),
    ...used.flatMap((name) => {
      const id = catalog.column(name)?.table.id;
      return id === undefined || promoted.includes(id) ? [] : `The linking uses ${name}, and ${id} is not promoted.`;
    }),
    ...differences(
      'value_grounded',
      valueIds(values),
      subjects('value_grounded').map(decidedValue),
      valueIds(carried.values),
    ),
    ...differences(
      'concept_formula_approved',
      concepts(formulas),
      subjects('concept_formula_approved').map(conceptKey),
      concepts(unchanged),
    ),
    ...formulas.flatMap((one) => {
      if (subjects('concept_formula_rejected').map(conceptKey).includes(conceptKey(one.concept)))
        return `The formula for ${one.concept} was rejected.`;
      if (isApproved(one)) return [];
      return `The SQL of ${one.concept} is not what was approved. Give it as the option's detail.`;
    }),
  ];
  return [...new Set(problems)];
}

function unquote(text: string): string {
  const [, escapes, inner] = /^(E?)'(.*)'$/s.exec(text) ?? [];
  if (inner === undefined) return text.replace(/^"(.*)"$/s, '$1');
  return (escapes ? inner.replaceAll('\\\\', '\\') : inner).replaceAll("''", "'");
}
