import { RunthroughError } from '../../base/errors.js';
import { listAt, textAt } from '../../base/json.js';
import { type Endpoint, postJson } from '../db/http.js';

/** A model may have to be loaded first. */
const TIMEOUT_MS = 120_000;
const BATCH = 32;

/** Ollama's `/api/embed`, which cuts a text to what the model can take. */
export async function embed(ollama: Endpoint & { model: string }, dim: number, texts: string[]): Promise<number[][]> {
  const { model } = ollama;
  const fault = (message: string): RunthroughError => new RunthroughError('service', message);
  const explain = (status: number, body: unknown): Error | undefined =>
    status === 404 && textAt(body, 'error').includes('model')
      ? fault(`Ollama has no model ${model}. Run "ollama pull ${model}".`)
      : undefined;
  const vectors: number[][] = [];
  for (let at = 0; at < texts.length; at += BATCH) {
    const input = texts.slice(at, at + BATCH);
    const answer = await postJson(ollama, {
      who: 'Ollama',
      path: 'api/embed',
      body: { model, input },
      timeoutMs: TIMEOUT_MS,
      explain,
    });
    const given = listAt(answer, 'embeddings').map((vector) => listAt(vector) as number[]);
    if (given.length !== input.length)
      throw fault(`Ollama gave ${given.length} vectors for ${input.length} texts. Check embeddings.url.`);
    for (const vector of given) {
      if (vector.length !== dim)
        throw fault(
          `The vectors of ${model} have ${vector.length} numbers, and vector_db.dim is ${dim}. Make them agree.`,
        );
      if (!vector.every(Number.isFinite) || vector.every((number) => number === 0))
        throw fault(`${model} gave a vector that means nothing. Try another model.`);
      vectors.push(vector);
    }
  }
  return vectors;
}
