import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Passage } from '../../../runtime/extensions/types.js';
import { get } from '../shared/api.js';
import { Card, Scrollable, Switch } from '../shared/components.js';
import { SourceView, showHidden } from './code.js';
import { ArtifactDiff } from './diff.js';
import { Markdown } from './markdown.js';

type DisplayMode = 'Changes' | 'Rendered' | 'Source';

interface DocumentProps {
  path: string;
  text?: string;
  change?: { before?: string; after?: string };
}

/** An artifact. With `change`, it first shows the difference from the version that the reviewer last saw. */
export function Document({ path, text, change }: DocumentProps): VNode {
  const modes: DisplayMode[] = [
    ...(change ? (['Changes'] as const) : []),
    ...(/\.(md|markdown)$/i.test(path) ? (['Rendered'] as const) : []),
    'Source',
  ];
  const [picked, pick] = useState<DisplayMode>();
  const mode = picked ?? modes[0] ?? 'Source';
  return (
    <Card
      title={showHidden(path)}
      aside={modes.length > 1 && <Switch label={`How to show ${path}`} choices={modes} value={mode} onPick={pick} />}
    >
      {mode === 'Changes' ? (
        <ArtifactDiff path={path} {...change} />
      ) : text === undefined ? (
        <p class="padded dim">It is gone, is not text, or is too large to show.</p>
      ) : mode === 'Rendered' ? (
        <Markdown path={path} text={text} />
      ) : (
        <SourceView path={path} text={text} />
      )}
    </Card>
  );
}

/** An artifact that is fetched by its path. */
export function FetchedDocument({ run, path }: { run: string; path: string }): VNode {
  const [file, setFile] = useState<{ text?: string }>();
  useEffect(() => {
    get<{ text: string }>(`runs/${run}/artifact?path=${encodeURIComponent(path)}`).then(setFile, () => setFile({}));
  }, [run, path]);
  return file ? <Document path={path} text={file.text} /> : <p class="dim">Loading…</p>;
}

/** The tables and text that extensions add to a review or a widget. */
export function ExtensionViews({ views = [] }: { views?: Passage[] }): VNode {
  return (
    <>
      {views.map(({ title, body, table }) => (
        <Card key={title} title={title}>
          {table?.caption && <p class="padded dim">{table.caption}</p>}
          {table ? <Table title={title} {...table} /> : <Markdown text={body} />}
        </Card>
      ))}
    </>
  );
}

function Table({ title, columns, rows }: { title: string } & NonNullable<Passage['table']>): VNode {
  const heading = (name: string): VNode => <th scope="col">{showHidden(name)}</th>;
  const cell = (text: string | null): VNode => <td>{text === null ? <i class="dim">NULL</i> : showHidden(text)}</td>;
  return (
    <Scrollable label={title}>
      <table class="rows">
        <thead>
          <tr>{columns.map(heading)}</tr>
        </thead>
        <tbody>
          {rows.map((cells, row) => (
            <tr key={row}>{cells.map(cell)}</tr>
          ))}
        </tbody>
      </table>
    </Scrollable>
  );
}
