import type { Json, Properties } from '../values.js';
import type { Lack } from './lacks.js';

/** A driver's reference to an entity. A saved entity keeps it through all its versions, and it is never reused. */
export type Ref = string;

/** An entity as a driver reads it back. */
export interface Entity {
  readonly properties: Properties;
  /** The members of each relationship. An omitted relationship has none. */
  readonly links: Readonly<Record<string, readonly Ref[]>>;
  /** Any value that changes with each new version of a saved entity. If omitted, versions are not compared. */
  readonly version?: Json | undefined;
}

/** A commit saves everything, or everything but links that are refused or lead to deleted entities, or nothing. */
export const COMMIT_STATUSES = ['complete', 'incomplete', 'rejected'] as const;
/** How a commit ended. */
export type CommitStatus = (typeof COMMIT_STATUSES)[number];

/** What a driver's `commit` resolves to. */
export interface CommitResult {
  readonly status: CommitStatus;
  /** What each staged entity became, in any order. */
  readonly saved: readonly { readonly staged: Ref; readonly saved: Ref }[];
  /** Why it was rejected, or a link was refused. */
  readonly reason?: string;
}

/** An AMQP message. Its body is sent as JSON. */
export interface BrokerEvent {
  /** The default exchange routes to the queue that the routing key names. */
  readonly exchange?: string;
  readonly routingKey: string;
  readonly body: Json;
  readonly headers?: Readonly<Record<string, Json>>;
}

/** Performs a case's steps on one store. A method refuses by throwing a `DriverError` with the error's name. */
export interface Driver {
  /** What it cannot do. A case that needs one of these is refused before it starts. */
  readonly lacks?: readonly Lack[];
  create(type: string, properties: Properties): Promise<Ref>;
  stage(transient: Ref): Promise<Ref>;
  stageClone(original: Ref, key: string): Promise<Ref>;
  stageVersion(saved: Ref): Promise<Ref>;
  set(entity: Ref, properties: Properties): Promise<void>;
  unset(entity: Ref, names: readonly string[]): Promise<void>;
  relate(entity: Ref, name: string, targets: readonly Ref[]): Promise<void>;
  unrelate(entity: Ref, name: string, targets: readonly Ref[]): Promise<void>;
  abandon(staged: Ref): Promise<void>;
  /** Also called once before the first step. */
  begin(): Promise<void>;
  commit(): Promise<CommitResult>;
  delete(saved: Ref): Promise<void>;
  lookup(type: string, key: string): Promise<Ref>;
  /** Refuses with `not_found` once the entity is deleted. */
  read(entity: Ref): Promise<Entity>;
  /** The members of a relationship or of an inverse. */
  related(entity: Ref, name: string): Promise<readonly Ref[]>;
  /** The number of saved lineages, including those from outside the case. */
  count(): Promise<number>;
  /** If omitted, events go to the broker at `AMQP_URL`. */
  publish?(event: Required<BrokerEvent>): Promise<void>;
  /** The latest writes that reached the store, as text for a report. */
  writes?(): readonly string[];
  /** `registerCases` and `exploreModel` call this on the drivers that they make. `runCase` does not. */
  close?(): Promise<void>;
}

/** The methods that every driver must have. */
export const OPERATIONS = [
  'create',
  'stage',
  'stageClone',
  'stageVersion',
  'set',
  'unset',
  'relate',
  'unrelate',
  'abandon',
  'begin',
  'commit',
  'delete',
  'lookup',
  'read',
  'related',
  'count',
] as const satisfies (keyof Driver)[];
