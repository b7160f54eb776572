import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { PassageTable } from '../../../runtime/extensions/passage.js';
import { showHidden } from '../shared/text.js';

type Point = { label: string; value: number | undefined };

interface PlotProps {
  points: Point[];
  /** A value's place between the lowest and the highest, from 0 to 100. The range always includes zero. */
  scale(value: number): number;
  low: number;
  high: number;
}

const format = new Intl.NumberFormat('en', { maximumSignificantDigits: 6 }).format;

/** One column of a table against its labels. The table below it has the same figures as text. */
export function Chart({ columns, rows, chart }: PassageTable & Required<Pick<PassageTable, 'chart'>>): VNode {
  const [column = 0, setColumn] = useState(chart.values[0]);
  const points = rows.map((row): Point => {
    const label = showHidden(row[chart.labels] ?? 'NULL').replace(/ 00:00:00(\+00)?$/, '');
    return { label, value: row[column] === null ? undefined : Number(row[column]) };
  });
  const values = points.map(({ value = 0 }) => value);
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const plot = { points, low, high, scale: (value: number) => (100 * (value - low)) / (high - low || 1) };
  const title = showHidden(`${columns[column]} by ${columns[chart.labels]}`);
  return (
    <figure class="chart">
      <figcaption>
        {title}
        {chart.values.length > 1 && (
          <select
            aria-label="The column to draw"
            onChange={({ currentTarget }) => setColumn(Number(currentTarget.value))}
          >
            {chart.values.map((at) => (
              <option key={at} value={at}>
                {showHidden(columns[at] ?? '')}
              </option>
            ))}
          </select>
        )}
      </figcaption>
      <div role="img" aria-label={`A chart of ${title}`} class={chart.kind === 'bar' ? 'bars' : 'series'}>
        {chart.kind === 'bar' ? <Bars {...plot} /> : <Series {...plot} />}
      </div>
    </figure>
  );
}

function Bars({ points, scale }: PlotProps): VNode {
  return (
    <>
      {points.map(({ label, value }) => {
        const [start, end] = [scale(Math.min(value ?? 0, 0)), scale(Math.max(value ?? 0, 0))];
        return [
          <span key="label" dir="auto" title={label}>
            {label}
          </span>,
          <i key="bar" style={{ marginLeft: `${start}%`, width: `${end - start}%` }} />,
          <b key="value">{value === undefined ? 'NULL' : format(value)}</b>,
        ];
      })}
    </>
  );
}

/** A line over time. A missing period keeps its space, and a NULL leaves a gap. */
function Series({ points, scale, low, high }: PlotProps): VNode {
  const parsed = points.map(({ label }) => Date.parse(label));
  const times = parsed.some(Number.isNaN) ? [...points.keys()] : parsed;
  const [first = 0, last = 0] = [times[0], times.at(-1)];
  const steps = points.map(({ value }, at) => {
    if (value === undefined) return { line: '', dot: '' };
    const place = `${(100 * ((times[at] ?? 0) - first)) / (last - first)} ${100 - scale(value)}`;
    return { line: `${points[at - 1]?.value === undefined ? 'M' : 'L'}${place}`, dot: `M${place}h0` };
  });
  return (
    <>
      <div class="axis y">
        <span>{format(high)}</span>
        <span>{format(low)}</span>
      </div>
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
        <path class="zero" d={`M0 ${100 - scale(0)}H100`} />
        <path d={steps.map(({ line }) => line).join('')} />
        <path class="dots" d={steps.map(({ dot }) => dot).join('')} />
      </svg>
      <div class="axis x">
        <span>{points[0]?.label}</span>
        <span>{points.at(-1)?.label}</span>
      </div>
    </>
  );
}
