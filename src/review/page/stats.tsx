import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { formatUsage } from '../../base/usage.js';
import type { RunStats } from '../../runtime/views/stats.js';
import { describeCoverage, formatSeconds, type StatsTable, statsTables } from '../../runtime/views/stats-tables.js';
import { get } from './shared/api.js';
import { Card, PageTitle, Scrollable, Switch } from './shared/components.js';
import { showHidden } from './shared/text.js';

const PERIODS = ['7 days', '30 days', '365 days'];

/** Figures across runs, with a chart for each table. */
export function StatsPage(): VNode {
  const [period, setPeriod] = useState('30 days');
  const [{ stats, error }, setResult] = useState<{ stats?: RunStats; error?: string }>({});
  useEffect(() => {
    let isCurrent = true;
    get<RunStats>(`stats?days=${Number.parseInt(period, 10)}`)
      .then(
        (loaded) => ({ stats: loaded }),
        ({ message }: Error) => ({ error: message }),
      )
      .then((result) => isCurrent && setResult(result));
    return () => {
      isCurrent = false;
    };
  }, [period]);
  return (
    <div class="inbox stats">
      <div>
        <PageTitle tab="Stats">Stats</PageTitle>
        <p class="dim" role="status">
          {error ?? (stats ? describeCoverage(stats) : 'Loading…')}
        </p>
      </div>
      <Switch label="Period" choices={PERIODS} value={period} onPick={setPeriod} />
      {stats && stats.runs > 0 && (
        <section>
          <h2>
            {formatSeconds(stats.seconds.working)} working, {formatSeconds(stats.seconds.waiting)} waiting
            {stats.usage.turns > 0 && `, ${formatUsage(stats.usage)}`}
          </h2>
          {statsTables(stats).map((table) => (
            <BarTable key={table.title} {...table} />
          ))}
        </section>
      )}
    </div>
  );
}

/** The bars only repeat the figures beside them, so a screen reader skips them. */
function BarTable({ title, columns, series, rows }: StatsTable): VNode {
  const longest = Math.max(...rows.map(({ bar }) => bar.reduce((sum, length) => sum + length, 0))) || 1;
  return (
    <Card title={title}>
      <Scrollable label={title}>
        <table>
          <thead>
            <tr>
              {columns.map((column) => (
                <th key={column} scope="col">
                  {series.length > 1 && series.includes(column) && <i class={`key series-${series.indexOf(column)}`} />}
                  {column}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map(({ cells: [name = '', ...cells], bar }) => (
              <tr key={[name, ...cells].join()}>
                <th scope="row">
                  {showHidden(name)}
                  <span class="stacked" aria-hidden="true">
                    {bar.map((length, index) => (
                      <i
                        key={series[index]}
                        class={`series-${index}`}
                        style={{ width: `${(100 * length) / longest}%` }}
                      />
                    ))}
                  </span>
                </th>
                {cells.map((cell, index) => (
                  <td key={columns[index + 1]}>{showHidden(cell)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </Scrollable>
    </Card>
  );
}
