import { RunthroughError } from '../../base/errors.js';
import { listAt, textAt } from '../../base/json.js';
import { type Endpoint, postJson } from '../db/http.js';

type Ollama = Endpoint & { model: string };

/** A model may have to be loaded first. */
const TIMEOUT_MS = 120_000;
const BATCH = 32;
/** Ollama is meant to cut a text to what the model can take, but some releases refuse it, and some crash. */
const MOST_CHARACTERS = 2000;

class TooLong extends RunthroughError {}

const fault = (message: string): RunthroughError => new RunthroughError('service', message);
const beginning = (text: string, length: number): string => Buffer.from(text.slice(0, length)).toString();

/** A vector for each text, from Ollama's `/api/embed`. That of a long text stands for its beginning. */
export async function embed(ollama: Ollama, dim: number, texts: string[]): Promise<number[][]> {
  const vectors: number[][] = [];
  for (let at = 0; at < texts.length; at += BATCH) {
    const batch = texts.slice(at, at + BATCH).map((text) => beginning(text, MOST_CHARACTERS));
    for (const vector of await fitted(ollama, batch)) {
      requireFit(ollama, dim, vector);
      vectors.push(vector);
    }
  }
  return vectors;
}

/** Halves the longest texts until the model takes them all. */
async function fitted(ollama: Ollama, texts: string[]): Promise<number[][]> {
  try {
    return await ask(ollama, texts);
  } catch (error) {
    const half = Math.floor(Math.max(...texts.map(({ length }) => length)) / 2);
    if (!(error instanceof TooLong) || half === 0) throw error;
    const shorter = texts.map((text) => beginning(text, half));
    return fitted(ollama, shorter);
  }
}

async function ask(ollama: Ollama, input: string[]): Promise<number[][]> {
  const { model } = ollama;
  const explain = (status: number, body: unknown): Error | undefined => {
    const said = textAt(body, 'error');
    if (status === 404 && said.includes('model'))
      return fault(`Ollama has no model ${model}. Run "ollama pull ${model}".`);
    if (said.includes('context length'))
      return new TooLong('service', `${model} takes no text: ${said}. Try another model.`);
    return undefined;
  };
  const call = { who: 'Ollama', path: 'api/embed', body: { model, input }, timeoutMs: TIMEOUT_MS, explain };
  const vectors = listAt(await postJson(ollama, call), 'embeddings').map((vector) => listAt(vector) as number[]);
  if (vectors.length === input.length) return vectors;
  throw fault(`Ollama gave ${vectors.length} vectors for ${input.length} texts. Check embeddings.url.`);
}

function requireFit({ model }: Ollama, dim: number, vector: number[]): void {
  if (vector.length !== dim)
    throw fault(`The vectors of ${model} have ${vector.length} numbers, and vector_db.dim is ${dim}. Make them agree.`);
  if (!vector.every(Number.isFinite) || vector.every((number) => number === 0))
    throw fault(`${model} gave a vector that means nothing. Try another model.`);
}
