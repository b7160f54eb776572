import { basename, join, relative } from 'node:path';
import { entryAt } from '../../base/fs/files.js';
import { PACKAGE_FOLDERS, realTarget } from '../../base/fs/paths.js';
import type { ProofJob } from '../job.js';
import type { Mount } from './clean-copy.js';

/** The ignored files that the sandbox's settings open for reading. The tests may need them, so each copy shows them. */
export function openedFiles({ scope, files }: ProofJob): Mount[] {
  const { root } = files.repository;
  return scope.settings.read.flatMap((written) => {
    const source = join(scope.root, written);
    const path = relative(root, source);
    const isIgnored = files.ignored.some(
      (one) => one === path || (one.endsWith('/') && `${path}/`.startsWith(one)) || one.startsWith(`${path}/`),
    );
    const isPackages = PACKAGE_FOLDERS.includes(basename(path));
    return !/^[~/]/.test(written) && isIgnored && !isPackages && entryAt(source) && realTarget(source) === source
      ? { path, source }
      : [];
  });
}
