export { tester } from './extension/extension.js';
export {
  type Checked,
  checkProposal,
  type Dataset,
  type Expectation,
  type Proposal,
  type Question,
} from './proposal/proposal.js';
export { agreedSurface } from './proposal/surface.js';
export { type ServeOptions, serveTester, type TesterServer } from './server/serve.js';
export type { TesterSettings } from './settings.js';
export { runTests, type TestRun } from './suite/run-tests.js';
export { isGreen, type Outcome, reportOf, type TestResult, type Verdict, verdictOf } from './suite/verdict.js';
