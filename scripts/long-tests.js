/** The sweeps: each tries every case of something, or hundreds. `npm test` leaves them to `--long`, and CI runs them. */
export const LONG_TESTS = [
  'analysis/explorer-agrees',
  'cases/catalogue',
  'limits',
  'proof/honest',
  'proof/shortcuts',
  'runtime/random-runs',
  'scenario/record',
  'store/child-kills',
  'store/kills',
  'store/state-location',
].map((name) => `tests/integration/${name}.test.js`);
