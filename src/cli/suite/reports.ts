import { writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { toUserError } from '../../base/errors.js';
import { makeFolder } from '../../base/fs/files.js';
import { displayPath } from '../../base/fs/paths.js';
import { type HtmlReport, toHtml } from '../../scenario/reporters/html.js';
import { toJunit } from '../../scenario/reporters/junit.js';
import type { OptionsOf } from '../invocation.js';
import { type Output, styled } from '../output.js';

/** Writes the files that `--junit` and `--html` name. */
export function writeReports(report: HtmlReport, { junit, html }: OptionsOf<'test'>, out: Output): void {
  const write = (file: string, text: string): void => {
    try {
      makeFolder(dirname(file));
      writeFileSync(file, text);
    } catch (error) {
      throw toUserError(error, `The report ${file} was not written.`);
    }
    out.print([styled('dim', `Wrote ${displayPath(resolve(file))}`)]);
  };
  if (junit !== undefined) write(junit, toJunit(report.results));
  if (html !== undefined) write(html, toHtml(report));
}
