// Chromium on the dashboard of a real scheduler.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

import { adminToken } from '../support/cluster.js';

const axe = createRequire(import.meta.url)('axe-core');

export function launchChromium() {
  const executablePath = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, 'chromium'))
    .find(existsSync);
  assert.ok(executablePath, 'chromium is not on the PATH');
  return chromium.launch({
    executablePath,
    args: ['--disable-background-networking', '--disable-component-update', '--disable-sync'],
  });
}

/**
 * Runs `story` on a fresh page. It fails if the page logs an error, which a violation of the
 * Content-Security-Policy does too, or asks another origin for anything. `expected` matches the
 * errors that the story provokes. With `token` null, the page starts signed out.
 */
export async function visit(browser, url, options, story) {
  const { token = adminToken, expected = /$^/, ...settings } = options;
  const context = await browser.newContext({
    locale: 'en-US',
    timezoneId: 'UTC',
    reducedMotion: 'reduce',
    ...settings,
  });
  const page = await context.newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on('console', (message) => {
    const text = `${message.text()} ${message.location().url}`;
    if (message.type() === 'error' && !expected.test(text)) faults.push(text);
  });
  page.on('request', (request) => {
    if (!request.url().includes(url)) faults.push(`asked for ${request.url()}`);
  });
  try {
    await page.goto(token ? `${url}/#token=${token}` : url);
    await page.getByRole('heading', { level: 1 }).waitFor();
    await story(new Dashboard(page, url));
  } finally {
    await context.close();
    assert.deepEqual(faults, []);
  }
}

/** The page as a person finds their way round it: by roles and words. */
class Dashboard {
  constructor(page, url) {
    Object.assign(this, { page, url });
  }

  /** Resolves once nothing on the page is loading. */
  async open(path) {
    await this.page.goto(`${this.url}/#${path}`);
    await this.page.evaluate(
      () => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn))),
    );
    await this.page.locator('main:has(h1):not(:has(.loading))').waitFor();
  }

  button = (name, within = this.page) => within.getByRole('button', { name, exact: true });
  link = (name, within = this.page) => within.getByRole('link', { name, exact: true });
  field = (name, within = this.page) =>
    within.getByLabel(name, { exact: true }).and(this.page.locator('input, select, textarea'));
  card = (name) => this.page.getByRole('region', { name, exact: true });
  row = (text, within = this.page) => within.getByRole('row').filter({ hasText: text });
  sees = (text, within = this.page) => within.getByText(text).first().waitFor();
  heading = (name) => this.page.getByRole('heading', { level: 1, name }).waitFor();

  get dialog() {
    return this.page.getByRole('dialog');
  }

  /** The texts of one column of a table. */
  column = (number, within = this.page) =>
    within.locator(`tbody td:nth-child(${number})`).allTextContents();

  /** The compressed size of the dashboard's own files so far. */
  bytesLoaded() {
    return this.page.evaluate(async () => {
      await document.fonts.ready;
      const files = performance.getEntries().filter(({ name }) => !name.includes('/api/'));
      return files.reduce((sum, file) => sum + (file.encodedBodySize ?? 0), 0);
    });
  }

  async accessibilityFaults() {
    if (!(await this.page.evaluate(() => 'axe' in window))) await this.page.evaluate(axe.source);
    const { violations } = await this.page.evaluate(() =>
      window.axe.run({ resultTypes: ['violations'], preload: false }),
    );
    return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
  }
}
