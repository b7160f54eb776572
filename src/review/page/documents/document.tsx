import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Passage } from '../../../runtime/extensions/types.js';
import { get } from '../shared/api.js';
import { Card, Switch, Wide } from '../shared/components.js';
import { Source, visible } from './code.js';
import { Changes } from './diff.js';
import { Markdown } from './markdown.js';

type Form = 'Changes' | 'Rendered' | 'Source';

/** An artifact. With `change`, it opens on what differs from the version that the person last saw. */
export function Document({
  path,
  text,
  change,
}: {
  path: string;
  text?: string;
  change?: { before?: string; after?: string };
}): VNode {
  const forms: Form[] = [
    ...(change ? (['Changes'] as const) : []),
    ...(/\.(md|markdown)$/i.test(path) ? (['Rendered'] as const) : []),
    'Source',
  ];
  const [picked, pick] = useState<Form>();
  const form = picked ?? forms[0] ?? 'Source';
  return (
    <Card
      title={visible(path)}
      aside={forms.length > 1 && <Switch label={`How to show ${path}`} choices={forms} value={form} onPick={pick} />}
    >
      {form === 'Changes' ? (
        <Changes path={path} {...change} />
      ) : text === undefined ? (
        <p class="padded dim">It is gone, is not text, or is too large to show.</p>
      ) : form === 'Rendered' ? (
        <Markdown path={path} text={text} />
      ) : (
        <Source path={path} text={text} />
      )}
    </Card>
  );
}

export function FetchedDocument({ run, path }: { run: string; path: string }): VNode {
  const [file, setFile] = useState<{ text?: string }>();
  useEffect(() => {
    get<{ text: string }>(`runs/${run}/artifact?path=${encodeURIComponent(path)}`).then(setFile, () => setFile({}));
  }, [run, path]);
  return file ? <Document path={path} text={file.text} /> : <p class="dim">Loading…</p>;
}

/** What extensions show. */
export function Views({ views = [] }: { views?: Passage[] }): VNode {
  return (
    <>
      {views.map(({ title, body, table }) => (
        <Card key={title} title={title}>
          {table?.caption && <p class="padded dim">{table.caption}</p>}
          {table ? (
            <Wide label={title}>
              <table class="rows">
                <thead>
                  <tr>
                    {table.columns.map((name, at) => (
                      <th key={at} scope="col">
                        {visible(name)}
                      </th>
                    ))}
                  </tr>
                </thead>
                <tbody>
                  {table.rows.map((cells, row) => (
                    <tr key={row}>
                      {cells.map((cell, at) => (
                        <td key={at}>{cell === null ? <i class="dim">NULL</i> : visible(cell)}</td>
                      ))}
                    </tr>
                  ))}
                </tbody>
              </table>
            </Wide>
          ) : (
            <Markdown text={body} />
          )}
        </Card>
      ))}
    </>
  );
}
