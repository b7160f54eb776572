// What the proof and the code that it puts into a runner's process agree on.

/** The reports' folder, inside the tools folder. A report's name begins with the name of its format. */
export const REPORTS = 'reports';
/** The file in the tools folder that lists the tests to run. */
export const SELECTION = 'selection.json';

/** A variable that is set for everything a runner starts, so that a runner started by a test is left alone. */
export const NESTED = 'RUNTHROUGH_PROOF_NESTED';
