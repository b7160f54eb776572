import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { delimiter, join } from 'node:path';
import { onTestFinished } from 'vitest';

/** Undefined on a machine without one, where the tests that need it are skipped. */
export const CHROMIUM = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, 'chromium'))
  .find((file) => existsSync(file));

/** A page in a new browser, which is closed when the test ends. */
export async function newPage(options) {
  const { chromium } = await import('playwright-core');
  const browser = await chromium.launch({ executablePath: CHROMIUM });
  onTestFinished(() => browser.close());
  return (await browser.newContext(options)).newPage();
}

/** Opens a URL. `errors` collects page errors, policy violations, and requests to any other origin. */
export async function visit(url, page) {
  page ??= await newPage({ viewport: { width: 1200, height: 800 } });
  const errors = [];
  page.on('pageerror', ({ message }) => errors.push(message));
  page.on('console', (message) => /Content Security|Trusted/i.test(message.text()) && errors.push(message.text()));
  page.on('request', (request) => request.url().startsWith(new URL(url).origin) || errors.push(request.url()));
  await page.goto(url);
  const click = (name) => page.getByRole('button', { name, exact: true }).click();
  return { page, errors, click, sees: (text) => page.getByText(text).first().waitFor() };
}

const AXE = createRequire(import.meta.url).resolve('axe-core/axe.min.js');

/**
 * Accessibility violations and horizontal overflow, in light mode and in dark mode at the width of a phone. Set
 * `SCREENSHOTS` to a folder to save pictures in both modes at both widths.
 */
export async function audit(page, name) {
  const found = [];
  await page.evaluate(readFileSync(AXE, 'utf8'));
  for (const [colorScheme, width] of [
    ['dark', 390],
    ['light', 1200],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    const { violations } = await page.evaluate(() => globalThis.axe.run({ preload: false }));
    found.push(...violations.map(({ id, nodes }) => `${colorScheme} ${id}: ${nodes[0].html}`));
    if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth))
      found.push(`It overflows at ${width}.`);
  }
  for (const colorScheme of process.env.SCREENSHOTS ? ['dark', 'light'] : [])
    for (const width of [390, 1200]) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      await page.evaluate(() => scrollTo(0, 0));
      await page.screenshot({
        path: join(process.env.SCREENSHOTS, `${name}-${colorScheme}-${width}.png`),
        fullPage: true,
      });
    }
  return found;
}

/** The most calls of any one of the page's functions during `work`. Rendering a diff calls some once for each line. */
export async function rendersWhile(page, work) {
  const session = await page.context().newCDPSession(page);
  await session.send('Profiler.enable');
  await session.send('Profiler.startPreciseCoverage', { callCount: true });
  await work();
  const { result } = await session.send('Profiler.takePreciseCoverage');
  await session.detach();
  const { functions } = result.find(({ url }) => url.includes('page.js'));
  return Math.max(...functions.map(({ ranges }) => ranges[0].count));
}
