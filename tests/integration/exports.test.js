// What is listed here is promised for good: add to it with care, and take nothing away.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/project.js';

const EXPORTS = {
  '.': {
    values: `InvalidInput RunthroughError Runtime ScenarioFailed ScriptBroken ScriptedModel checkWorkflow
      discoverScenarios loadWorkflow playScenario prove recordRun runScenario serveReview testAgent`,
    types: `Access AgentCommand AgentStep AgentTest AgentTestResult Answer CallOutcome CheckOptions CommandResult
      CommandRunner Comment ConditionDefinition Decision Entry ErrorCode EventName Exploration Extension
      ExtensionContext Failure FindingKind Flaw FoundScenario HookRun LoadOptions LoadedWorkflow ModelRequest ModelStep Passage
      Person Phase Problem Proof ProofFinding ProofVerdict ProveOptions RecordOptions RefusalCode Result ReviewEvidence ReviewOptions ReviewServer ReviewerCommand
      RunListing RunStats RunSummary RuntimeOptions ScenarioOptions ScenarioResult ScriptedCall StartOptions StatsOptions Status SurvivingMutant
      ToolDefinition ToolListing ToolResult Tracker Usage Widget WidgetOption WidgetRequest Workflow
      WorkflowFinding WritingContext`,
  },
  './cases': {
    values: `CaseError CaseFailed DriverError defineModel defineStep exploreModel fromOpenApi httpDriver memoryDriver
      publishToBroker registerCases runCase storeDriver testCase unique`,
    types: `BrokerEvent BrokerOptions CaseOf CaseOptions CaseResult CommitResult CommitStatus CustomStep Definition
      Divergence Draft Driver Entity ErrorName Exploration ExploreOptions FinalCase Fixture HttpDriver
      HttpOptions Id Json Lack MemoryDriver Member MemoryOptions Model OpenApiOptions OpenApiService Properties PropertiesOf Ref Reply Resource Row
      RunOptions Snapshot State StepDefinition StepOptions StepRun Store StoreDriver TestCase TestReference
      TypeName Writer`,
  },
  './tester': {
    values: `agreedSurface checkProposal isGreen reportOf runTests serveTester tester verdictOf`,
    types: `Checked Dataset Expectation Outcome Proposal Question ServeOptions TestResult TestRun TesterServer
      TesterSettings Verdict`,
  },
  './sql': {
    values: `checkQuery openWorkspace sql verifyQuery`,
    types: `Cell Column Formula Hit IndexOptions IndexReport Key Kind Linking Memory OpenOptions Preview Rules Ruling
      SavedMemory SearchOptions SqlFinding SqlFindingKind Table Verification Workspace`,
  },
};

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const { exports } = JSON.parse(read('package.json'));
const namesIn = (text) => text.match(/\w+/g).sort();

test('the package has these entry points', () => {
  expect(Object.keys(exports)).toEqual([...Object.keys(EXPORTS), './schemas/*', './package.json']);
});

test.each(Object.entries(EXPORTS))('%s exports this and no more', async (entry, { values, types }) => {
  expect(Object.keys(await import(join(ROOT, exports[entry].default))).sort()).toEqual(namesIn(values));
  const declared = read(exports[entry].types).replace(/\bexport\b|\btype\b|from '.*'/g, '');
  expect(namesIn(declared)).toEqual(namesIn(`${values} ${types}`));
});
