import { MUTATE } from '../analysis/mutation/mutation.js';
import { serve } from '../base/process/worker-pool.js';
import { PLAY } from '../scenario/run/suite.js';

await serve([PLAY, MUTATE]);
