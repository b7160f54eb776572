// The names of everything that a run keeps. In the file store, each is a path from the run's folder.

/** The blobs in a run's store. */
export const BLOBS = {
  /** An approved artifact or a snapshot. */
  copy: (hash: string): string => `copies/${hash}`,
  /** A ticked artifact with its latest checkbox marks, by the hash of its lock. */
  marks: (hash: string): string => `marks/${hash}`,
  /** A file that a recorded command saw. */
  recorded: (name: string): string => `tape/${name}`,
  proofs: 'proofs',
  /** A proof by the hash of its inputs, or `latest`. */
  proof: (name: string): string => `proofs/${name}.json`,
  /** What the `sql` extension found at a gate, and shows at the review that follows. */
  sql: (name: 'spellings' | 'export'): string => `sql/${name}.json`,
  /** How far the files on disk have caught up with the ledger. */
  reconciled: 'settled',
  /** The files as an agent, or a gate's command, found them. */
  baseline: { agent: 'watch.json', gate: 'gate-watch.json' },
  /** Why the last supervisor stopped short. */
  stopped: 'stopped.json',
  /** The total of the usage in the transcripts. */
  usage: 'usage.json',
  /** GitHub's last responses. */
  github: 'github.json',
  /** In a shared store, for a top run: the state of its tree's files, and the git objects that it names. */
  checkpoint: 'checkpoint.json',
  pack: (commit: string): string => `packs/${commit}`,
};

/** The blobs that describe the files on one machine, and so stay there when the store is shared. */
export const MACHINE_BLOBS = [BLOBS.reconciled, ...Object.values(BLOBS.baseline)];

/** The logs in a run's store. */
export const LOGS = {
  /** What each command was given. */
  commands: 'tape/takes.jsonl',
  transcripts: 'transcripts',
  /** What an agent did in the phase that entry `seq` entered. */
  transcript: (seq: number, phase: string): string => `transcripts/${String(seq).padStart(4, '0')}-${phase}.jsonl`,
};

/** The leases on a run: for its supervisor, for delivering its outbox, for starting, merging and cancelling its descendants, and for its checkpoint. */
export const LEASES = { supervisor: 'supervisor', outbox: 'effects', family: 'family', checkpoint: 'checkpoint' };

/**
 * What is in the run's folder on this machine with any store, because agents, gates or the sandbox need real files.
 * Private artifacts are there too: see `privateDirOf`.
 */
export const LOCAL_FILES = {
  archive: 'archive',
  /** An artifact that entry `seq` archived. */
  archived: (seq: number, path: string): string => `archive/${seq}/${path}`,
  pinned: (name: string): string => `pinned/${name}.json`,
  denials: 'denials.jsonl',
  discarded: 'discarded',
  /** The ignored files of a worktree that `clean` removed after entry `seq`. */
  ignored: (seq: number): string => `ignored/${seq}`,
  reconcileLock: 'settled.lock',
  /** With a shared store: the checkpoint that this clone's files were last in step with, and the runs that began here. */
  synced: 'synced.json',
  syncLock: 'synced.lock',
  startedHere: 'started-here',
};

/** The files and folders in a run's folder that go with it to other machines. */
export const SHARED_FILES = ['private/', 'pinned/', `${LOCAL_FILES.archive}/`, LOCAL_FILES.denials];
