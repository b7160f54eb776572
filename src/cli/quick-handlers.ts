import type { HandlerLoaders } from './invocation.js';

const execute = async () => (await import('./commands/runs/execute.js')).execute;

/** The commands that are typed most often. The build gives them a small bundle of their own, which starts sooner. */
export const QUICK_HANDLERS = {
  list: async () => (await import('./commands/runs/inspect.js')).list,
  status: async () => (await import('./commands/runs/inspect.js')).status,
  log: async () => (await import('./commands/runs/inspect.js')).log,
  verify: async () => (await import('./commands/runs/verify.js')).verify,
  task: async () => (await import('./commands/runs/inspect.js')).task,
  advance: execute,
  complete: execute,
  approve: execute,
  'request-changes': execute,
  reply: execute,
  answer: execute,
  reopen: execute,
  retract: execute,
  skip: execute,
  restore: execute,
  accept: execute,
  allow: execute,
  cancel: execute,
  queue: execute,
} satisfies Partial<HandlerLoaders>;
