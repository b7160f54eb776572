import { MUTATE } from '../analysis/mutation/mutation.js';
import { serveJobs } from '../base/process/worker-pool.js';
import { PLAY } from '../scenario/play/suite.js';

await serveJobs([PLAY, MUTATE]);
