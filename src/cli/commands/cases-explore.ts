import { randomInt } from 'node:crypto';
import { messageOf, RunthroughError } from '../../base/errors.js';
import { isLoopback } from '../../base/http/is-loopback.js';
import { tryParseJson } from '../../base/json.js';
import { plural } from '../../base/text/plural.js';
import { maskerFor } from '../../base/text/secrets.js';
import { type HttpDriver, httpDriver } from '../../cases/drivers/http.js';
import type { Lack } from '../../cases/drivers/lacks.js';
import { AuthoringError, CaseError } from '../../cases/errors.js';
import { evidenceOf } from '../../cases/explore/counterexample.js';
import { type Exploration, exploreModel } from '../../cases/explore/explore.js';
import { HEADER_LINES } from '../../cases/explore/source.js';
import type { Model } from '../../cases/model.js';
import { ApiMapping, type OpenApiService } from '../../cases/openapi/from-openapi.js';
import { differenceOf } from '../../cases/run/report.js';
import type { Json } from '../../cases/values.js';
import { readText } from '../../input/encoding.js';
import { parseData } from '../../input/yaml/data-file.js';
import { EXIT, type Invocation, type OptionsOf } from '../invocation.js';
import { failure, type OutputLine, styled, success } from '../output.js';

type Options = OptionsOf<'cases explore'>;
type TypeResult = { type: string; skipped?: string } & Partial<Exploration>;

const usage = (message: string): RunthroughError => new RunthroughError('usage', message);

/** Explores each type of an OpenAPI document, with the types that it links to. */
export async function explore(invocation: Invocation<'cases explore'>): Promise<number> {
  try {
    return await exploreFile(invocation);
  } catch (error) {
    if (error instanceof AuthoringError) throw usage(`${invocation.args[0]}: ${error.message}`);
    throw error instanceof CaseError ? usage(error.problem) : error;
  }
}

async function exploreFile({ args: [file], options, out }: Invocation<'cases explore'>): Promise<number> {
  const mapping = new ApiMapping(parseData(file, readText(file)), {
    ignore: Object.fromEntries((options.ignore ?? []).map(parseIgnored)),
    links: Object.fromEntries((options.link ?? []).map((given) => [given.split('=')[0], given.split('=')[1] ?? ''])),
  });
  const { unmapped } = mapping;
  const { runs, seed = randomInt(2 ** 31), type: names = mapping.names } = options;
  const services = [...new Set(names)].map((type) => ({ type, ...mapping.serviceOf([type]) }));
  const makeDriver = options.url === undefined ? undefined : await connect(mapping, services, options);
  out.print([...services.map(describeType), ...describeUnmapped(unmapped), '']);
  const results: TypeResult[] = [];
  // A type's own cases come before those of the types that link to it, which would only find its fault again.
  for (const service of makeDriver ? services.sort((a, b) => a.model.types.size - b.model.types.size) : []) {
    const { type, model } = service;
    const failed = results.find((one) => one.passed === false && model.types.has(one.type));
    const result = failed
      ? { skipped: failed.type }
      : await exploreModel(model, () => makeDriver?.(service) as HttpDriver, { seed, runs });
    results.push({ type, ...result });
    out.print(describeResult({ type, ...result }, model));
  }
  const ok = results.every(({ passed }) => passed);
  out.data({ ok, seed, types: makeDriver ? results : services.map(({ type }) => ({ type })), unmapped });
  out.print([makeDriver ? `To repeat this, give --seed ${seed}.` : 'Give --url to explore it.']);
  return ok ? EXIT.done : EXIT.failed;
}

/** Checks the options and, with reads alone, that the service is there. */
async function connect(
  mapping: ApiMapping,
  services: OpenApiService[],
  options: Options,
): Promise<(service: OpenApiService) => HttpDriver> {
  const { url: given = '', allowRemote, header = [], lacks: stated = [] } = options;
  if (!/^https?:\/\//.test(given) || !URL.canParse(given)) throw usage('Give --url as http://localhost:3000.');
  const url = new URL(given);
  if (!allowRemote && !isLoopback(url.hostname))
    throw usage(
      `Exploring creates, changes and deletes data, and ${url.host} is not on loopback. If it is a service for tests, add --allow-remote.`,
    );
  if (url.pathname === '/') url.pathname = mapping.document.basePath;
  const headers = Object.fromEntries(header.map(parseHeader));
  const driverOf = ({ model, routes, lacks, repeatableDeletes }: OpenApiService, more: string[]): HttpDriver =>
    httpDriver(model, { url: url.href, headers, routes, repeatableDeletes, lacks: [...lacks, ...(more as Lack[])] });
  driverOf(mapping.serviceOf(), stated);
  const makeDriver = (service: OpenApiService): HttpDriver =>
    driverOf(
      service,
      stated.filter((lack) => !lack.includes(' of ') || service.model.types.has(lack.split(' of ')[1] ?? '')),
    );
  for (const driver of services.map(makeDriver).filter(({ lacks }) => !lacks?.includes('counts')))
    await driver.count().catch((error) => {
      const remedy = 'Check --url, and give any login with --header.';
      throw new RunthroughError(
        'service',
        maskerFor(process.env)(`The service's lists cannot be read. ${remedy} (${messageOf(error)})`),
      );
    });
  return makeDriver;
}

/** A value that is not JSON is text. */
function parseIgnored(given: string): [string, Json | undefined] {
  const [, field = '', value] = /^([^=]*)(?:=(.*))?$/s.exec(given) ?? [];
  const parsed = value === undefined ? undefined : (tryParseJson(value) as Json | undefined);
  return [field, parsed === undefined ? value : parsed];
}

function parseHeader(line: string): [string, string] {
  const [, name, value = ''] = /^([\w-]+):\s*(.*)$/.exec(line) ?? [];
  if (name === undefined) throw usage('Give --header as "Name: value".');
  return [name, value];
}

function describeType({ type, model, routes }: OpenApiService & { type: string }): OutputLine {
  const { key = '', properties, relationships } = model.types.get(type) ?? {};
  const links = [...(relationships?.values() ?? [])].map(({ name, to }) => `${name} → ${to}`);
  const route = routes[type];
  const path = typeof route === 'string' ? route : route?.path;
  return [
    styled('bold', type),
    ` at ${path}, known by ${key}: ${[key, ...(properties?.keys() ?? []), ...links].join(', ')}`,
  ];
}

function describeUnmapped(unmapped: OpenApiService['unmapped']): OutputLine[] {
  const reasons = [...new Set(unmapped.map(({ reason }) => reason))];
  const subjectsOf = (why: string): string[] =>
    unmapped.flatMap(({ subject, reason }) => (reason === why ? subject : []));
  return reasons.flatMap((reason) => [
    styled('yellow', `Not tested, because ${reason}:`),
    `  ${subjectsOf(reason).join(', ')}`,
  ]);
}

/** An id that names no entity is refused like any bad value, and the document does not mark a field as an id. */
function possibleLinks({ types }: Model, type: string, refusal: string): string[] {
  const ids = [...(types.get(type)?.rules ?? [])].filter(
    ([name, { schema }]) => (schema.type === 'integer' || schema.format === 'uuid') && refusal.includes(`"${name}"`),
  );
  return ids.map(([name]) => `If ${name} is a link, give --link ${type}.${name}=TYPE, or --ignore ${type}.${name}.`);
}

function describeResult(result: TypeResult, model: Model): OutputLine[] {
  const { type, skipped, runs = 0, divergence, counterexample = '', reproduced = false, leftovers = 0 } = result;
  if (skipped) return [styled('dim', `- ${type}: not explored, because it links to ${skipped}`)];
  if (!divergence) return [success(`${type}: ${plural(runs, 'case')} passed`)];
  const steps = counterexample.trimEnd().split('\n').slice(HEADER_LINES);
  const paragraphs = [
    differenceOf(divergence).join('\n'),
    ...(divergence.actual === 'rejected' ? possibleLinks(model, type, divergence.message) : []),
    ...evidenceOf({ divergence, counterexample, reproduced, leftovers }),
    ['Its steps, of which the last failed:', ...steps].join('\n  '),
  ];
  const lines = paragraphs.join('\n\n').split('\n');
  return [failure(`${type}: case ${runs} failed`), ...lines.map((line) => line && `  ${line}`), ''];
}
