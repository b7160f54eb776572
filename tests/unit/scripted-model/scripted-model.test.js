import { expect, onTestFinished, test } from 'vitest';
import { ScriptedModel } from '../../../src/scripted-model/scripted-model.ts';

async function serving(script) {
  const model = await ScriptedModel.start(script);
  onTestFinished(() => model.close());
  const post = (body = {}, path = '/v1/messages', signal = undefined) =>
    fetch(model.url + path, { method: 'POST', body: JSON.stringify(body), signal });
  return { model, post };
}

const broken = (details) => ({ name: 'ScriptBroken', message: expect.stringMatching(details) });

test.each([
  ['one request too many', [{ say: 'Hi' }], (post) => post().then(() => post()), 'Request 2'],
  ['an unknown path', [{ say: 'Hi' }], (post) => post({}, '/v1/embeddings'), 'POST /v1/embeddings'],
  [
    'a request that lacks a text',
    [{ say: 'Hi', expect: ['a\nb', 'c'] }],
    (post) => post({ deep: ['a\nb'] }),
    /Step 1 .*"c"/,
  ],
])('%s breaks the script at once, and tells the client not to retry', async (_, script, ask, message) => {
  const { model, post } = await serving(script);
  const response = await ask(post);
  expect([response.status, response.headers.get('x-should-retry'), model.broken.aborted]).toEqual([500, 'false', true]);
  expect((await response.json()).error.message).toMatch(message);
  expect((await post({ deep: ['a\nb c'] })).status).toBe(500);
  await expect(model.finish()).rejects.toMatchObject(broken(message));
});

test('an unused step fails, and a count of tokens uses none', async () => {
  const { model, post } = await serving([{ say: 'One' }, { say: 'Two' }]);
  await post();
  await post({}, '/v1/messages/count_tokens?beta=true');
  await expect(model.finish()).rejects.toMatchObject(broken(/Step 2 of 2 .*Two/));
});

test.each([
  [[{ sya: 'Hi' }], /script\[0\].*"sya"/],
  [[{}], /script\[0\].*"say"/],
  [[{ fault: 418 }], /script\[0\]\.fault/],
  [[{ say: 'Hi', fault: 500 }], /script\[0\].*"say".*"fault"/],
])('the script %j is refused', (script, message) =>
  expect(ScriptedModel.start(script)).rejects.toMatchObject({ code: 'usage', message: expect.stringMatching(message) }),
);

test.each([true, false])('each injected fault happens, with stream %s', async (stream) => {
  const { model, post } = await serving([429, 500, 'cut', 'stall'].map((fault) => ({ fault })));
  expect([(await post({ stream })).status, (await post({ stream })).status]).toEqual([429, 500]);
  await expect((await post({ stream })).text()).rejects.toThrow('terminated');
  const arrived = model.nextRequest();
  const stalled = expect(post({ stream })).rejects.toThrow('fetch failed');
  await arrived;
  await model.finish();
  await stalled;
});

test('sessions at the same time take their own steps in order, and none passes a step that is for anyone', async () => {
  const steps = [
    { say: 'a1', for: 'alpha' },
    { say: 'a2', for: 'alpha' },
    { say: 'b1', for: 'beta' },
    { say: 'any' },
    { say: 'b2', for: 'beta' },
  ];
  const { model, post } = await serving(steps);
  const said = async (session) => (await (await post({ session })).json()).content?.[0].text;
  expect([await said('beta'), await said('alpha'), await said('beta')]).toEqual(['b1', 'a1', undefined]);
  await expect(model.finish()).rejects.toMatchObject(broken('Request 3'));
});
