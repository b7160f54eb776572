// GitHub's REST API for one repository, at the HTTP level, written from its documentation. It serves under /api/v3, as Enterprise does.
import { createHash } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { listening } from './fake-services.js';

const TOKEN = 'the-token-for-github';

/** `faults` are tried on each request, and one that gives `{ answer: [status, body, headers] }` answers it. With `after`, the request is carried out first. With `cut`, the usual answer breaks off. `origin` is the project that holds its bare repository. */
export async function github({ title = 'Add a --quiet flag', body = null, skewMs = 0, origin } = {}) {
  let ids = 1000;
  const now = () => new Date(Date.now() + skewMs).toISOString().replace(/\.\d+/, '');
  const hub = {
    labels: ['bug'],
    comments: [],
    pulls: [],
    reviews: [],
    requests: [],
    faults: [],
    /** Each request that a route answered, with the answer. */
    exchanges: [],
    /** The issues other than 12, by number. */
    issues: {},
    open(number, text, more) {
      hub.issues[number] = {
        number,
        title: text,
        body: '',
        labels: [],
        comments: [],
        events: [],
        lastEditedAt: null,
        ...more,
      };
      return hub.issues[number];
    },
    label(number, login, name) {
      hub.issues[number].labels = [...new Set([...hub.issues[number].labels, name])];
      hub.issues[number].events.push({
        __typename: 'LabeledEvent',
        createdAt: now(),
        actor: { login },
        label: { name },
      });
    },
    jobs: [],
    statuses: [],
    /** Makes a job of Actions fail on the last commit of the newest pull request. */
    fail: (name, log, step = 'Test') => hub.jobs.push({ id: ++ids, name, log, step, sha: headOf(hub.pulls.at(-1)) }),
    /** Presses the button that merges the newest pull request. */
    merge(login) {
      const pull = hub.pulls.at(-1);
      const sha = headOf(pull);
      mergeInOrigin(pull.base, pull.head);
      Object.assign(pull, { state: 'closed', sha, merged_at: now(), merged_by: { login } });
    },
    /** Presses "Update branch". */
    updateBranch: () => mergeInOrigin(hub.pulls.at(-1).head, hub.pulls.at(-1).base),
    comment(login, words, more, { comments } = hub) {
      const at = now();
      comments.push({ id: ++ids, user: { login }, body: words, created_at: at, updated_at: at, ...more });
      return comments.at(-1);
    },
    review: (login, state, commit_id, more) =>
      hub.reviews.push({ id: ++ids, user: { login }, state, commit_id, body: '', submitted_at: now(), ...more }),
    posted: () => hub.comments.filter(({ user }) => user.login === 'owner-of-the-token').map((one) => one.body),
  };
  const git = (...args) => origin.git(...args).trim();
  const headOf = (pull) => pull.sha ?? git('rev-parse', pull.head);
  function mergeInOrigin(into, from) {
    const commit = git(
      'commit-tree',
      '-p',
      into,
      '-p',
      from,
      '-m',
      'Merge',
      git('merge-tree', '--write-tree', into, from),
    );
    git('update-ref', `refs/heads/${into}`, commit);
  }
  function isMergeable({ base, head }) {
    try {
      return git('branch', '--list', base) === '' || git('merge-tree', '--write-tree', base, head) !== '';
    } catch {
      return false;
    }
  }
  const pullOf = (number) => hub.pulls[number - 40];
  const listed = ({ head, base, sha, merged_by, ...pull }) => ({
    merged_at: null,
    ...pull,
    head: { ref: head, sha: headOf({ head, sha }) },
    base: { ref: base },
  });
  const whole = (pull) => pull && { ...listed(pull), mergeable: isMergeable(pull), merged_by: pull.merged_by ?? null };
  const failed = { status: 'completed', conclusion: 'failure' };
  const issueOf = (number) => (number === '12' ? hub : hub.issues[number]);
  const named = (labels) => labels?.map((name) => ({ name }));
  const asListed = ({ number, title: text, body: words, labels, events }) => ({
    number,
    title: text,
    body: words,
    labels: named(labels),
    updated_at: String(events.length),
  });
  const routes = {
    'GET /issues': (_, query) =>
      Object.values(hub.issues)
        .filter(({ labels }) => labels.includes(query.get('labels')))
        .map(asListed),
    'POST /api/graphql': ({ variables }) => {
      const { title: text, body: words, lastEditedAt, events } = hub.issues[variables.number];
      return {
        data: { repository: { issue: { title: text, body: words, lastEditedAt, timelineItems: { nodes: events } } } },
      };
    },
    'GET /commits': () => [],
    'GET /actions/runs': (_, query) => ({
      workflow_runs: hub.jobs.filter(({ sha }) => sha === query.get('head_sha')).map(({ id }) => ({ id, ...failed })),
    }),
    'GET /actions/runs/(\\d+)/jobs': (_, run) => ({
      jobs: hub.jobs
        .filter(({ id }) => id === Number(run))
        .map(({ id, name, step }) => ({ id, name, ...failed, steps: [{ name: step, ...failed }] })),
    }),
    'GET /commits/(\\w+)/check-runs': () => ({ check_runs: [] }),
    'GET /commits/(\\w+)/status': (_, commit) => ({
      statuses: hub.statuses.filter(({ sha }) => sha === commit).map(({ sha, ...status }) => status),
    }),
    'GET ': () => ({ default_branch: 'trunk' }),
    'GET /issues/12': () => ({ number: 12, title, body }),
    'GET /issues/13': () => ({ number: 13, title, pull_request: {} }),
    'GET /issues/(\\d+)': (_, number) => hub.issues[number] && asListed(hub.issues[number]),
    'GET /issues/(\\d+)/labels': (_, number) => named(issueOf(number)?.labels),
    'POST /issues/(\\d+)/labels': ({ labels }, number) => issueOf(number)?.labels.push(...labels) && [],
    'DELETE /issues/(\\d+)/labels/(.+)': (_, number, name) => {
      const { labels } = issueOf(number);
      return labels.includes(name) ? labels.splice(labels.indexOf(name), 1) && [] : undefined;
    },
    'GET /issues/(\\d+)/comments': (_, number) => issueOf(number)?.comments,
    'POST /issues/(\\d+)/comments': (given, number) =>
      hub.comment('owner-of-the-token', given.body, {}, issueOf(number)),
    'GET /pulls': (_, query) =>
      hub.pulls
        .filter(({ head }) => `acme:${head}` === query.get('head'))
        .map(listed)
        .reverse(),
    'POST /pulls': (given) =>
      whole(
        hub.pulls[hub.pulls.push({ ...given, number: 40 + hub.pulls.length, state: 'open', created_at: now() }) - 1],
      ),
    'GET /pulls/(\\d+)': (_, number) => whole(pullOf(number)),
    'PATCH /pulls/(\\d+)': (given, number) => whole(Object.assign(pullOf(number), given)),
    'GET /pulls/\\d+/reviews': () => hub.reviews.map(({ lines, ...review }) => review),
    'GET /pulls/\\d+/comments': () =>
      hub.reviews.flatMap(({ id, lines = [] }) => lines.map((one) => ({ ...one, pull_request_review_id: id }))),
  };

  function answer(request, url, given) {
    if (!request.headers['user-agent']) return [403, { message: 'Request forbidden by administrative rules.' }];
    if (request.headers.authorization !== `Bearer ${TOKEN}`) return [401, { message: 'Bad credentials' }];
    const isEmpty = request.method === 'POST' && Object.keys(given).length === 0;
    if (isEmpty || given?.body?.length > 65_536 || given?.labels?.some((name) => name.length > 50))
      return [422, { message: 'Validation Failed' }];
    const asked = `${request.method} ${url.pathname.replace('/api/v3/repos/acme/shop', '')}`;
    const [, job] = /^GET \/actions\/jobs\/(\d+)\/logs$/.exec(asked) ?? [];
    if (job)
      return [302, undefined, { location: `${url.origin.replace('localhost', request.headers.host)}/logs/${job}` }];
    const [pattern, route] = Object.entries(routes).find(([one]) => new RegExp(`^${one}$`).test(asked)) ?? [];
    const [, part, second] = pattern ? new RegExp(pattern).exec(asked) : [];
    const found = route?.(
      given,
      part ? decodeURIComponent(part) : url.searchParams,
      second && decodeURIComponent(second),
    );
    if (found === undefined) return [404, { message: 'Not Found' }];
    if (request.method !== 'GET') return [request.method === 'POST' && !asked.endsWith('labels') ? 201 : 200, found];
    const [size, page] = [
      Math.min(100, url.searchParams.get('per_page') ?? 30),
      Number(url.searchParams.get('page') ?? 1),
    ];
    const data = Array.isArray(found) ? found.slice((page - 1) * size, page * size) : found;
    const link = found.length > page * size && {
      link: `<${url.pathname}?per_page=${size}&page=${page + 1}>; rel="next"`,
    };
    const etag = `W/"${createHash('md5').update(JSON.stringify(data)).digest('hex')}"`;
    return request.headers['if-none-match'] === etag ? [304, undefined, { etag }] : [200, data, { etag, ...link }];
  }

  const server = createServer(async (request, response) => {
    const url = new URL(request.url, 'http://localhost');
    const log = hub.jobs.find(({ id }) => url.pathname === `/logs/${id}`)?.log;
    if (log) return response.writeHead(200, { 'content-type': 'text/plain' }).end(log);
    const given = JSON.parse((await text(request)) || 'null');
    const line = `${request.method} ${url.pathname}`;
    const fault = hub.faults.map((one) => one(line)).find(Boolean);
    const usual = !fault?.answer || fault.after ? answer(request, url, given) : undefined;
    const [status, data, headers] = fault?.answer ?? usual;
    hub.requests.push(`${status} ${line}`);
    if (!fault && status < 304)
      hub.exchanges.push({ method: request.method, url, given, status, data: structuredClone(data) });
    await fault?.before?.();
    response.writeHead(status, {
      'content-type': 'application/json; charset=utf-8',
      date: new Date(Date.now() + skewMs).toUTCString(),
      ...headers,
    });
    if (fault?.cut) response.write(JSON.stringify(data).slice(0, 1), () => response.destroy());
    else response.end(JSON.stringify(data));
  });
  return Object.assign(hub, {
    env: { GITHUB_API_URL: `http://127.0.0.1:${await listening(server)}/api/v3`, GITHUB_TOKEN: TOKEN },
  });
}

export const DOWN = () => ({ answer: [503, { message: 'Service Unavailable' }] });
