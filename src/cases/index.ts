export type { CaseOf, FinalCase, StepOptions, TestCase } from './build/adders.js';
export { type CaseOptions, testCase } from './build/test-case.js';
export { defineModel } from './define-model.js';
export { type BrokerOptions, publishToBroker } from './drivers/broker.js';
export type { BrokerEvent, CommitResult, CommitStatus, Driver, Entity, Ref } from './drivers/driver.js';
export { type HttpDriver, type HttpOptions, httpDriver } from './drivers/http.js';
export type { Reply } from './drivers/http-client.js';
export type { Resource } from './drivers/http-routes.js';
export type { Lack } from './drivers/lacks.js';
export { type MemoryDriver, type MemoryOptions, memoryDriver } from './drivers/memory.js';
export type { Id, Member, Row, Store, Writer } from './drivers/store.js';
export { type StoreDriver, storeDriver } from './drivers/store-driver.js';
export { CaseError, DriverError, type ErrorName } from './errors.js';
export { type Exploration, type ExploreOptions, exploreModel } from './explore/explore.js';
export type { Model } from './model.js';
export type { Definition, PropertiesOf, TypeName } from './model-types.js';
export { fromOpenApi, type OpenApiOptions, type OpenApiService } from './openapi/from-openapi.js';
export type { Snapshot, State, TestReference } from './predict/token.js';
export { CaseFailed, registerCases } from './run/register.js';
export type { Divergence } from './run/report.js';
export { type CaseResult, type RunOptions, runCase } from './run/run-case.js';
export {
  type CustomStep,
  type Draft,
  defineStep,
  type Fixture,
  type StepDefinition,
  type StepRun,
} from './steps/custom-step.js';
export { type Json, type Properties, unique } from './values.js';
