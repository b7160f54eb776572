import { useEffect, useRef, useState } from 'preact/hooks';
import type { ReviewerAction } from '../../../engine/commands.js';

/** Sends a command, and resolves to whether it was accepted. If not, the page has shown the reason. */
export type SendAction = (command: ReviewerAction) => Promise<boolean>;

/** Whether the server answers. `refused` means that it does not accept the token. */
export type ConnectionState = 'live' | 'lost' | 'refused';

const POLL_MS = { visible: 400, hidden: 3000 };
const addressToken = new URLSearchParams(location.search).get('token');
const TOKEN_KEY = 'token';

/** Whether this is a team's page, where each person signs in, and not one person's, whose address has the token. */
export const isTeamPage = addressToken === null;

/** Whether this browser has a person's token. Behind a sign-in proxy, it needs none. */
export const hasToken = (): boolean => localStorage.getItem(TOKEN_KEY) !== null;

/** Keeps a person's token in this browser, or forgets it, and loads the page again. */
export function setToken(token?: string): void {
  if (token) localStorage.setItem(TOKEN_KEY, token);
  else localStorage.removeItem(TOKEN_KEY);
  location.reload();
}

class ApiError extends Error {
  constructor(
    message: string,
    readonly connection: ConnectionState,
  ) {
    super(message);
  }
}

async function request(path: string, body?: object): Promise<Response> {
  const token = addressToken ?? localStorage.getItem(TOKEN_KEY);
  const headers = { ...(token && { authorization: `Bearer ${token}` }), 'content-type': 'application/json' };
  const response = await fetch(`api/${path}`, {
    method: body ? 'POST' : 'GET',
    headers,
    body: JSON.stringify(body),
  }).catch(() => {
    throw new ApiError(
      `The server cannot be reached.${isTeamPage ? '' : ' Start it again with "runthrough review".'}`,
      'lost',
    );
  });
  // A refused command has the status 409, and its result says why.
  if (response.ok || response.status === 409) return response;
  const { error } = await response.json().catch(() => ({}));
  const connection = response.status === 401 ? 'refused' : error ? 'live' : 'lost';
  throw new ApiError(error?.message ?? `The server answered ${response.status}.`, connection);
}

/** Fetches a path of the API. Rejects with a message for the reviewer. */
export const get = async <T>(path: string): Promise<T> => (await request(path)).json();

/** Posts JSON to a path of the API. Rejects with a message for the reviewer. */
export const post = async <T>(path: string, body: object = {}): Promise<T> => (await request(path, body)).json();

/** The address of an artifact as an attachment. */
export const downloadUrl = (run: string, path: string): string =>
  `api/runs/${run}/download?path=${encodeURIComponent(path)}${isTeamPage ? '' : `&token=${addressToken}`}`;

/** Saves what a path returns as a file. Unlike a link, it can report an error. */
export async function save(path: string, name: string): Promise<void> {
  const href = URL.createObjectURL(await (await request(path)).blob());
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Calls `poll` again and again while the component is mounted. `error` is why the last call failed, if the server said. */
export function usePolling(poll: () => Promise<void>): { connection: ConnectionState; error: string } {
  const [connection, setConnection] = useState<ConnectionState>('live');
  const [error, setError] = useState('');
  const latest = useRef(poll);
  latest.current = poll;
  useEffect(() => {
    let [timer, isMounted] = [0, true];
    const next = async (): Promise<void> => {
      const failure = await latest.current().catch((thrown: ApiError) => thrown);
      const state = failure?.connection ?? 'live';
      setConnection(state);
      setError(failure && state === 'live' ? failure.message : '');
      if (isMounted) timer = window.setTimeout(next, document.hidden ? POLL_MS.hidden : POLL_MS.visible);
    };
    void next();
    return () => {
      isMounted = false;
      clearTimeout(timer);
    };
  }, []);
  return { connection, error };
}
