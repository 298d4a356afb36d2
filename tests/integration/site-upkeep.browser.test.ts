import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { duck, ingotOk } from "../support/cli.js";
import { generateSite, plainFiles, projectOnFeed } from "../support/site.js";
import { box, dayField, row, useBrowser } from "../support/site-browser.js";

const visit = useBrowser();

const section = (page: Page, title: string) =>
  page.locator(".detail section", { has: page.getByRole("heading", { name: title, exact: true }) });

const termsIn = (page: Page, title: string) =>
  section(page, title)
    .locator("dt")
    .evaluateAll((all) => Object.fromEntries(all.map((term) => [term.textContent, term.nextSibling.textContent])));

test("a project that never ran shows methods, keys and the clause that forces a rebuild, and no cost", async () => {
  const page = await visit(await generateSite(await projectOnFeed(plainFiles)));
  const notes = ["around", "renamed", "ranks"].map((name) => box(page, name).locator(".note").textContent());
  expect(await Promise.all(notes)).toEqual(["by key", "view", "whole"]);
  await box(page, "days").click();
  expect(await termsIn(page, "Maintenance")).toEqual({ Method: "by key", Keys: "d" });
  await box(page, "ranks").click();
  expect(await section(page, "Maintenance").locator("li").innerText()).toMatch(
    /^report whole\s+a window has no PARTITION BY\s+rank\(\) OVER \(ORDER BY total\)\s+models\/ranks.sql:4:13$/,
  );
  expect(await page.locator("main").textContent()).not.toMatch(/last run/i);
  // No model has partitions for a day to dirty.
  expect([await dayField(page).isVisible(), await page.locator(".strip").count()]).toEqual([false, 0]);
});

test("a model shows its last run, and the last that wrote it", async () => {
  const dir = await projectOnFeed(plainFiles);
  await ingotOk(dir, "run");
  await duck(join(dir, "dev.duckdb"), "INSERT INTO feed_rows VALUES ('2026-04-10', 99), ('2026-04-11', 100)");
  const { models } = (await ingotOk(dir, "run", "--json")).json;
  const reported = (name: string) => models.find((model) => model.name === name);
  const took = (name: string) => `${reported(name).seconds.toFixed(2)} s`;
  await ingotOk(dir, "run", "--select", "days");
  const page = await visit(await generateSite(dir));

  await box(page, "ranks").click();
  expect(await termsIn(page, "Last run")).toMatchObject({
    Took: took("ranks"),
    Method: "whole",
    Why: expect.stringMatching(/no PARTITION BY.*models\/ranks.sql:4:13/),
  });
  expect(await section(page, "Last run that wrote it").count()).toBe(0);
  expect(await row(page, "ranks").textContent()).toContain(`whole · last run ${took("ranks")}`);

  await box(page, "days").click();
  expect(await termsIn(page, "Last run")).toMatchObject({ Status: "fresh" });
  expect(await termsIn(page, "Last run that wrote it")).toMatchObject({
    Took: took("days"),
    Work: `${reported("days").rows_deleted} rows deleted, ${reported("days").rows_inserted} rows inserted`,
  });
});
