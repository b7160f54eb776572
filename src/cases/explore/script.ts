import type { FinalCase, TestCase } from '../build/adders.js';
import { testCase } from '../build/test-case.js';
import { withoutCallSites } from '../call-site.js';
import type { Driver } from '../drivers/driver.js';
import { findLack } from '../drivers/lacks.js';
import { CaseError, type PredictedResult } from '../errors.js';
import type { AnyModel } from '../model.js';
import type { TestReference } from '../predict/token.js';
import type { Json } from '../values.js';

/** One call of an adder, as data. The model supplies its error or status, so any subset of a script is a valid case. */
export interface AdderCall {
  readonly id: number;
  readonly adder: keyof TestCase;
  /** The id of the call whose token it acts on. */
  readonly subject?: number;
  readonly args: readonly Json[];
  /** The ids of the calls whose tokens form its last argument. */
  readonly targets?: readonly number[];
  /** Its values are meant to be refused. */
  readonly isInvalid?: boolean;
}

/** A call that became a step, with the options that it needed and the token that it returned. */
export interface AppliedAdderCall {
  readonly call: AdderCall;
  readonly options: PredictedResult | undefined;
  readonly token: TestReference | undefined;
}

/** Builds a case from a script of calls, through the same adders that an author uses. */
export class ScriptedCaseBuilder {
  readonly case: TestCase;
  readonly applied: AppliedAdderCall[] = [];
  readonly tokens = new Map<number, TestReference>();

  constructor(name: string, model: AnyModel) {
    this.case = testCase(name, model) as TestCase;
  }

  /** Skips a call whose tokens are missing, or whose arguments the adder rejects. */
  apply(call: AdderCall): TestReference | undefined {
    const subject = call.subject === undefined ? [] : [this.tokens.get(call.subject)];
    const targets = call.targets?.map((id) => this.tokens.get(id));
    if ([...subject, ...(targets ?? [])].includes(undefined)) return undefined;
    // `expectRelated` takes its options after its optional targets.
    const args = [...subject, ...call.args, ...(targets || call.adder === 'expectRelated' ? [targets] : [])];
    const invoke = (options?: PredictedResult): TestReference | undefined => {
      const token: TestReference | undefined = withoutCallSites(() =>
        Reflect.apply(this.case[call.adder], undefined, [...args, options]),
      );
      if (token) this.tokens.set(call.id, token);
      this.applied.push({ call, options, token });
      return token;
    };
    const attempt = (options: PredictedResult | undefined, isFirst: boolean): TestReference | undefined => {
      try {
        return invoke(options);
      } catch (error) {
        if (!(error instanceof CaseError)) throw error;
        if (!error.predicted || !isFirst) return undefined;
        return attempt(Object.keys(error.predicted).length > 0 ? error.predicted : undefined, false);
      }
    };
    // A generated case uses no outside data, so a key that it has not saved is expected to be missing.
    return attempt(
      call.adder === 'lookup' ? { error: 'not_found' } : call.isInvalid ? { error: 'rejected' } : undefined,
      true,
    );
  }
}

/** Builds a case from a script, without the calls that need what the driver lacks. Undefined if none is left. */
export function buildCase(
  name: string,
  model: AnyModel,
  calls: readonly AdderCall[],
  driver: Pick<Driver, 'lacks'>,
): { final: FinalCase; applied: AppliedAdderCall[] } | undefined {
  const builder = new ScriptedCaseBuilder(name, model);
  for (const call of calls) builder.apply(call);
  const { applied } = builder;
  if (applied.length === 0) return undefined;
  const final = builder.case.finalize();
  const unsupported = final.steps.findIndex(({ needs }) => needs.some((need) => findLack(driver, need)));
  if (unsupported === -1) return { final, applied };
  const supported = calls.filter((call) => call !== applied[unsupported]?.call);
  return buildCase(name, model, supported, driver);
}
