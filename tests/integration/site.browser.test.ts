import { execFile } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Page } from "playwright-core";
import { beforeAll, expect, test } from "vitest";
import { duck, ingotOk, repoRoot, tempProject } from "../support/cli.js";
import {
  dataIn,
  generateSite,
  hostileFiles,
  markup,
  oddName,
  projectOnFeed,
  rolling,
  shopFiles,
} from "../support/site.js";
import { dayField, opened, press, row, turnTo, useBrowser } from "../support/site-browser.js";

const visit = useBrowser();
let shop: string;

beforeAll(async () => {
  const dir = await projectOnFeed(shopFiles);
  await ingotOk(dir, "run");
  await duck(join(dir, "dev.duckdb"), "INSERT INTO feed_rows VALUES ('2026-03-05', 99), ('2026-04-10', 99)");
  shop = await generateSite(dir);
});

/** The days on which these bars lie, read from where the browser drew them. */
async function daysUnder(page: Page, name: string, kind: string): Promise<string[]> {
  const [first, last] = (await page.locator(".range").textContent()).split(" to ").map(Date.parse);
  const day = 86_400_000;
  await row(page, name).scrollIntoViewIfNeeded();
  const strip = await row(page, name).locator(".strip").boundingBox();
  const dateAt = (x: number) =>
    new Date(first + day * Math.round((((x - strip.x) / strip.width) * (last + day - first)) / day))
      .toISOString()
      .slice(5, 10);
  const bars = await Promise.all((await row(page, name).locator(`.bar.${kind}`).all()).map((bar) => bar.boundingBox()));
  return bars.map(({ x, width }) => `${dateAt(x)}..${dateAt(x + width)}`);
}

test("the graph has each edge's reach, and the strips each partition's state", async () => {
  const page = await visit(shop);
  expect(await page.locator(".node").count()).toBe(Object.keys(shopFiles).length + 1);
  expect(await page.locator(".edge text").allTextContents()).toEqual(
    expect.arrayContaining(["−2d +1d", "−6d", "whole"]),
  );
  expect(await daysUnder(page, "smooth", "stale")).toEqual(["03-04..03-08", "04-09..04-12"]);
  expect(await daysUnder(page, "smooth", "missing")).toEqual(["04-12..04-13"]);
  expect(await daysUnder(page, "smooth", "fresh")).toEqual(["02-28..03-04", "03-08..04-09"]);
});

test("the graph can be cut down to the open model's lineage", async () => {
  const page = await visit(shop);
  await page.getByRole("button", { name: "Lineage only" }).click();
  await page.locator(".node", { hasText: "trend" }).click();
  expect(await page.locator(".node b").allTextContents()).toEqual([
    "feed",
    "typed",
    "seen",
    "smooth",
    "trend",
    "months",
  ]);
  expect(await page.locator(".node:focus b").textContent()).toBe("trend");
});

test("a model shows its columns, its clauses and its SQL for both engines", async () => {
  const page = await visit(shop);
  await page.locator(".node", { hasText: "smooth" }).click();
  const detail = await page.locator(".detail").textContent();
  for (const text of ["2 days before, 1 day after", "INTERVAL 2 DAY PRECEDING", "models/smooth.sql:6:11"])
    expect(detail).toContain(text);
  await turnTo(page, "Columns");
  expect(await page.locator(".detail").textContent()).toContain("BIGINT");
  await turnTo(page, "SQL");
  await turnTo(page, "DuckDB");
  expect(await page.getByRole("tabpanel").textContent()).toContain("FROM main.seen");
  await page.keyboard.press("ArrowRight");
  expect(await page.getByRole("tabpanel").textContent()).toContain("FROM `main`.`seen`");
});

test("a chosen day lights up what it would dirty, and the address keeps it", async () => {
  const page = await visit(shop);
  await dayField(page).fill("2026-03-20");
  expect(await daysUnder(page, "trend", "dirty")).toEqual(["03-19..03-29"]);
  await row(page, "feed").scrollIntoViewIfNeeded();
  const { x, y, width } = await row(page, "feed").locator(".bar.chosen").boundingBox();
  await page.mouse.click(x + 5.5 * width, y + 5);
  await page.reload();
  expect(await daysUnder(page, "smooth", "dirty")).toEqual(["03-24..03-28"]);
  expect(await daysUnder(page, "months", "dirty")).toEqual(["03-01..05-01"]);
  expect(await row(page, "ranked").locator(".note").textContent()).toBe("all of it");
  await page.getByRole("button", { name: "Clear" }).click();
  expect(await page.locator(".bar.dirty").count()).toBe(0);
});

test("the keyboard alone finds a model, follows edges and chooses a day", async () => {
  const page = await visit(shop);
  await press(page, "/", "t", "r", "e", "Enter");
  expect([await opened(page), await page.locator("li.row:visible").count()]).toEqual(["trend", 1]);
  await press(page, "Escape", "ArrowDown", "Tab", "Home", "PageDown", "PageDown", "ArrowRight");
  expect(await daysUnder(page, "typed", "dirty")).toEqual(["03-15..03-16"]);
  await press(page, "/");
  for (let count = 0; count < 8 && (await page.locator(".node:focus").count()) === 0; count++) await press(page, "Tab");
  await press(page, "ArrowLeft");
  expect(await opened(page)).toBe("smooth");
  await page.goBack();
  await expect.poll(() => opened(page)).toBe("trend");
  await press(page, "Escape", "Escape");
  expect([await opened(page), await page.locator(".bar.dirty").count()]).toEqual(["shop", 0]);
});

test("dark mode follows the system, and the button overrides it", async () => {
  const page = await visit(shop, { colorScheme: "dark" });
  const isDark = () =>
    page.evaluate(() => {
      const { color, backgroundColor } = getComputedStyle(document.body);
      const [text, ground] = [color, backgroundColor].map((rgb) => Number(rgb.match(/\d+/)[0]));
      return text > ground;
    });
  expect(await isDark()).toBe(true);
  await page.getByRole("button", { name: "Switch between light and dark" }).click();
  expect(await isDark()).toBe(false);
});

test("names and descriptions stay text", async () => {
  const page = await visit(await generateSite(await projectOnFeed(hostileFiles)));
  expect((await page.locator(".node b").allTextContents()).sort()).toEqual([
    oddName,
    "__proto__",
    "constructor",
    "feed",
  ]);
  await page.locator(".node", { hasText: "onerror" }).click();
  await page.reload();
  expect([await opened(page), await page.locator(".description").textContent()]).toEqual([oddName, markup]);
  for (const tab of ["About", "Columns", "SQL"]) {
    await turnTo(page, tab);
    expect(await page.locator(".detail").textContent()).toContain(markup);
    expect(await page.locator("img, .detail b, .detail i").count()).toBe(0);
  }
  await turnTo(page, "Columns");
  await page.getByRole("link", { name: "<i>n</i>", exact: true }).click();
  await page.reload();
  expect(await page.locator(".node .column").allTextContents()).toEqual(["n", "<i>n</i>"]);
  expect(await page.evaluate(() => "broken" in window)).toBe(false);
});

test("500 models, from the built package", async () => {
  // A chain whose every link also reads the source is the slowest shape to lay out.
  const sqlOf = (at: number) =>
    rolling(at === 0 ? "feed" : `(SELECT d, a.n FROM m${at - 1} AS a JOIN feed USING (d))`, at % 100 === 0 ? 1 : 0);
  const dir = await projectOnFeed(
    Object.fromEntries(Array.from({ length: 500 }, (_, at) => [`models/m${at}.sql`, sqlOf(at)])),
  );
  const installed = tempProject({ "package.json": '{"type": "module"}' });
  symlinkSync(join(repoRoot, "node_modules"), join(installed, "node_modules"), "junction");
  const node = (cwd: string, ...args: string[]) => promisify(execFile)(process.execPath, args, { cwd });
  await node(repoRoot, "scripts/build.mjs", join(installed, "dist"));
  await node(dir, join(installed, "dist/ingot.cjs"), "docs", "generate", "--format", "html");

  const file = join(dir, "target/docs/index.html");
  const page = await visit(file);
  expect([await page.locator(".node").count(), await page.locator(".edge").count()]).toEqual([501, 999]);
  await dayField(page).fill("2026-03-10");
  expect(await daysUnder(page, "m499", "dirty")).toEqual(["03-10..03-16"]);
  await page.getByLabel("Filter models").fill("m499");
  await page.keyboard.press("Enter");
  const box = await page.locator(".node[aria-current]").boundingBox();
  expect([await opened(page), box.x > 0 && box.x < page.viewportSize().width]).toEqual(["m499", true]);
  await turnTo(page, "Columns");
  await page.getByRole("link", { name: "n", exact: true }).click();
  expect(await page.getByRole("list", { name: "Comes from" }).locator("li").count()).toBe(500);
  expect(JSON.stringify(dataIn(file).lineage).length).toBeLessThan(500 * 50);
});
