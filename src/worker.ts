import { MUTATE } from './analysis/mutation.js';
import { serve } from './base/threads.js';
import { PLAY } from './scenario/suite.js';

await serve([PLAY, MUTATE]);
