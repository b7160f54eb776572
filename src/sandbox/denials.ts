// The kernel reports a refusal only to the command, so most denials are read from the command's own errors.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { readIfPresent } from '../base/fs/files.js';
import { isThisMachine } from '../workflow/sandbox.js';
import { conceals, ruleFor } from './policy.js';
import type { DeniedAccess, Policy } from './types.js';

const UNWRITABLE = /read-only file system|resource busy|\bEROFS\b|\bEBUSY\b/i;
/** Matches the error of a command that could not read a file. */
export const UNREADABLE = /permission denied|no such file|cannot find module|\bEACCES\b|\bENOENT\b/i;
const UNRESOLVED =
  /(?:getaddrinfo (?:EAI_AGAIN|ENOTFOUND)|Could not resolve host:?|Failed to resolve|lookup) '?([a-z\d][\w-]*(?:\.[\w-]+)+)/i;
const REFUSED = /ECONNREFUSED|refused|failed to connect|can't connect/i;
const LOCAL_PORT = /(?:localhost|127\.0\.0\.1|::1)\W{1,4}(?:port[ =])?(\d{2,5})\b(?!\.\d)/;
const MAX_DENIALS = 10;
const LONGEST_LINE = 2000;

/** What a command was denied: what the proxy `refused`, and what its output shows that the policy forbids. */
export function denialsIn(output: string, cwd: string, policy: Policy, refused: DeniedAccess[]): DeniedAccess[] {
  // Cargo puts the cause on a line of its own.
  const lines = output
    .replace(/\n\nCaused by:\n +/g, ': ')
    .split('\n')
    .filter((line) => line.length < LONGEST_LINE);
  const found = lines.flatMap((line) => fileDenial(line, cwd, policy) ?? networkDenial(line, policy) ?? []);
  const distinct = new Map([...refused, ...found].map((denial) => [`${denial.kind} ${denial.target}`, denial]));
  return [...distinct.values()].slice(0, MAX_DENIALS);
}

function fileDenial(line: string, cwd: string, { files }: Policy): DeniedAccess | undefined {
  const error = UNWRITABLE.exec(line) ?? UNREADABLE.exec(line);
  const named = error && pathIn(line, error.index);
  if (!named) return undefined;
  const path = resolve(cwd, named);
  const rule = ruleFor(files, path);
  const isFinal = rule?.isFinal || rule?.access === 'git' || undefined;
  if (UNWRITABLE.test(line)) return rule?.access === 'write' ? undefined : { kind: 'write', target: path, isFinal };
  return conceals(rule) && existsSync(path) ? { kind: 'read', target: path, isFinal } : undefined;
}

/** Programs either quote the path, or put it just before the error, as in "cat: .env: Permission denied". */
function pathIn(line: string, errorAt: number): string | undefined {
  const quoted = /(?:^|\s)['"‘`]([^'"’`]+)['"’`]/.exec(line)?.[1];
  const before = line.slice(0, errorAt).split(': ').at(-2);
  return quoted ?? before?.replace(/^(cannot|can't|couldn't|unable to) \w+ (temporary file )?/i, '');
}

function networkDenial(line: string, { network }: Policy): DeniedAccess | undefined {
  if (network.hosts === 'all') return undefined;
  const host = UNRESOLVED.exec(line)?.[1]?.toLowerCase();
  // A program that looks up an allowed host does not use the proxy, and only the whole network helps it.
  if (host && !isThisMachine(host)) return { kind: 'host', target: network.hosts.includes(host) ? 'all' : host };
  const port = Number(REFUSED.test(line) && LOCAL_PORT.exec(line)?.[1]);
  const isDenied = port > 0 && ![...network.ports, ...network.serves].includes(port) && isListening(port);
  return isDenied ? { kind: 'port', target: String(port) } : undefined;
}

function isListening(port: number): boolean {
  const listener = new RegExp(`:${port.toString(16).padStart(4, '0')} 0+:0000 0A `, 'i');
  return ['tcp', 'tcp6'].some((table) => listener.test(readIfPresent(`/proc/net/${table}`)?.toString() ?? ''));
}
