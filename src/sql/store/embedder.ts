import { RunthroughError } from '../../base/errors.js';
import { listAt, textAt } from '../../base/json.js';
import { type HttpEndpoint, postJson } from '../db/http.js';

/** A model on an Ollama server. */
export type EmbeddingModel = HttpEndpoint & { model: string; batchSize: number };

/** This is long because Ollama may have to load the model first. */
const TIMEOUT_MS = 120_000;
/** Ollama should truncate long input itself, but some releases refuse it and some crash. */
const MAX_CHARACTERS = 2000;

class TooLongError extends RunthroughError {}

const serviceError = (message: string): RunthroughError => new RunthroughError('service', message);
const truncate = (text: string, length: number): string => Buffer.from(text.slice(0, length)).toString();

/** A vector for each text, from Ollama's `/api/embed`. Only the start of a long text is embedded. */
export async function embed(ollama: EmbeddingModel, dim: number, texts: string[]): Promise<number[][]> {
  const vectors: number[][] = [];
  for (let at = 0; at < texts.length; at += ollama.batchSize) {
    const batch = texts.slice(at, at + ollama.batchSize).map((text) => truncate(text, MAX_CHARACTERS));
    for (const vector of await embedShortening(ollama, batch)) {
      checkVector(ollama, dim, vector);
      vectors.push(vector);
    }
  }
  return vectors;
}

/** Halves the longest texts until the model takes them all. */
async function embedShortening(ollama: EmbeddingModel, texts: string[]): Promise<number[][]> {
  try {
    return await requestVectors(ollama, texts);
  } catch (error) {
    const half = Math.floor(Math.max(...texts.map(({ length }) => length)) / 2);
    if (!(error instanceof TooLongError) || half === 0) throw error;
    const shorter = texts.map((text) => truncate(text, half));
    return embedShortening(ollama, shorter);
  }
}

async function requestVectors(ollama: EmbeddingModel, input: string[]): Promise<number[][]> {
  const { model } = ollama;
  const toError = (status: number, body: unknown): Error | undefined => {
    const detail = textAt(body, 'error');
    if (status === 404 && detail.includes('model'))
      return serviceError(`Ollama has no model ${model}. Run "ollama pull ${model}".`);
    if (detail.includes('context length'))
      return new TooLongError('service', `${model} refuses even the shortest text: ${detail}. Try another model.`);
    return undefined;
  };
  const call = { service: 'Ollama', path: 'api/embed', body: { model, input }, timeoutMs: TIMEOUT_MS, toError };
  const vectors = listAt(await postJson(ollama, call), 'embeddings').map((vector) => listAt(vector) as number[]);
  if (vectors.length === input.length) return vectors;
  throw serviceError(`Ollama gave ${vectors.length} vectors for ${input.length} texts. Check embeddings.url.`);
}

function checkVector({ model }: EmbeddingModel, dim: number, vector: number[]): void {
  if (vector.length !== dim)
    throw serviceError(
      `The vectors of ${model} have ${vector.length} numbers, and vector_db.dim is ${dim}. Make them agree.`,
    );
  if (!vector.every(Number.isFinite) || vector.every((number) => number === 0))
    throw serviceError(`${model} returned a zero or non-finite vector. Try another model.`);
}
