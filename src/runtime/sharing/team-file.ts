import { PROJECT_FILE } from '../../base/fs/paths.js';
import { filesAtCommit } from '../../checkout/git/commit-files.js';
import { gitLayoutOf } from '../../checkout/git/layout.js';
import { defaultBranchCandidates, readRef } from '../../checkout/git/refs.js';
import type { Project } from '../../checkout/project.js';
import { bytesToText, normalizeText } from '../../input/encoding.js';

let last: { key: string; text: string | undefined } | undefined;

/** The text of `runthrough.yaml` on the default branch. A team's reviewers come from there, so that no local edit changes them. */
export async function teamFileOf({ home, env }: Project): Promise<string | undefined> {
  const layout = gitLayoutOf(home, env);
  const [tip] = layout ? defaultBranchCandidates(env).flatMap((ref) => readRef(layout, ref) ?? []) : [];
  if (tip === undefined) return undefined;
  const key = `${tip} ${home}`;
  if (last?.key === key) return last.text;
  const [file] = await filesAtCommit({ root: home, env }, tip, (path) => path === PROJECT_FILE);
  last = { key, text: file && !file.isLink ? normalizeText(bytesToText(file.bytes)) : undefined };
  return last.text;
}
