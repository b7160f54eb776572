/** Hands runs to workers. A run that is added while it is worked on gets one more job afterwards, and never two at once. */
export interface JobQueue {
  /** A run that has begun goes ahead of those that have not, so that a long queue holds up no takeover and no answer. */
  add(run: string, hasBegun: boolean): Promise<void>;
  /** Whether no job waits or is under way, on any worker. */
  isIdle(): Promise<boolean>;
  /** Takes no more jobs, and resolves once those of this worker have ended. */
  close(): Promise<void>;
}

/** What a queue needs of its worker. */
export interface JobHandler {
  concurrency: number;
  /** If it rejects, the job is given out again. */
  work(run: string): Promise<void>;
  onError(error: unknown): void;
}
