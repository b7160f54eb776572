export { tester } from './extension.js';
export {
  type Checked,
  checkProposal,
  type Dataset,
  type Expectation,
  type Proposal,
  type Question,
} from './proposal.js';
export { type ServeOptions, serveTester, type TesterServer } from './server/serve.js';
export type { TesterSettings } from './settings.js';
export { runTests, type TestRun } from './suite/run-tests.js';
export { agreedSurface } from './surface.js';
export { isGreen, type Outcome, reportOf, type TestResult, type Verdict, verdictOf } from './verdict.js';
