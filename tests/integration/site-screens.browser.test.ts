import type { Locator, Page } from "playwright-core";
import { beforeAll, describe, expect, test } from "vitest";
import { ingotOk } from "../support/cli.js";
import { generateSite, incremental, projectOnFeed, rolling, shopFiles } from "../support/site.js";
import { box, dayField, press, row, screens, turnTo, useBrowser } from "../support/site-browser.js";

const visit = useBrowser();
const longName = "gold.WAREHOUSE_MOVEMENTS_by_connected_component_and_day";
let site: string;
let withoutBalance: string;

beforeAll(async () => {
  const dir = await projectOnFeed({
    ...shopFiles,
    [`models/${longName.replace(".", "/")}.sql`]: rolling("feed", 1),
    "models/balance.sql": incremental(`SELECT f.d, (f.n + coalesce(b.n, 0))::BIGINT AS n
FROM feed AS f LEFT JOIN balance AS b ON b.d = f.d - INTERVAL 1 DAY`),
    "models/owed.sql": rolling("balance", 1),
    "models/dunned.sql": rolling("owed", 1),
  });
  await ingotOk(dir, "run");
  site = await generateSite(dir);
  withoutBalance = await generateSite(dir, "--select", "feed", "--select", "dunned", "--output", "part");
});

/** The texts that lack room in their element, in the one around it, or on the screen. */
const cutAmong = (all: Locator) =>
  all.evaluateAll((elements) =>
    elements
      .filter((element) => {
        const text = document.createRange();
        text.selectNodeContents(element);
        const frames = [element, element.parentElement, element.closest(".node") ? element : document.body];
        return frames.some((frame) => text.getBoundingClientRect().right > frame.getBoundingClientRect().right + 1);
      })
      .map(({ textContent }) => textContent),
  );

/** Whether the reader sees it now, with nothing over it and without scrolling. */
const isInSight = (locator: Locator) =>
  locator.evaluate((element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });

const rangeOf = (page: Page) => page.locator(".range").textContent();

async function expectLabelsApart(page: Page): Promise<void> {
  const gaps = () =>
    page.locator(".axis").evaluate((axis) => {
      const labels = [...axis.children].map((label) => label.getBoundingClientRect());
      return labels.map(({ right }, at) => (labels[at + 1]?.left ?? axis.getBoundingClientRect().right) - right);
    });
  await expect.poll(async () => Math.min(...(await gaps()))).toBeGreaterThan(0);
  expect((await gaps()).length).toBeGreaterThan(1);
}

describe.each(screens)("at $width px", (viewport) => {
  test("the dates of the axis stand apart, also after the window is made narrower", async () => {
    const page = await visit(site, { viewport });
    await expectLabelsApart(page);
    await page.setViewportSize({ ...viewport, width: 1800 });
    await page.reload();
    await page.setViewportSize(viewport);
    await expectLabelsApart(page);
  });

  test("no name, count, hint or key of the legend is cut or left out", async () => {
    const page = await visit(site, { viewport });
    await dayField(page).fill("2026-03-20");
    expect(await cutAmong(page.locator(".node b, .node .note, .row b, .row .note, .key, .hint, output"))).toEqual([]);
    expect(await row(page, "trend").locator(".note").isVisible()).toBe(true);
    expect(await page.evaluate(() => document.body.scrollWidth)).toBe(viewport.width);
  });

  test("an opened model's details are in sight, and so is what was clicked", async () => {
    const page = await visit(site, { viewport });
    for (const link of [box(page, "smooth"), row(page, "months").locator("a"), box(page, "typed")]) {
      await link.click();
      expect([await isInSight(page.locator(".detail h2")), await isInSight(link)]).toEqual([true, true]);
    }
  });

  test("SQL has most of the screen, and no line of it runs out of sight", async () => {
    const page = await visit(site, { viewport });
    await box(page, "smooth").click();
    await turnTo(page, "SQL");
    const sql = page.locator("pre");
    expect((await sql.boundingBox()).width).toBeGreaterThan(viewport.width / 2);
    expect([await cutAmong(sql), await isInSight(sql)]).toEqual([[], true]);
  });

  test("what rests on a model that reads itself is counted as a least number", async () => {
    const page = await visit(site, { viewport });
    await dayField(page).fill("2026-03-20");
    const notes = ["balance", "owed", "dunned", "smooth"].map((name) => row(page, name).locator(".note").textContent());
    expect(await Promise.all(notes)).toEqual([
      "1 partition or more",
      "2 partitions or more",
      "3 partitions or more",
      "4 partitions",
    ]);
    expect(await page.locator("output").textContent()).toMatch(/partitions or more of/);

    await page.getByLabel("Input that changes").selectOption("balance");
    expect(await row(page, "owed").locator(".note").textContent()).toBe("2 partitions or more");
    await page.getByLabel("Input that changes").selectOption("owed");
    expect(await page.locator("output").textContent()).toBe("it dirties 2 partitions of 1 model.");

    const part = await visit(withoutBalance, { viewport });
    await dayField(part).fill("2026-03-20");
    await box(part, "dunned").click();
    expect(await part.locator(".callout.lit").textContent()).toContain("until one of balance comes out the same");
  });

  test("a date that is emptied or half typed lights nothing, and can be finished", async () => {
    const page = await visit(site, { viewport, locale: "en-US" });
    await dayField(page).fill("2026-03-20");
    await dayField(page).fill("");
    expect([await page.locator(".bar.dirty").count(), page.url().includes("day=")]).toEqual([0, false]);
    await dayField(page).fill("2026-03-20");
    await dayField(page).focus();
    await press(page, "Tab", "Tab", "2", "0");
    expect(await page.locator(".bar.dirty").count()).toBe(0);
    await press(page, "2", "6");
    expect(await row(page, "feed").locator(".note").textContent()).toBe("2026-03-20");
  });

  test("a mistyped year leaves the strips where they are, and a button leads back from empty days", async () => {
    const page = await visit(site, { viewport });
    const latest = await rangeOf(page);
    await dayField(page).fill("2062-03-20");
    expect(await rangeOf(page)).toBe(latest);
    await page.reload();
    expect(await rangeOf(page)).toBe(latest);
    expect(await page.locator("output").textContent()).toContain("not among those shown");
    await dayField(page).fill("2026-02-10");
    expect(await row(page, "feed").locator(".bar.chosen").count()).toBe(1);
    await page.getByRole("button", { name: "Earlier days" }).click({ clickCount: 3 });
    await page.getByRole("button", { name: "Latest" }).click();
    expect(await rangeOf(page)).toBe(latest);
  });

  test("the filter fades neither the open model nor its inputs and readers", async () => {
    const page = await visit(site, { viewport });
    await page.getByLabel("Filter models").fill("trend");
    await press(page, "Enter");
    const clear = () => page.locator(".node:not(.faded) b").allTextContents();
    expect(await clear()).toEqual(["smooth", "trend", "months"]);
    await page.getByLabel("Filter models").fill("echo");
    expect(await clear()).toEqual(["echo", "smooth", "trend", "months"]);
  });
});
