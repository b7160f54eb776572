export type { HookRun } from './agents/claude-own-hooks.js';
export type { Usage } from './agents/session.js';
export { type CheckOptions, checkWorkflow, type Exploration, type WorkflowFinding } from './analysis/check.js';
export { type ErrorCode, RunthroughError } from './base/errors.js';
export type { AgentCommand, Comment, Person, ReviewerCommand } from './engine/commands.js';
export type { Entry, EventName } from './engine/entries.js';
export type { CommandResult } from './engine/facts.js';
export type { Decision, Status } from './engine/state.js';
export type { Answer, Widget, WidgetOption, WidgetRequest } from './engine/widget.js';
export { InvalidInput, type Problem } from './input/problems.js';
export type { ModelStep, ScriptedCall } from './model/script.js';
export { type ModelRequest, ScriptBroken, ScriptedModel } from './model/scripted-model.js';
export { type ProveOptions, prove } from './proof/prove.js';
export type { FindingKind, Proof, ProofFinding, ProofVerdict, SurvivingMutant } from './proof/types.js';
export { type ReviewOptions, type ReviewServer, serveReview } from './review/web/server.js';
export type {
  ConditionDefinition,
  Extension,
  ExtensionContext,
  Passage,
  ToolDefinition,
  WritingContext,
} from './runtime/extension.js';
export { type LoadedWorkflow, type LoadOptions, loadWorkflow } from './runtime/load-workflow.js';
export type { CommandRunner } from './runtime/named-commands.js';
export type { Result } from './runtime/result.js';
export type { ReviewEvidence } from './runtime/review-evidence.js';
export { type RunListing, Runtime, type RuntimeOptions, type StartOptions } from './runtime/runtime.js';
export type { RunSummary } from './runtime/summary.js';
export type { ToolListing, ToolResult } from './runtime/tools.js';
export type { Tracker } from './runtime/tracker.js';
export type { Flaw } from './runtime/verify.js';
export { discoverScenarios, type FoundScenario } from './scenario/discover.js';
export {
  playScenario,
  runScenario,
  ScenarioFailed,
  type ScenarioOptions,
  type ScenarioResult,
} from './scenario/play-scenario.js';
export type { Failure } from './scenario/play-steps.js';
export { type RecordOptions, recordRun } from './scenario/record.js';
export {
  type AgentStep,
  type AgentTest,
  type AgentTestResult,
  type CallOutcome,
  testAgent,
} from './scenario/test-agent.js';
export type { Access } from './workflow/sandbox.js';
export type { Phase, Workflow } from './workflow/workflow.js';
