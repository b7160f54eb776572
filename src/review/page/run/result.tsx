import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { formatCost, formatTokens, type Usage } from '../../../base/usage.js';
import type { AgentActivity } from '../../server/activity.js';
import type { RunView } from '../../server/run-view.js';
import type { TimelineEntry } from '../../server/timeline.js';
import { Passages, Table } from '../documents/passages.js';
import { filesOfDiff } from '../documents/patch.js';
import { Card, Timestamp } from '../shared/components.js';
import { showHidden } from '../shared/text.js';
import { FollowUpForm } from '../start.js';
import { CodeChanges, DriftNotice } from './code-changes.js';
import { formKey } from './unsent.js';

interface RunResultProps {
  run: RunView;
  entries: TimelineEntry[];
  activity?: AgentActivity;
  canStart: boolean;
}

/** What a complete run produced, who approved it, and what it cost. */
export function RunResult({ run, entries, activity, canStart }: RunResultProps): VNode {
  const { diff, drifted, result } = run.evidence;
  const files = useMemo(() => filesOfDiff(diff), [diff]);
  const isQuestion = run.decisions.some(({ type }) => type === 'sql_approved');
  return (
    <>
      {drifted && (
        <DriftNotice title="The code has changed since this run ended" paths={drifted}>
          The diff below is the one that it ended with.
        </DriftNotice>
      )}
      {!drifted && files.length > 0 && <p class="dim">The code has not changed since this run ended.</p>}
      <Passages run={run.id} passages={result} />
      {isQuestion && canStart && <FollowUpForm from={run.id} draft={formKey(run, FOLLOW_UP)} />}
      {diff !== undefined && <CodeChanges run={run} whole={files} passages={result} />}
      <Approvals run={run} entries={entries} />
      {activity && activity.phases.length > 0 && <Cost run={run} activity={activity} />}
    </>
  );
}

/** The name of the form for a follow-up question. */
export const FOLLOW_UP = 'Follow-up question';

function Approvals({ run, entries }: Pick<RunResultProps, 'run' | 'entries'>): VNode {
  const approved = run.phases.filter(({ state }) => state === 'approved');
  const rows = approved.flatMap(({ id, name, by }) => {
    const approval = by
      ? entries.findLast(({ event, phase }) => event === 'phase.approved' && phase === id)
      : undefined;
    const confirmations = run.decisions.filter(({ phase, artifact }) => phase === id && artifact);
    return [
      ...confirmations.map(({ seq, actor, artifact }) => ({
        id,
        seq,
        text: `${actor} confirmed ${artifact} (${name})`,
      })),
      ...(approval ? [{ id, seq: approval.seq, text: `${by} approved ${name}` }] : []),
    ];
  });
  const others = approved.filter(({ id }) => !rows.some((row) => row.id === id)).map(({ name }) => name);
  return (
    <Card title="Who approved what">
      <ol class="timeline">
        {rows.map(({ seq, text }) => {
          const at = entries.find((entry) => entry.seq === seq)?.at;
          return (
            <li key={seq}>
              {at && <Timestamp at={at} />}
              <span>{showHidden(text)}</span>
            </li>
          );
        })}
      </ol>
      {others.length > 0 && <p class="padded dim">Passed by their gates alone: {others.join(', ')}.</p>}
    </Card>
  );
}

function Cost({ run, activity }: { run: RunView; activity: AgentActivity }): VNode {
  const row = (name: string, usage: Usage): string[] => [
    name,
    String(usage.turns),
    formatTokens(usage.input + usage.output),
    formatCost(usage) || 'No price reported',
  ];
  const nameOf = (phase: string): string => run.phases.find(({ id }) => id === phase)?.name ?? phase;
  const rows = [...activity.phases.map(({ phase, usage }) => row(nameOf(phase), usage)), row('In all', activity.usage)];
  return (
    <Card title="Cost by phase">
      <Table title="Cost by phase" columns={['Phase', 'Turns', 'Tokens', 'Cost']} rows={rows} />
    </Card>
  );
}
