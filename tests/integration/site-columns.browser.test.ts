import type { Page } from "playwright-core";
import { beforeAll, describe, expect, test } from "vitest";
import { writeFiles } from "../support/cli.js";
import { generateSite, plainFiles, projectOnFeed } from "../support/site.js";
import { box, opened, press, row, screens, turnTo, useBrowser } from "../support/site-browser.js";

const visit = useBrowser();
let site: string;
let part: string;

beforeAll(async () => {
  const dir = await projectOnFeed(plainFiles);
  site = await generateSite(dir);
  writeFiles(dir, { "models/broken.sql": "SELECT nothing FROM ranks" });
  part = await generateSite(dir, "--select", "priced", "--select", "report", "--output", "part");
});

const column = (page: Page, name: string) => page.locator(".columns > li > a").getByText(name, { exact: true });
const list = (page: Page, side: string) => page.getByRole("list", { name: side });

const listed = (page: Page, side: string) =>
  list(page, side)
    .locator(".name")
    .evaluateAll((all) => all.map((name) => `${name.closest("li").firstChild.textContent}.${name.textContent}`).sort());

const lit = (page: Page) =>
  page
    .locator(".node:not(.faded) .column")
    .evaluateAll((all) =>
      all.map((name) => `${name.parentElement.querySelector("b").textContent}.${name.textContent}`).sort(),
    );

async function choose(page: Page, model: string, name: string): Promise<void> {
  await row(page, model).locator("a").click();
  await turnTo(page, "Columns");
  await column(page, name).click();
}

describe.each(screens)("at $width px", (viewport) => {
  test("a column lights what it comes from and what rests on it, and the address keeps it", async () => {
    const page = await visit(site, { viewport });
    await choose(page, "priced", "gross");
    const [up, down] = [
      ["feed.n", "rates.vat"],
      ["around.gross", "ranks.place", "renamed.amount", "report.total"],
    ];
    const seen = async () => [await listed(page, "Comes from"), await listed(page, "Goes into"), await lit(page)];
    const expected = [up, down, [...up, "priced.gross", ...down].sort()];
    expect(await seen()).toEqual(expected);
    await page.reload();
    expect(await seen()).toEqual(expected);
    expect(await page.locator(".node.faded b").allTextContents()).toEqual(["days"]);
    // The edge from feed to around goes around the column.
    expect([await page.locator(".edge.near").count(), await page.locator(".edge.faded").count()]).toEqual([6, 2]);
    await page.getByRole("button", { name: "Lineage only" }).click();
    expect(await box(page, "days").count()).toBe(0);
    await column(page, "gross").click();
    expect([await lit(page), await page.locator(".faded").count(), await opened(page)]).toEqual([[], 0, "priced"]);
  });

  test("the keyboard chooses a column, follows its lists, and lets go of it", async () => {
    const page = await visit(site, { viewport });
    await box(page, "report").click();
    await page.getByRole("tab", { name: "About" }).focus();
    await press(page, "ArrowRight", "Tab", "ArrowDown", "Enter");
    expect(await listed(page, "Goes into")).toEqual(["ranks.place"]);
    await press(page, "Tab", "Enter");
    const state = async () => [await opened(page), await page.locator(":focus").textContent()];
    expect(await state()).toEqual(["renamed", "amount"]);
    await page.goBack();
    await expect.poll(state).toEqual(["report", "total"]);
    await press(page, "Escape");
    expect([await state(), await lit(page)]).toEqual([["report", "total"], []]);
  });
});

test("the way leads through models that have no page, and says where it is lost", async () => {
  const page = await visit(part);
  await choose(page, "report", "total");
  expect(await listed(page, "Comes from")).toEqual(["feed.n", "priced.gross", "rates.vat", "renamed.amount"]);
  expect(await list(page, "Comes from").getByRole("link").allTextContents()).toEqual(["gross"]);
  expect([await listed(page, "Goes into"), await lit(page)]).toEqual([
    ["ranks.place"],
    ["priced.gross", "report.total"],
  ]);
  expect(await page.locator(".trace .warning").textContent()).toContain("broken cannot be traced");
  await choose(page, "priced", "net");
  expect(await page.locator(".trace .warning").count()).toBe(0);
});

test("an address with a column that is gone opens the model", async () => {
  const page = await visit(site);
  await page.goto(`${page.url()}#model=report&column=gone`);
  await expect.poll(() => opened(page)).toBe("report");
  expect(await page.locator(".faded").count()).toBe(0);
});
