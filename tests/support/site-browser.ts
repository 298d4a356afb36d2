/** Drives the generated site in Chromium. */
import { pathToFileURL } from "node:url";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect } from "vitest";

/** Gives a function that opens a site. Any error, and any request but for the file itself, fails the test. */
export function useBrowser(): (file: string, options?: BrowserContextOptions) => Promise<Page> {
  let browser: Browser;
  const faults: string[] = [];
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: process.env.INGOT_TEST_CHROMIUM ?? "/usr/bin/chromium" });
  });
  afterAll(() => browser.close());
  afterEach(async () => {
    for (const context of browser.contexts()) await context.close();
    expect(faults.splice(0)).toEqual([]);
  });
  return async (file, options = {}) => {
    const url = pathToFileURL(file).href;
    const page = await browser.newPage({ offline: true, timezoneId: "America/Los_Angeles", ...options });
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
    await page.goto(url);
    return page;
  };
}

/** A small laptop's window, and a phone. */
export const screens = [
  { width: 1100, height: 750 },
  { width: 390, height: 844 },
];

export const row = (page: Page, name: string) => page.locator(`.row[data-name="${name}"]`);
export const box = (page: Page, name: string) =>
  page.locator(".node", { has: page.locator("b").getByText(name, { exact: true }) });
export const opened = (page: Page) => page.locator(".detail h2").textContent();
export const dayField = (page: Page) => page.getByLabel("Day that changes", { exact: true });
export const turnTo = (page: Page, tab: string) => page.getByRole("tab", { name: tab }).click();

export async function press(page: Page, ...keys: string[]): Promise<void> {
  for (const key of keys) await page.keyboard.press(key);
}
