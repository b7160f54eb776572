import { escapeRegExp } from '../../base/fs/paths.js';
import { normalizeText } from '../../input/encoding.js';
import { FINDING_KINDS, type FindingKind, type ProofFinding } from '../types.js';

/** The agent did not cause these, and cannot fix them. */
const FOR_A_PERSON: FindingKind[] = ['no_repository', 'unreadable_results'];
const MIN_REASON_WORDS = 3;

/** The name that an agent must mention to explain a finding. Mentioning a file explains all of its findings. */
export const subjectOf = ({ test, file, kind }: ProofFinding): string => test?.split(' > ').at(-1) || file || kind;

/** A pattern for a name, if the text holds that name as whole words. An editor may have curled its quotes. */
export function namePatternIn(text: string, name: string): RegExp | undefined {
  const pattern = new RegExp(
    `(?<![\\p{L}\\p{N}]_*)${escapeRegExp(normalizeText(name).trim())
      .replace(/\s+/g, '\\s+')
      .replace(/['‘’"“”]/g, `['‘’"“”]`)}(?!_*[\\p{L}\\p{N}])`,
    'giu',
  );
  return name.trim() !== '' && text.search(pattern) >= 0 ? pattern : undefined;
}

/** Each top-level list item, table row or paragraph, with the heading that it comes under. */
function passagesOf(text: string): string[] {
  let heading = '';
  return normalizeText(text)
    .replace(/<!--.*?-->/gs, '')
    .replace(/\\(?=\W|_)/g, '')
    .split(/\n(?=#|[-*+] |\d+[.)] |\|)|\n\s*\n(?=\S)/)
    .map((passage) => {
      if (!passage.startsWith('#')) return `${heading}\n${passage}`;
      heading = passage.split('\n', 1).join();
      return passage;
    });
}

/** The findings that need a reason from the agent, and for which `text` gives none. */
export function withoutReason(findings: ProofFinding[], text: string): ProofFinding[] {
  const passages = passagesOf(text);
  return findings.filter((finding) => {
    if (FINDING_KINDS[finding.kind] !== 'needs_review' || FOR_A_PERSON.includes(finding.kind)) return false;
    const subjects = [subjectOf(finding), finding.file ?? '', finding.kind];
    return !passages.some((passage) => {
      const patterns = subjects.flatMap((subject) => namePatternIn(passage, subject) ?? []);
      const rest = patterns.reduce((left, pattern) => left.replace(pattern, ''), passage);
      const words = [...new Intl.Segmenter('en', { granularity: 'word' }).segment(rest)].filter(
        ({ isWordLike }) => isWordLike,
      );
      return patterns.length > 0 && words.length >= MIN_REASON_WORDS;
    });
  });
}
