/** What kind of error a `RunthroughError` is. It also decides the exit code. */
export type ErrorCode =
  | 'usage'
  | 'invalid'
  | 'damaged'
  | 'newer'
  | 'storage'
  | 'busy'
  | 'unavailable'
  | 'agent'
  | 'query'
  | 'service'
  | 'denied'
  | 'sandbox';

/** An error that a person can fix. Its message names the place and the remedy, and is shown without a stack trace. */
export class RunthroughError extends Error {
  override readonly name = 'RunthroughError';

  constructor(
    readonly code: ErrorCode,
    message: string,
  ) {
    super(message);
  }
}

/** The remedy for anything that a newer release wrote. */
export const UPGRADE = 'Upgrade Runthrough to open it. It has not been touched.';

/** The error for what a later release wrote. `sign` says how one can tell, such as "it has format 2". */
export function newerFormat(place: string, sign: string): RunthroughError {
  return new RunthroughError('newer', `${place} is for a newer release of Runthrough: ${sign}. ${UPGRADE}`);
}

/** The message of anything that was thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The message of what a user's module threw. A bug in its code, unlike an error that it meant to throw, gets its file and line. */
export function withPlace(error: unknown): string {
  const isBug = error instanceof TypeError || error instanceof ReferenceError;
  const [, place] = (isBug && /^ +at .*file:.*\/([^/\n]+:\d+):\d+\)?$/m.exec(error.stack ?? '')) || [];
  return place ? `${messageOf(error)} (${decodeURI(place)})` : messageOf(error);
}

/** The `ENOENT`-style code of an error from the operating system. */
export function systemCode(error: unknown): string | undefined {
  return error instanceof Error && 'syscall' in error && 'code' in error ? String(error.code) : undefined;
}

const REMEDIES: Record<string, string> = {
  ENOSPC: 'The disk is full. Free some space, then try again.',
  EDQUOT: 'The disk quota is used up. Free some space, then try again.',
  EFBIG: 'A limit on file size was reached. Raise it, then try again.',
  EROFS: 'The file system is read-only. Work in a writable copy of the project.',
  EACCES: 'Permission was denied. Check the owner and mode of that path.',
  EPERM: 'Permission was denied. Check the owner and mode of that path.',
  EEXIST: 'Something else is at that path. Move it away, then try again.',
  ENOTDIR: 'A file is where a folder should be. Move it away, then try again.',
  EISDIR: 'A folder is where a file should be. Move it away, then try again.',
  ENAMETOOLONG: 'The name is too long. Use a shorter one.',
  ELOOP: 'Symbolic links form a loop there. Remove one of them.',
};

/** Gives an error from the operating system a remedy. Any other error is returned as it is. */
export function toUserError(error: unknown, outcome?: string): unknown {
  const code = systemCode(error);
  if (code === undefined) return error;
  const parts = [REMEDIES[code] ?? 'A file operation failed.', outcome, `(${messageOf(error)})`];
  return new RunthroughError('storage', parts.filter(Boolean).join(' '));
}
