import { expect, test } from 'vitest';
import { transcriptOf } from '../../../src/tester/server/agent/transcript.ts';
import { lineOf } from '../../../src/tester/telemetry/log.ts';

const attributes = { correlation_id: 'ab'.repeat(16), task_id: 'T-1' };
const record = { time: new Date(1500), level: 'warning', logger: 'steps', attributes };

test('a record is one line, whatever it holds', () => {
  expect(lineOf({ ...record, body: 'a\nb\x1b[2J' })).toBe(
    `1970-01-01T00:00:01.500Z WARNING steps a\\nb [correlation_id=${'ab'.repeat(16)} task_id=T-1]`,
  );
});

test('a transcript line keeps the ends of long values, and stays within its budget', () => {
  const of = (...content) => transcriptOf({ type: 'assistant', message: { content } });
  const long = `${'a'.repeat(9000)}${'b'.repeat(9000)}`;
  const { blocks } = of(
    { type: 'text', text: long },
    { type: 'tool_use', name: 'Write', id: '1', input: { content: long } },
  );
  expect(blocks[0].text).toMatch(/^a{8000} … .* … b{8000}$/);
  expect(blocks[1]).toEqual({
    tool_use: 'Write',
    id: '1',
    input: { content: expect.stringMatching(/^a{2000} … .* … b{2000}$/) },
  });
  expect(of(...Array(5).fill({ type: 'thinking', thinking: long }))).toEqual({
    event: 'assistant',
    over_budget: true,
    clipped: expect.any(String),
  });
});
