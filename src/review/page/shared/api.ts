import { useEffect, useRef, useState } from 'preact/hooks';
import type { ReviewerCommand } from '../../../engine/commands.js';
import type { Result } from '../../../runtime/result.js';

type Unsigned<Command> = Command extends unknown ? Omit<Command, 'by'> : never;
export type Order = Unsigned<ReviewerCommand>;

/** Resolves to whether the command was accepted. If not, the person has been told why. */
export type SendCommand = (order: Order) => Promise<boolean>;

/** `refused` is for good: the server has another token now. */
export type Link = 'live' | 'lost' | 'refused';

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

export const get = <T>(path: string): Promise<T> => call<T>(path);
export const send = (run: string, order: Order, seen: number): Promise<Result> =>
  call(`runs/${run}/commands`, { ...order, seen });

/** Follows a stream of events. The browser resumes it by itself after a break. */
export function useStream(path: string, handlers: Record<string, (data: never) => void>): Link {
  const [link, setLink] = useState<Link>('live');
  const latest = useRef(handlers);
  latest.current = handlers;
  useEffect(() => {
    const source = new EventSource(`api/${path}?token=${token}`);
    for (const name of Object.keys(latest.current))
      source.addEventListener(name, ({ data }) => latest.current[name]?.(JSON.parse(data) as never));
    source.onopen = () => setLink('live');
    source.onerror = () => setLink(source.readyState === EventSource.CLOSED ? 'refused' : 'lost');
    return () => source.close();
  }, [path]);
  return link;
}
