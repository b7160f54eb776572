// What the proof and the code that it puts into a runner's process agree on.

/** In the folder of tools. A report's name begins with that of its format. */
export const REPORTS = 'reports';
export const SELECTION = 'selection.json';

/** Set for all that a runner starts, so that a runner which a test itself starts is left alone. */
export const NESTED = 'RUNTHROUGH_PROOF_NESTED';
