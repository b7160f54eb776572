// How the team's page knows who someone is.
import { BlockList, isIP } from 'node:net';
import { RunthroughError } from '../../base/errors.js';
import type { Person } from '../../engine/commands.js';
import type { Runtime } from '../../runtime/runtime.js';
import { ownerOfToken } from '../../store/postgres/admin.js';

/** What a request says about its sender. */
export interface Credentials {
  bearer?: string;
  /** The token in its address. */
  queryToken?: string;
  header(name: string): string | undefined;
  /** The address that it came from. */
  peer: string;
}

/** Resolves to the person behind a request, or else to why it is refused. */
export type SignIn = (credentials: Credentials) => Promise<Person | { status: 401 | 403; message: string }>;

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4');

/** Each person has a token of their own. It is looked up at each request, so that one which is revoked ends at once. */
export function tokenSignIn(runtime: Runtime): SignIn {
  return async ({ bearer }) => {
    const name = bearer && runtime.shared && (await ownerOfToken(runtime.shared.database, bearer));
    return name
      ? runtime.teamMember(name)
      : { status: 401, message: 'The token is missing or wrong. Sign in with your own.' };
  };
}

/** A proxy signs people in, and names them in a header. That is believed only from the proxy, and only for reviewers. */
export function proxySignIn(runtime: Runtime, header: string, proxies: string[]): SignIn {
  if (!/^[\w-]+$/.test(header))
    throw new RunthroughError('usage', "Give --user-header a header's name, such as X-Forwarded-User.");
  const trusted = new BlockList();
  for (const proxy of proxies) {
    const [address = '', bits] = proxy.split('/');
    const most = isIP(address) === 6 ? 128 : 32;
    if (!isIP(address) || !/^\d+$/.test(bits ?? '0') || Number(bits) > most)
      throw new RunthroughError(
        'usage',
        `Give --proxy an IP address or a range, such as 10.0.0.0/24, and not "${proxy}".`,
      );
    trusted.addSubnet(address, Number(bits ?? most), familyOf(address));
  }
  return async ({ header: read, peer }) => {
    if (!isIP(peer) || !trusted.check(peer, familyOf(peer)))
      return {
        status: 403,
        message:
          'This page is reached only through its sign-in proxy. If that has moved, give its address with --proxy.',
      };
    // Node reads a header's bytes as Latin-1, and proxies send UTF-8.
    const name = Buffer.from(read(header) ?? '', 'latin1')
      .toString()
      .trim();
    if (!name) return { status: 403, message: `The proxy did not say who you are in the header ${header}.` };
    return (await runtime.isReviewer({ name }))
      ? { name }
      : { status: 403, message: `"${name}" is not among this project's reviewers.` };
  };
}
