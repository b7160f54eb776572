import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Passage, PassageTable } from '../../../runtime/extensions/passage.js';
import { save } from '../shared/api.js';
import { Button, Card, Scrollable } from '../shared/components.js';
import { showHidden } from '../shared/text.js';
import { Chart } from './chart.js';
import { Markdown } from './markdown.js';

/** A longer cell may wrap. */
const SHORT_CELL = 32;

/** The tables, lists and text that extensions add to a review, a widget or a result. */
export function Passages({ run, passages = [] }: { run: string; passages?: Passage[] }): VNode {
  return (
    <>
      {passages.map((passage) => (
        <PassageCard key={passage.title} run={run} {...passage} />
      ))}
    </>
  );
}

function PassageCard({ run, title, body, table, items, tone, downloads }: Passage & { run: string }): VNode {
  const [{ busy, error }, setDownload] = useState<{ busy?: boolean; error?: string }>({});
  const download = (name: string): void => {
    setDownload({ busy: true });
    save(`runs/${run}/export?name=${encodeURIComponent(name)}`, `${run}-${name}`).then(
      () => setDownload({}),
      ({ message }: Error) => setDownload({ error: message }),
    );
  };
  const buttons = downloads?.map(({ label, name }) => (
    <Button key={name} class="small" disabled={busy} aria-label={`Download ${label}`} onClick={() => download(name)}>
      ↓ {label}
    </Button>
  ));
  return (
    <Card title={title} tone={tone} aside={buttons}>
      {error && (
        <p class="remark bad" role="alert">
          {error}
        </p>
      )}
      {table?.caption && <p class="padded caption">{table.caption}</p>}
      {table?.chart && <Chart {...table} chart={table.chart} />}
      {table ? (
        <Table title={title} {...table} />
      ) : items ? (
        <ul class="items">
          {items.map((item) => (
            <li key={item} dir="auto">
              {showHidden(item)}
            </li>
          ))}
        </ul>
      ) : (
        <Markdown text={body} />
      )}
    </Card>
  );
}

/** Plain cells under a header that stays in view. Columns of numbers are aligned to the right. */
export function Table({ title, columns, rows, tones }: { title: string } & PassageTable): VNode {
  const isNumeric = columns.map(
    (_, at) => rows.some((row) => row[at]) && rows.every((row) => /^([-$]?\d[\d.,]*[KM]?)?$/.test(row[at] ?? '')),
  );
  const classOf = (text: string | null, at: number): string =>
    isNumeric[at] ? 'numeric' : (text?.length ?? 0) > SHORT_CELL ? 'long' : '';
  return (
    <Scrollable label={title}>
      <table class="rows">
        <thead>
          <tr>
            {columns.map((name, at) => (
              <th key={at} scope="col" dir="auto" class={classOf(name, at)}>
                {showHidden(name)}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((cells, row) => (
            <tr key={row} class={tones?.[row] ?? undefined}>
              {cells.map((text, at) => (
                <td key={at} dir="auto" class={classOf(text, at)}>
                  {text === null ? <i class="dim">NULL</i> : showHidden(text)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Scrollable>
  );
}
