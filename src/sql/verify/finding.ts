/** The ways in which a query can differ from its linking. */
export type SqlFindingKind =
  | 'does_not_run'
  | 'no_table'
  | 'unagreed_table'
  | 'missing_value'
  | 'unagreed_value'
  | 'missing_formula'
  | 'missing_join'
  | 'unagreed_join'
  | 'no_effect'
  | 'unread_cte'
  | 'fan_out'
  | 'unverified';

/** One difference between a query and its linking. */
export interface SqlFinding {
  kind: SqlFindingKind;
  /** Its first sentence, which does not depend on the data. A decision that accepts it has this as its subject. */
  subject: string;
  /** The subject, with any counts and the remedy. */
  message: string;
}

const MAX_SUBJECT = 500;

/** Makes a finding. Its subject fits an option's id: one line, and not too long. */
export function finding(kind: SqlFindingKind, sentence: string, detail: string): SqlFinding {
  const subject = sentence
    .replace(/[\p{C}\s]+/gu, ' ')
    .slice(0, MAX_SUBJECT)
    .trim();
  return { kind, subject, message: `${subject} ${detail}` };
}
