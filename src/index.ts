export type { HookRun } from './agents/claude-code/user-hooks.js';
export { type CheckOptions, checkWorkflow, type Exploration, type WorkflowFinding } from './analysis/check.js';
export { type ErrorCode, RunthroughError } from './base/errors.js';
export type { Usage } from './base/usage.js';
export type { AgentCommand, Comment, Person, RefusalCode, ReviewerCommand } from './engine/commands.js';
export type { Entry, EventName } from './engine/entries.js';
export type { CommandResult } from './engine/facts.js';
export type { Decision, Status } from './engine/state.js';
export type { Answer, Widget, WidgetOption, WidgetRequest } from './engine/widget.js';
export { InvalidInput, type Problem } from './input/problems.js';
export { type ProveOptions, prove } from './proof/prove.js';
export type { FindingKind, Proof, ProofFinding, ProofVerdict, SurvivingMutant } from './proof/types.js';
export { type ReviewOptions, type ReviewServer, serveReview } from './review/server/server.js';
export type { Passage } from './runtime/extensions/passage.js';
export type {
  ConditionDefinition,
  Extension,
  ExtensionContext,
  ToolDefinition,
  WritingContext,
} from './runtime/extensions/types.js';
export type { CommandRunner } from './runtime/facts/named-commands.js';
export { type LoadedWorkflow, type LoadOptions, loadWorkflow } from './runtime/load-workflow.js';
export type { RuntimeOptions, StartOptions } from './runtime/options.js';
export type { Result } from './runtime/result.js';
export { Runtime } from './runtime/runtime.js';
export type { ToolListing, ToolResult } from './runtime/tools/call.js';
export type { Tracker } from './runtime/tracker/types.js';
export type { Flaw } from './runtime/verify/verify.js';
export type { RunListing } from './runtime/views/listing.js';
export type { ReviewEvidence } from './runtime/views/review-evidence.js';
export type { RunStats, StatsOptions } from './runtime/views/stats.js';
export type { RunSummary } from './runtime/views/summary.js';
export {
  type AgentStep,
  type AgentTest,
  type AgentTestResult,
  type CallOutcome,
  testAgent,
} from './scenario/agent/test-agent.js';
export { discoverScenarios, type FoundScenario } from './scenario/load/discover.js';
export {
  playScenario,
  runScenario,
  ScenarioFailed,
  type ScenarioOptions,
  type ScenarioResult,
} from './scenario/play/play-scenario.js';
export { type RecordOptions, recordRun } from './scenario/record/record.js';
export type { Failure } from './scenario/run/step-runner.js';
export type { ModelStep, ScriptedCall } from './scripted-model/script.js';
export { type ModelRequest, ScriptBroken, ScriptedModel } from './scripted-model/scripted-model.js';
export type { Access } from './workflow/sandbox.js';
export type { Phase, Workflow } from './workflow/workflow.js';
