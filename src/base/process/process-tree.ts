import { type ChildProcess, spawn } from 'node:child_process';
import { childrenOf, startOf } from './identity.js';

const SCAN_MS = 100;

/** Reads the processes to end until its input closes, which it does however this process dies. Then it kills them. */
const WATCHDOG = `while read -r line; do ids=$line; done
[ -z "$ids" ] && exit
kill -s TERM -- $ids
sleep 1
kill -s KILL -- $ids
rm -rf -- "$@"`;

/** A child that leads a process group, with all that it starts. None of them outlives this process, even if it is killed. */
export class ProcessTree {
  /** Descendants that have been seen, with their start times, since many leave the group. Only Linux reports them. */
  private readonly members = new Map<number, string | undefined>();
  private readonly watchdog?: ChildProcess;
  private readonly timer = setInterval(() => this.scan(), SCAN_MS).unref();
  private lastSent = '';

  /** `tempDirs` are removed if this process dies first. */
  constructor(
    private readonly leader: number,
    tempDirs: string[] = [],
  ) {
    if (process.platform !== 'win32') {
      const options = { detached: true, cwd: '/', env: { PATH: '/usr/bin:/bin' } };
      this.watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'runthrough-watchdog', ...tempDirs], {
        ...options,
        stdio: ['pipe', 'ignore', 'ignore'],
      });
      for (const emitter of [this.watchdog, this.watchdog.stdin]) emitter?.on('error', () => {});
    }
    this.members.set(leader, startOf(leader));
    this.scan();
  }

  signal(signal: NodeJS.Signals): void {
    for (const id of this.scan()) {
      try {
        process.kill(id, signal);
      } catch {
        // It has ended.
      }
    }
  }

  /** Kills whatever is left. */
  end(): void {
    this.signal('SIGKILL');
    clearInterval(this.timer);
    this.watchdog?.stdin?.end('\n');
  }

  /** Each member that still runs, and any group that it leads, which holds the children that are too new to be known. */
  private scan(): number[] {
    for (const [pid, started] of this.members) {
      if (started === undefined || startOf(pid) !== started) this.members.delete(pid);
      else for (const child of childrenOf(pid)) if (!this.members.has(child)) this.members.set(child, startOf(child));
    }
    const pids = [...this.members.keys()];
    const ids = this.watchdog ? [-this.leader, ...pids.flatMap((pid) => [-pid, pid])] : [this.leader];
    const line = `${ids.join(' ')}\n`;
    if (line !== this.lastSent && this.watchdog?.stdin?.writable) this.watchdog.stdin.write(line);
    this.lastSent = line;
    return ids;
  }
}
