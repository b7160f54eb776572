import { suggest } from '../../base/text/suggest.js';
import { type CallSite, callerSite } from '../call-site.js';
import { AuthoringError, atCallSite } from '../errors.js';
import type { CaseStep } from '../execute/execution.js';
import { checkModel, type Model } from '../model.js';
import { PredictedEntities } from '../predict/entities.js';
import { CaseStepBuilder } from '../predict/step-builder.js';
import { labelOf, TestReference } from '../predict/token.js';
import { begin, commit } from '../steps/commit.js';
import { kindOf } from '../steps/custom-step.js';
import { relate, set, unrelate, unset } from '../steps/editing.js';
import { eventually, publish } from '../steps/events.js';
import { expectCount, expectRelated, matchSavedContent } from '../steps/expectations.js';
import { lookup, remove } from '../steps/saved.js';
import { abandon, create, stage, stageClone, stageVersion } from '../steps/staging.js';
import type { CaseStepKind } from '../steps/step-kind.js';
import { checkKeys, frozenList, repr } from '../values.js';
import type { FinalCase, TestCase } from './adders.js';

/** The options of `testCase`. */
export interface CaseOptions {
  /** The id of the expectation that the case asserts. */
  expectation?: string;
}

/** A step kind, how many arguments come before its options, and which options it allows. */
type Signature = [kind: CaseStepKind, optionsIndex: number, options: readonly string[]];

const SIGNATURES = {
  create: [create, 2, ['error']],
  stage: [stage, 1, ['error']],
  stageClone: [stageClone, 2, ['error']],
  stageVersion: [stageVersion, 1, ['error']],
  set: [set, 2, ['error']],
  unset: [unset, 2, ['error']],
  relate: [relate, 3, ['error']],
  unrelate: [unrelate, 3, ['error']],
  abandon: [abandon, 1, ['error']],
  begin: [begin, 0, []],
  commit: [commit, 0, ['status', 'refused', 'error']],
  delete: [remove, 1, ['error']],
  lookup: [lookup, 2, ['error']],
  expectRelated: [expectRelated, 3, ['error']],
  expectCount: [expectCount, 1, []],
  matchSavedContent: [matchSavedContent, 0, []],
  publish: [publish, 1, []],
  eventually: [eventually, 3, ['withinMs']],
} satisfies Record<string, Signature>;

const finals = new WeakSet<object>();

/** Throws unless the value came from `finalize()`. */
export function checkFinal(testCase: FinalCase): void {
  if (finals.has(testCase)) return;
  if ('finalize' in Object(testCase)) throw new AuthoringError('The case is not finalized. Pass c.finalize().');
  throw new AuthoringError(`${repr(testCase)} is not a case.`);
}

/** Starts a case on a model. Add steps to it, and then call `finalize()`. */
export function testCase<D>(name: string, model: Model<D>, options: CaseOptions = {}): TestCase<D> {
  const start = callerSite();
  atCallSite(start, () => checkArguments(name, model, options));
  const entities = new PredictedEntities(model);
  const steps: CaseStep[] = [];
  const bindings = new Map<string, TestReference>();
  let setUpDepth = 0;
  let isFinal = false;
  let isAdding = false;

  function checkOpen(): void {
    if (isFinal)
      throw new AuthoringError(`The case ${repr(name)} is already finalized. Call finalize() once, and last.`);
    if (isAdding) throw new AuthoringError('An adder cannot add steps. Call the adders from a plain function instead.');
  }

  function append(site: CallSite, [kind, optionsIndex, keys]: Signature, args: never[]): unknown {
    const given = args[optionsIndex] as { error?: string } | undefined;
    const builder = new CaseStepBuilder(entities);
    const number = steps.length + 1;
    const prefix = (): string =>
      `Step ${number}, ${kind.name}${builder.entity ? ` of ${labelOf(builder.entity)}` : ''}. `;
    const work = (): TestReference | undefined => {
      checkOpen();
      if (given !== undefined) checkKeys(given, keys, 'The options');
      const error = given?.error;
      isAdding = true;
      try {
        const data = Object.freeze(kind.add(builder, ...args));
        const token = builder.finish(error);
        const { entity } = builder;
        const isSetUp = setUpDepth > 0;
        const [moved, needs] = [frozenList(builder.moved), frozenList(builder.needed)];
        steps.push(Object.freeze({ number, kind, data, token, moved, error, entity, needs, isSetUp, site }));
        return token;
      } finally {
        isAdding = false;
      }
    };
    return atCallSite(site, work, prefix);
  }

  const methods = {
    add: (site, custom: object, ...args: never[]) => append(site, [kindOf(custom), 1, ['error']], args),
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
      if (bindings.has(label)) throw new AuthoringError(`The name ${repr(label)} is already bound. Choose another.`);
      bindings.set(label, token);
      return token;
    },
    bound(_, label: string, type?: string) {
      const token = bindings.get(label);
      const remedy = (): string => suggest(`${label}`, [...bindings.keys()], 'Or bind() it first.');
      if (!token) throw new AuthoringError(`Nothing is bound to ${repr(label)}. ${remedy()}`);
      if (token.type !== (type ?? token.type))
        throw new AuthoringError(`${repr(label)} is a ${token.type}, not a ${type}.`);
      return token;
    },
    finalize(): FinalCase {
      checkOpen();
      if (steps.length === 0)
        throw new AuthoringError(`The case ${repr(name)} has no steps, so it would test nothing. Add some.`);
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
  } satisfies Record<Exclude<keyof TestCase, keyof typeof SIGNATURES | 'head'>, Method>;

  const adders: Record<string, unknown> = {};
  for (const [key, signature] of Object.entries(SIGNATURES))
    adders[key] = withCallSite((site, ...args) => append(site, signature, args));
  for (const [key, method] of Object.entries(methods)) adders[key] = withCallSite(method);
  // `head` adds no step, so it captures its call site only when it is about to throw.
  const head = (token: unknown) =>
    TestReference.is(token, entities) ? entities.headOf(token) : atCallSite(callerSite(), () => entities.headOf(token));
  return Object.freeze({ ...adders, head }) as never;
}

type Method = (site: CallSite, ...args: never[]) => unknown;

/** Wraps a method, so that it receives its call site and reports mistakes there. */
function withCallSite(method: Method): (...args: never[]) => unknown {
  return (...args) => {
    const site = callerSite();
    return atCallSite(site, () => method(site, ...args));
  };
}

function checkArguments(name: string, model: Model<unknown>, options: CaseOptions): void {
  if (typeof name !== 'string' || name.trim() === '')
    throw new AuthoringError(`A case needs a name, not ${repr(name)}.`);
  checkModel(model);
  checkKeys(options, ['expectation'], 'The options');
  const { expectation = 'none' } = options;
  if (typeof expectation !== 'string' || expectation.trim() === '') {
    throw new AuthoringError(`The expectation must be its id as text, not ${repr(expectation)}.`);
  }
}
