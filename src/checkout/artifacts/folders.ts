// Which folders of a project are for runs' artifacts.
import { dirname, join } from 'node:path';
import { entryAt } from '../../base/fs/files.js';
import { escapeRegExp } from '../../base/fs/paths.js';
import { git } from '../../base/process/git.js';
import { EXECUTION_LOG, type Workflow } from '../../workflow/workflow.js';
import type { Project } from '../project.js';

type Known = Pick<Project, 'artifactsDirs'>;

/** Gives the folders above a path that match an `artifacts_dir`. Letter case is ignored, because some file systems ignore it. */
function fitting(dirs: string[]): (path: string) => string[] {
  const patterns = dirs.map((dir) => ({
    fits: new RegExp(`^${dir.normalize('NFC').split('{run}').map(escapeRegExp).join('[^/]+')}/`, 'i'),
    depth: dir.split('/').length,
  }));
  return (path) =>
    patterns.flatMap(({ fits, depth }) => (fits.test(path.normalize('NFC')) ? path.split('/', depth).join('/') : []));
}

const dirsOf = (project: Known, workflow: Workflow): string[] => [
  ...new Set([workflow.artifacts_dir, ...project.artifactsDirs()]),
];

/** Gives the folder of artifacts in which a path lies, if any: that of an earlier run, this one, or one to come. */
export function artifactsFolderIn(project: Known, workflow: Workflow): (path: string) => string | undefined {
  const above = fitting(dirsOf(project, workflow));
  const spared = new Set(workflow.project_folders);
  return (path) => above(path).find((folder) => !spared.has(folder.normalize('NFC')));
}

/** The folders that match an `artifacts_dir` by chance: they have files in this commit, and no run has left its log in them. */
export async function projectFolders(project: Project, workflow: Workflow, commit?: string): Promise<string[]> {
  if (commit === undefined) return [];
  const { root, env } = project;
  const dirs = dirsOf(project, workflow).filter((dir) => dir.includes('{run}'));
  const tops = dirs
    .map((dir) => dirname(dir.slice(0, dir.indexOf('{run}') + 1)))
    .filter((top) => entryAt(join(root, top)));
  if (tops.length === 0) return [];
  const listing = ['--literal-pathspecs', 'ls-tree', '-r', '-z', '--name-only', commit, '--', ...tops];
  const files = new Set((await git(root, listing, env)).split('\0'));
  return [...new Set([...files].flatMap(fitting(dirs)))]
    .filter((folder) => !files.has(`${folder}/${EXECUTION_LOG}`) && !entryAt(join(root, folder, EXECUTION_LOG)))
    .map((folder) => folder.normalize('NFC'));
}
