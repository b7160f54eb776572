import { csvParseRows } from 'd3-dsv';
import type { VNode } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { plural } from '../../../base/text/plural.js';
import { downloadUrl, get, hasToken, isTeamPage, save } from '../shared/api.js';
import { Card, Switch } from '../shared/components.js';
import { showHidden } from '../shared/text.js';
import { CodeLines } from './code.js';
import { Markdown } from './markdown.js';
import { Table } from './passages.js';
import { linesOfChange, linesOfText } from './patch.js';

type DisplayMode = 'Changes' | 'Rendered' | 'Table' | 'Source';

const TABLE_ROWS = 500;

interface DocumentProps {
  run: string;
  path: string;
  text?: string;
  /** Its difference from an earlier version. */
  change?: { before?: string; after?: string };
  /** Whether a person has seen that version, so that it opens on the difference. */
  startsOnChange?: boolean;
  startsCollapsed?: boolean;
}

/** An artifact: rendered, as source, or as its difference from an earlier version. */
export function Document({ run, path, text, change, startsOnChange, startsCollapsed }: DocumentProps): VNode {
  const whole: DisplayMode[] = /\.(md|markdown)$/i.test(path)
    ? ['Rendered', 'Source']
    : /\.csv$/i.test(path)
      ? ['Table', 'Source']
      : ['Source'];
  const modes: DisplayMode[] = change ? ['Changes', ...whole] : whole;
  const [picked, pick] = useState<DisplayMode>();
  const [isOpen, setOpen] = useState(!startsCollapsed);
  const mode = picked ?? (startsOnChange ? modes : whole)[0] ?? 'Source';
  const lines = useMemo(
    () => (mode === 'Changes' ? linesOfChange(change?.before, change?.after) : linesOfText(text ?? '')),
    [mode, text, change?.before, change?.after],
  );
  // A person's own token goes in no address, where logs would keep it.
  const download = (event: Event): void => {
    if (!isTeamPage || !hasToken()) return;
    event.preventDefault();
    void save(`runs/${run}/download?path=${encodeURIComponent(path)}`, path.slice(path.lastIndexOf('/') + 1));
  };
  const aside = (
    <>
      {isOpen && modes.length > 1 && (
        <Switch label={`How to show ${path}`} choices={modes} value={mode} onPick={pick} />
      )}
      <a href={downloadUrl(run, path)} download onClick={download} aria-label={`Download ${path}`}>
        Download
      </a>
    </>
  );
  const problem =
    mode === 'Changes'
      ? lines.length === 0 && 'It has changed, but the difference cannot be shown. Read the whole file.'
      : text === undefined && 'It is gone, is not text, or is too large to show.';
  return (
    <Card title={showHidden(path)} aside={aside} toggle={{ isOpen, onToggle: () => setOpen(!isOpen) }}>
      {problem && isOpen ? (
        <p class="padded dim">{problem}</p>
      ) : mode === 'Table' && isOpen ? (
        <CsvTable path={path} text={text ?? ''} />
      ) : mode === 'Rendered' && isOpen ? (
        <Markdown path={path} text={text ?? ''} />
      ) : (
        <CodeLines path={path} lines={lines} isCollapsed={!isOpen} />
      )}
    </Card>
  );
}

function CsvTable({ path, text }: { path: string; text: string }): VNode {
  const [columns = [], ...rows] = useMemo(() => csvParseRows(text), [text]);
  return (
    <>
      {rows.length > TABLE_ROWS && (
        <p class="padded dim">
          The first {TABLE_ROWS} of {plural(rows.length, 'row')}.
        </p>
      )}
      <Table title={path} columns={columns} rows={rows.slice(0, TABLE_ROWS)} />
    </>
  );
}

/** An artifact that is fetched by its path. */
export function FetchedDocument({ run, path }: { run: string; path: string }): VNode {
  const [file, setFile] = useState<{ text?: string }>();
  useEffect(() => {
    get<{ text: string }>(`runs/${run}/artifact?path=${encodeURIComponent(path)}`).then(setFile, () => setFile({}));
  }, [run, path]);
  return file ? <Document run={run} path={path} text={file.text} /> : <p class="dim">Loading…</p>;
}
