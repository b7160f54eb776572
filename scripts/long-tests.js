/** The sweeps: each tries every case of something, or hundreds. `npm test` leaves them to `--long`, and CI runs them. */
export const LONG_TESTS = [
  'cases/catalogue',
  'explorer-agrees',
  'fuzz/kills',
  'ledger',
  'limits',
  'proof/honest',
  'proof/shortcuts',
  'random-runs',
  'record',
  'shipped',
  'state-location',
].map((name) => `tests/${name}.test.js`);
