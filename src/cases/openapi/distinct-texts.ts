import { sha256 } from '../../base/hash.js';
import { validKey } from '../explore/rule-samples.js';
import type { ValueRules } from '../value-rules.js';
import { ownValue } from '../values.js';

type Fields = Record<string, unknown>;

/** A document does not say which fields are unique. So each text is sent with letters made from its entity's key, and read back without. */
export class DistinctTexts {
  /** The model's text for each one that was sent. */
  readonly #originals = new Map<string, string>();

  constructor(
    private readonly key: string,
    private readonly fields: ReadonlyMap<string, ValueRules>,
  ) {}

  /** A value that breaks its rules is there to be refused, and stays as it is. */
  toSent(body: Fields): Fields {
    const sent = { ...body };
    for (const [name, rules] of this.fields) {
      const text = ownValue(body, name);
      if (typeof text !== 'string' || rules.violation(text)) continue;
      const digest = Buffer.from(sha256(JSON.stringify([body[this.key], text])), 'hex');
      const letters = String.fromCharCode(...digest.subarray(0, 6).map((byte) => 97 + (byte % 26)));
      const marked = [`${text}-${letters}`, text.slice(0, -letters.length) + letters];
      const distinct = marked.find((one) => !rules.violation(one)) ?? validKey(rules, letters, letters) ?? text;
      this.#originals.set(`${name} ${distinct}`, text);
      sent[name] = distinct;
    }
    return sent;
  }

  fromRead(body: Fields): Fields {
    const read = { ...body };
    for (const name of this.fields.keys()) {
      const text = ownValue(body, name);
      if (typeof text === 'string') read[name] = this.#originals.get(`${name} ${text}`) ?? text;
    }
    return read;
  }
}
