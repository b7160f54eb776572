/** Replaces characters that would reorder or hide text with their code points. */
export const showHidden = (text: string): string =>
  text.replace(
    /[^\P{Cc}\t\n\r]|[\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu,
    (one) => `‹U+${one.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}›`,
  );

/** Whether a decision of this type turns something down, by the last word of its name. */
export const isRejection = (type = ''): boolean => /(^|_)(rejected|declined)$/.test(type);

/** A decision on one line, with the start of its detail, which for a picked option is its label. */
export function describeDecision({ type, subject, detail }: { type: string; subject: string; detail: string }): string {
  const [label = ''] = detail.split('\n', 1);
  return `${type}: ${subject}${label && label !== subject ? ` (${label.length > 80 ? `${label.slice(0, 80)}…` : label})` : ''}`;
}
