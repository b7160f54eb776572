import type { VNode } from 'preact';
import { useId, useState } from 'preact/hooks';
import { plural } from '../../../base/text/plural.js';
import type { LineMark } from '../../../runtime/extensions/passage.js';
import { Button, Card } from '../shared/components.js';
import { showHidden } from '../shared/text.js';
import { CodeLines } from './code.js';
import type { FilePatch } from './patch.js';

/** A file starts collapsed if it is long, so that it does not bury the short ones, or if the page is already full. */
const OPEN_LINES = { file: 400, page: 3000 };

interface CodeDiffProps {
  /** Tells this run's "viewed" marks from another's. */
  scope: string;
  files: FilePatch[];
  marks: LineMark[];
  /** A remark on each of some files, by path. */
  badges?: Map<string, string>;
}

/** A git diff: a list of its files with totals, and then a card for each. */
export function CodeDiff({ scope, files, marks, badges }: CodeDiffProps): VNode {
  const id = useId();
  let room = OPEN_LINES.page;
  const large = files.filter(({ lines }) => {
    if (lines.length > Math.min(room, OPEN_LINES.file)) return true;
    room -= lines.length;
    return false;
  });
  const total = (key: 'added' | 'removed'): number => files.reduce((sum, file) => sum + file[key], 0);
  const marksOn = ({ path }: FilePatch): LineMark[] => marks.filter(({ file }) => file === path);
  const title = `${plural(files.length, 'file')} changed`;
  return (
    <>
      {files.length > 1 && (
        <Card title={title} aside={<Totals added={total('added')} removed={total('removed')} />}>
          <ul class="file-list">
            {files.map((file, at) => (
              <li key={file.path}>
                <Button onClick={() => document.getElementById(`${id}-${at}`)?.scrollIntoView()}>
                  {showHidden(file.path)}
                </Button>
                {marksOn(file).length > 0 && (
                  <span class="badge warning">{plural(marksOn(file).length, 'finding')}</span>
                )}
                <Totals {...file} />
              </li>
            ))}
          </ul>
        </Card>
      )}
      {large.length > 0 && (
        <p class="notice">
          This change is large. Collapsed below: {large.length} of {plural(files.length, 'file')}.
        </p>
      )}
      {files.map((file, at) => (
        <FileDiff
          key={`${file.path} ${file.version}`}
          id={`${id}-${at}`}
          file={file}
          marks={marksOn(file)}
          badge={badges?.get(file.path)}
          isLarge={large.includes(file)}
          viewedKey={`viewed ${scope} ${file.path} ${file.version}`}
        />
      ))}
    </>
  );
}

function Totals({ added, removed }: Pick<FilePatch, 'added' | 'removed'>): VNode {
  return (
    <span class="totals">
      <span class="plus">+{added.toLocaleString('en')}</span> <span class="minus">−{removed.toLocaleString('en')}</span>
    </span>
  );
}

interface FileDiffProps {
  id: string;
  file: FilePatch;
  marks: LineMark[];
  badge?: string;
  isLarge: boolean;
  viewedKey: string;
}

function FileDiff({ id, file, marks, badge, isLarge, viewedKey }: FileDiffProps): VNode {
  const { path, about, lines } = file;
  const [isViewed, setViewed] = useState(() => sessionStorage.getItem(viewedKey) !== null);
  const [isOpen, setOpen] = useState(!isLarge && !isViewed);
  const toggleViewed = (): void => {
    if (isViewed) sessionStorage.removeItem(viewedKey);
    else sessionStorage.setItem(viewedKey, '');
    setViewed(!isViewed);
    setOpen(isViewed);
    // Collapsing a file from its middle would otherwise leave the reader far below the next one.
    requestAnimationFrame(() => document.getElementById(id)?.scrollIntoView({ block: 'nearest' }));
  };
  const aside = (
    <>
      {badge && <span class="badge warning">{badge}</span>}
      {about && <span class="dim">{showHidden(about)}</span>}
      <Totals {...file} />
      <label class="check">
        <input type="checkbox" aria-label={`Viewed ${path}`} checked={isViewed} onChange={toggleViewed} /> Viewed
      </label>
    </>
  );
  return (
    <Card id={id} title={showHidden(path)} aside={aside} toggle={{ isOpen, onToggle: () => setOpen(!isOpen) }}>
      <CodeLines path={path} lines={lines} marks={marks} isCollapsed={!isOpen} />
    </Card>
  );
}
