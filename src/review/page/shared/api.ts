import { useEffect, useRef, useState } from 'preact/hooks';
import type { ReviewerAction } from '../../../engine/commands.js';
import type { Result } from '../../../runtime/result.js';

/** Sends a command, and resolves to whether it was accepted. If not, the page has shown the reason. */
export type SendAction = (command: ReviewerAction) => Promise<boolean>;

/** The state of the event stream. `refused` is permanent: the server now has another token. */
export type ConnectionState = 'live' | 'lost' | 'refused';

const token = new URLSearchParams(location.search).get('token') ?? '';

async function call<T>(path: string, body?: object): Promise<T> {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const response = await fetch(`api/${path}`, {
    method: body ? 'POST' : 'GET',
    headers,
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error('The server cannot be reached. Start it again with "runthrough review".');
  });
  const answer = await response.json();
  if (answer.error) throw new Error(answer.error.message);
  return answer;
}

/** Fetches a path of the API. Rejects with a message for the reviewer. */
export const get = <T>(path: string): Promise<T> => call<T>(path);

/** Posts a command. `seen` is the run's seq as the reviewer saw it. */
export const postCommand = (run: string, command: ReviewerAction, seen: number): Promise<Result> =>
  call(`runs/${run}/commands`, { ...command, seen });

/** Subscribes to server-sent events. The browser reconnects by itself after a break. */
export function useStream(path: string, handlers: Record<string, (data: never) => void>): ConnectionState {
  const [connection, setConnection] = useState<ConnectionState>('live');
  const latest = useRef(handlers);
  latest.current = handlers;
  useEffect(() => {
    const source = new EventSource(`api/${path}?token=${token}`);
    for (const name of Object.keys(latest.current))
      source.addEventListener(name, ({ data }) => latest.current[name]?.(JSON.parse(data) as never));
    source.onopen = () => setConnection('live');
    source.onerror = () => setConnection(source.readyState === EventSource.CLOSED ? 'refused' : 'lost');
    return () => source.close();
  }, [path]);
  return connection;
}
