import { isOffered } from '../knowledge/formulas.js';
import { columnId } from '../schema/table.js';
import { type SqlContext, workspaceOf } from './context.js';
import { valueSubject, readLinking } from './linking.js';

/** Each way in which the linking and the reviewer's decisions differ. */
export async function linkingDisagreements(context: SqlContext): Promise<string[]> {
  const { candidates, joins, values, formulas } = readLinking(context);
  const { stock } = await workspaceOf(context);
  const catalog = await stock.catalog();
  const subjects = (type: string): string[] => context.decisions(type).map(({ subject }) => subject);
  const differences = (type: string, listed: string[], decided: string[]): string[] => [
    ...listed
      .filter((one) => !decided.includes(one))
      .map((one) => `The linking has ${one}, and no ${type} with that subject stands.`),
    ...decided
      .filter((one) => !listed.includes(one))
      .map((one) => `The decision ${type}: ${one} is not in the linking.`),
  ];
  const tableId = (name: string): string => catalog.table(name)?.id ?? name;
  const valueId = (name: string, value: string): string => {
    const place = catalog.column(name);
    return valueSubject(place ? columnId(place.table, place.column) : name, value);
  };
  const decidedValue = (subject: string): string => {
    const [, name, written] = /^((?:"[^"]*"|[^="])+?)\s*=\s*(.*)$/s.exec(subject.trim()) ?? [];
    return name && written ? valueId(name, unquote(written)) : subject;
  };
  const concept = (name: string): string => name.trim().toLowerCase();
  const library = (await stock.formulas()).filter(isOffered);
  const promoted = subjects('table_promoted').map(tableId);
  const fromLibrary = library.filter((own) =>
    formulas.some((one) => concept(one.concept) === concept(own.concept) && normalizeSql(one.sql) === normalizeSql(own.sql)),
  );
  const used = [
    ...joins.flatMap(({ left, right }) => [left, right]),
    ...values.map((one) => one.column),
    ...fromLibrary.flatMap(({ columns }) => columns),
  ];
  const approvals = context.decisions('concept_formula_approved');
  const isApproved = ({ concept: name, sql }: { concept: string; sql: string }): boolean => {
    const detail = normalizeSql(approvals.find(({ subject }) => concept(subject) === concept(name))?.detail ?? sql);
    const isFiled = fromLibrary.some((own) => concept(own.concept) === concept(name));
    // The file's SQL stands in only for words: SQL in the detail is what the person approved.
    return detail === normalizeSql(sql) || (isFiled && (!/[=<>(*/+]/.test(detail) || detail.endsWith(`: ${normalizeSql(sql)}`)));
  };
  const faults = [
    ...differences(
      'table_promoted',
      candidates.filter((one) => one.promoted !== false).map(({ table }) => tableId(table)),
      promoted,
    ),
    ...used.flatMap((name) => {
      const id = catalog.column(name)?.table.id;
      return id === undefined || promoted.includes(id) ? [] : `The linking uses ${name}, and ${id} is not promoted.`;
    }),
    ...differences(
      'value_grounded',
      values.map((one) => valueId(one.column, one.value)),
      subjects('value_grounded').map(decidedValue),
    ),
    ...differences(
      'concept_formula_approved',
      formulas.map((one) => concept(one.concept)),
      subjects('concept_formula_approved').map(concept),
    ),
    ...formulas.flatMap((one) => {
      if (subjects('concept_formula_rejected').map(concept).includes(concept(one.concept)))
        return `The formula for ${one.concept} was rejected.`;
      return isApproved(one)
        ? []
        : `The SQL of ${one.concept} is not what was approved. Give it as the option's detail.`;
    }),
  ];
  return [...new Set(faults)];
}

const normalizeSql = (sql: string): string => sql.replace(/\s+/g, ' ').trim().replace(/;$/, '');

function unquote(written: string): string {
  const [, escapes, inner] = /^(E?)'(.*)'$/s.exec(written) ?? [];
  if (inner === undefined) return written.replace(/^"(.*)"$/s, '$1');
  return (escapes ? inner.replaceAll('\\\\', '\\') : inner).replaceAll("''", "'");
}
