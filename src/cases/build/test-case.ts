import { suggest } from '../../base/text/suggest.js';
import { type CallSite, callersSite } from '../call-site.js';
import type { BrokerEvent, CommitStatus } from '../drivers/driver.js';
import { AuthoringError, at } from '../errors.js';
import { checkModel, type Model } from '../model.js';
import { begin, commit } from '../steps/commit.js';
import { relate, set, unrelate, unset } from '../steps/editing.js';
import { eventually, publish } from '../steps/events.js';
import { expectCount, expectRelated, matchSavedContent } from '../steps/expectations.js';
import { lookup, remove } from '../steps/saved.js';
import { abandon, create, stage, stageClone, stageVersion } from '../steps/staging.js';
import { checkKeys, frozenList, shown } from '../values.js';
import type { TestCase } from './adders.js';
import { kindOf } from './custom-step.js';
import { FixtureEntities } from './entities.js';
import type { FinalCase, Step, StepKind } from './step.js';
import { StepBuilder } from './step-builder.js';
import { isToken, labelOf, type TestReference } from './token.js';

export interface CaseOptions {
  /** The id of the expectation that the case asserts. */
  expectation?: string;
}

interface Options {
  error?: string;
  status?: CommitStatus;
  withinMs?: number;
}

const finals = new WeakSet<object>();

export function checkFinal(testCase: FinalCase): void {
  if (finals.has(testCase)) return;
  const isOpen = 'finalize' in Object(testCase);
  throw new AuthoringError(
    isOpen ? 'The case is not finalized. Pass c.finalize().' : `${shown(testCase)} is not a case.`,
  );
}

export function testCase<D>(name: string, model: Model<D>, options: CaseOptions = {}): TestCase<D> {
  const start = callersSite();
  at(start, () => checkOpening(name, model, options));
  const entities = new FixtureEntities(model);
  const steps: Step[] = [];
  const bindings = new Map<string, TestReference>();
  let setUpDepth = 0;
  let isFinal = false;
  let isAdding = false;

  function checkOpen(): void {
    if (isFinal)
      throw new AuthoringError(`The case ${shown(name)} is already finalized. Call finalize() once, and last.`);
    if (isAdding) throw new AuthoringError('An adder cannot add steps. Call the adders from a plain function instead.');
  }

  function append<Input>(
    site: CallSite,
    kind: StepKind<Input>,
    input: Input,
    given?: Options,
    keys = ['error'],
  ): unknown {
    const adding = new StepBuilder(entities);
    const number = steps.length + 1;
    const prefix = (): string =>
      `Step ${number}, ${kind.name}${adding.entity ? ` of ${labelOf(adding.entity)}` : ''}. `;
    const work = (): TestReference | undefined => {
      checkOpen();
      if (given !== undefined) checkKeys(given, keys, 'The options');
      const error = given?.error;
      isAdding = true;
      try {
        const data = Object.freeze(kind.add(adding, input));
        const token = adding.settle(error);
        const { entity } = adding;
        const [moved, needs] = [frozenList(adding.moved), frozenList(adding.needed)];
        steps.push(
          Object.freeze({ number, kind, data, token, moved, error, entity, needs, isSetUp: setUpDepth > 0, site }),
        );
        return token;
      } finally {
        isAdding = false;
      }
    };
    return at(site, work, prefix);
  }

  /** Each method is handed the line that called it. */
  const methods = {
    create: (site, type: string, properties: unknown, given?: Options) =>
      append(site, create, { type, properties }, given, []),
    stage: (site, token: unknown, given?: Options) => append(site, stage, token, given),
    stageClone: (site, token: unknown, key: unknown, given?: Options) =>
      append(site, stageClone, { token, key }, given),
    stageVersion: (site, token: unknown, given?: Options) => append(site, stageVersion, token, given),
    set: (site, token: unknown, properties: unknown, given?: Options) =>
      append(site, set, { token, properties }, given),
    unset: (site, token: unknown, names: string[], given?: Options) => append(site, unset, { token, names }, given),
    relate: (site, token: unknown, name: string, targets: unknown, given?: Options) =>
      append(site, relate, { token, name, targets }, given),
    unrelate: (site, token: unknown, name: string, targets: unknown, given?: Options) =>
      append(site, unrelate, { token, name, targets }, given),
    abandon: (site, token: unknown, given?: Options) => append(site, abandon, token, given),
    begin: (site, given?: Options) => append(site, begin, undefined, given, []),
    commit: (site, given?: Options) => append(site, commit, { status: given?.status }, given, ['status', 'error']),
    delete: (site, token: unknown, given?: Options) => append(site, remove, token, given),
    lookup: (site, type: string, key: unknown, given?: Options) => append(site, lookup, { type, key }, given),
    expectRelated: (site, token: unknown, name: string, targets: unknown, given?: Options) =>
      append(site, expectRelated, { token, name, targets }, given),
    expectCount: (site, count?: number, given?: Options) => append(site, expectCount, count, given, []),
    matchSavedContent: (site, given?: Options) => append(site, matchSavedContent, undefined, given, []),
    publish: (site, event: BrokerEvent, given?: Options) => append(site, publish, event, given, []),
    eventually: (site, type: string, key: unknown, properties: unknown = {}, given?: Options) =>
      append(site, eventually, { type, key, properties, withinMs: given?.withinMs }, given, ['withinMs']),
    add: (site, custom: object, input: unknown, given?: Options) => append(site, kindOf(custom), input, given),

    setUp(_, build: () => unknown) {
      if (typeof build !== 'function') throw new AuthoringError('setUp takes a function that adds the steps.');
      setUpDepth++;
      try {
        const result = build();
        if (result instanceof Promise) throw new AuthoringError('A set-up cannot be async, since adders do no I/O.');
        return result;
      } finally {
        setUpDepth--;
      }
    },
    bind(_, label: string, token: TestReference) {
      checkOpen();
      entities.headOf(token);
      if (bindings.has(label)) throw new AuthoringError(`The name ${shown(label)} is already bound. Choose another.`);
      bindings.set(label, token);
      return token;
    },
    bound(_, label: string, type?: string) {
      const token = bindings.get(label);
      const remedy = (): string => suggest(`${label}`, [...bindings.keys()], 'Or bind() it first.');
      if (!token) throw new AuthoringError(`Nothing is bound to ${shown(label)}. ${remedy()}`);
      if (token.type !== (type ?? token.type))
        throw new AuthoringError(`${shown(label)} is a ${token.type}, not a ${type}.`);
      return token;
    },
    finalize(): FinalCase {
      checkOpen();
      if (steps.length === 0)
        throw new AuthoringError(`The case ${shown(name)} has no steps, so it would test nothing. Add some.`);
      isFinal = true;
      const transients = steps.flatMap(({ kind, token }) => (kind === create && token ? [token.expected] : []));
      const final = Object.freeze({
        name,
        expectation: options.expectation,
        model,
        steps: Object.freeze(steps),
        transients: Object.freeze(transients),
        heads: Object.freeze(entities.heads()),
        site: start,
      });
      finals.add(final);
      return final;
    },
  } satisfies Record<Exclude<keyof TestCase, 'head'>, Method>;

  const adders = Object.fromEntries(Object.entries(methods).map(([key, method]) => [key, sited(method)]));
  // It adds no step, so it needs its line only to refuse.
  const head = (token: unknown) =>
    isToken(token, entities) ? entities.headOf(token) : at(callersSite(), () => entities.headOf(token));
  return Object.freeze({ ...adders, head }) as never;
}

type Method = (site: CallSite, ...args: never[]) => unknown;

function sited(method: Method): (...args: never[]) => unknown {
  return (...args) => {
    const site = callersSite();
    return at(site, () => method(site, ...args));
  };
}

function checkOpening(name: string, model: Model<unknown>, options: CaseOptions): void {
  if (typeof name !== 'string' || name.trim() === '')
    throw new AuthoringError(`A case needs a name, not ${shown(name)}.`);
  checkModel(model);
  checkKeys(options, ['expectation'], 'The options');
  const { expectation = 'none' } = options;
  if (typeof expectation !== 'string' || expectation.trim() === '') {
    throw new AuthoringError(`The expectation must be its id as text, not ${shown(expectation)}.`);
  }
}
