/** What a project opens in the sandbox beyond the defaults. Paths are absolute, from `~/`, or from the project root. */
export interface SandboxSettings {
  network: string[] | 'all';
  ports: number[];
  read: string[];
  write: string[];
}

/** The settings of a project that opens nothing beyond the defaults. */
export const DEFAULT_SANDBOX: SandboxSettings = { network: [], ports: [], read: [], write: [] };

/** What a reviewer can allow in the sandbox. Each is also a key of `AccessByKind`. */
export const ACCESS_KINDS = ['host', 'port', 'read', 'write', 'command'] as const;

/** One thing that the sandbox denied, or that a reviewer allowed. */
export interface Access {
  kind: (typeof ACCESS_KINDS)[number];
  target: string;
}

/** Accesses keyed by kind, as `runthrough allow` takes them. */
export type AccessByKind = { [Kind in Access['kind']]?: Kind extends 'port' ? number : string };

/** The request that would allow one access. */
export function requestFor({ kind, target }: Access): AccessByKind {
  return { [kind]: kind === 'port' ? Number(target) : target };
}

/** Lists the accesses that a request names. Their targets are not validated. */
export function accessesOf(request: AccessByKind): Access[] {
  return ACCESS_KINDS.flatMap((kind) => (request[kind] === undefined ? [] : { kind, target: String(request[kind]) }));
}

const HOST = /^(\*\.)?[a-z\d_]([a-z\d_-]*)(\.[a-z\d_][a-z\d_-]*)*(:\d{1,5})?$/i;

/** Whether a host name or address, given without a port, refers to the local machine. */
export function isThisMachine(host: string): boolean {
  return /^(localhost|.*\.localhost|127(\.\d+){3}|0\.0\.0\.0|\[?::1?\]?)$/i.test(host);
}

/** The remedy for a malformed target, or undefined if it is valid. */
export function accessError({ kind, target }: Access): string | undefined {
  switch (kind) {
    case 'host':
      if (isThisMachine(target.replace(/:\d+$/, '')))
        return 'A service on this machine is opened by its port, and not by a host.';
      return target.length < 260 && HOST.test(target)
        ? undefined
        : 'Give a host name such as api.example.com, *.example.com or example.com:8443, with no scheme or path.';
    case 'port':
      return /^[1-9]\d{0,4}$/.test(target) && Number(target) < 65_536 ? undefined : 'Give a port from 1 to 65535.';
    case 'command':
      return undefined;
    default:
      if (/[*?]/.test(target)) return 'Name a file or a folder, and not a glob.';
      if (/^\$|^~[^/]/.test(target)) return 'Begin a path in your home with ~/. No variable is expanded.';
      return target === '' || /^[\s“”‘’]|[\s“”‘’]$|[\\\0\n]/.test(target)
        ? 'Give a path with forward slashes, and with no spaces or curly quotes around it.'
        : undefined;
  }
}

/** The settings with what reviewers have allowed added to them. */
export function withAllowed(settings: SandboxSettings, allowed: Access[]): SandboxSettings {
  const targets = (kind: Access['kind']): string[] => allowed.flatMap((one) => (one.kind === kind ? one.target : []));
  const hosts = [settings.network, targets('host')].flat();
  return {
    network: hosts.includes('all') ? 'all' : hosts,
    ports: [...settings.ports, ...targets('port').map(Number)],
    read: [...settings.read, ...targets('read')],
    write: [...settings.write, ...targets('write')],
  };
}

/** A noun phrase, such as "the host example.com". */
export function describeAccess({ kind, target }: Access): string {
  return {
    host: target === 'all' ? 'the whole network' : `the host ${target}`,
    port: `port ${target} of this machine`,
    read: `reading ${target}`,
    write: `writing ${target}`,
    command: `the command "${target}"`,
  }[kind];
}
