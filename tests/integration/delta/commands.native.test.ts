import { existsSync, mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { filesUnder, subfolders } from "../../../src/backends/files/folders.js";
import { valuesOf } from "../../../src/core/ir/values.js";
import { tableName } from "../../../src/core/relation.js";
import { DAY } from "../../../src/core/time.js";
import { types } from "../../../src/core/types.js";
import { copyExample, editFile, ingot, ingotOk, tempProject } from "../../support/cli.js";
import { commitOutside, neighbourProject, scratchLake, writtenBy } from "../../support/delta.js";

const day = { name: "day", type: types.DATE };
const fields = [day, { name: "n", type: types.INTEGER }];
const parquetIn = (folder: string) => filesUnder(folder).filter((path) => path.endsWith(".parquet"));

/** A project over a Delta table of five days that each hold a 1. */
async function project(files: Record<string, string> = {}) {
  const dir = tempProject({ ...neighbourProject, ...files });
  const { path, write } = await scratchLake();
  const table = tableName("main", "feed");
  const query = valuesOf(
    fields,
    [1, 2, 3, 4, 5].map((n) => [`2026-04-0${n}`, "1"]),
  );
  await write({ kind: "replace-table", table, query, layout: { clock: { column: "day", grain: "day" } } });
  symlinkSync(join(path, "main", "feed"), join(dir, "feed"));
  const rewrite = (date: string, n: number) =>
    write({
      kind: "replace-windows",
      table,
      clock: day,
      windows: [{ start: Date.parse(date), end: Date.parse(date) + DAY }],
      query: valuesOf(fields, [[date, String(n)]]),
    });
  return { dir, rewrite, feed: join(path, "main", "feed") };
}

const run = async (dir: string, target: string) => writtenBy(await ingotOk(dir, "run", "--target", target, "--json"));

const totals = async (dir: string, target: string, model: string) =>
  (
    await ingotOk(
      dir,
      "query",
      `SELECT total::INT AS n FROM ${model} ORDER BY day`,
      "--target",
      target,
      "--format",
      "json",
    )
  ).json.map(({ n }: { n: number }) => n);

describe.each(["dev", "lake"])("a Delta source on the target %s", (target) => {
  test("is watched through its log, and read only where it is needed", async () => {
    const { dir, rewrite, feed } = await project();
    await run(dir, target);
    await rewrite("2026-04-03", 10);
    for (const path of parquetIn(feed).filter((each) => !each.includes("2026-04-03"))) rmSync(path);
    expect(await run(dir, target)).toEqual({
      daily: [["2026-04-03", "2026-04-04"]],
      two_days: [["2026-04-03", "2026-04-05"]],
    });
    expect(await totals(dir, target, "two_days")).toEqual([1, 2, 11, 11, 2]);
    for (const path of parquetIn(feed)) rmSync(path);
    expect(await run(dir, target)).toEqual({});
  });

  test("reaches the views over it, and the tables over those", async () => {
    const { dir, rewrite } = await project({
      "models/seen.sql": "---\nmaterialization: view\n---\nSELECT day, n AS total FROM sources.feed",
      "models/kept.sql": "---\nmaterialization: table\n---\nSELECT * FROM seen",
    });
    await run(dir, target);
    await rewrite("2026-04-02", 7);
    await run(dir, target);
    for (const model of ["seen", "kept"]) expect(await totals(dir, target, model)).toEqual([1, 7, 1, 1, 1]);
  });

  test("stops the run when it is gone, and the models keep their rows", async () => {
    const { dir, feed } = await project();
    await run(dir, target);
    rmSync(join(dir, "feed"));
    expect((await ingot(dir, "run", "--target", target)).code).toBe(1);
    symlinkSync(feed, join(dir, "feed"));
    expect(await totals(dir, target, "daily")).toEqual([1, 1, 1, 1, 1]);
  });
});

test("a lake table that another program changed is repaired", async () => {
  const { dir } = await project();
  await run(dir, "lake");
  await commitOutside(join(dir, "lake/main/daily"), ({ files }) =>
    files.filter(({ path }) => path.includes("04-02")).map(({ path }) => ({ remove: { path, dataChange: true } })),
  );
  await run(dir, "lake");
  expect(await totals(dir, "lake", "daily")).toEqual([1, 1, 1, 1, 1]);
});

test("vacuum removes replaced and stray data files once they are old enough, and nothing else", async () => {
  const { dir, rewrite } = await project();
  await run(dir, "lake");
  await rewrite("2026-04-05", 2);
  await run(dir, "lake");
  const daily = join(dir, "lake/main/daily");
  mkdirSync(join(daily, "day=2030-01-01"));
  for (const name of ["notes.txt", "day=2030-01-01/ingot-stray.parquet"]) writeFileSync(join(daily, name), "x");
  const vacuum = (...flags: string[]) => ingot(dir, "vacuum", "--target", "lake", "--json", ...flags);
  const removed = async (...flags: string[]) =>
    (await vacuum(...flags)).json.tables.map(({ files }: { files: number }) => files);

  expect(await removed()).toEqual([0, 0]);
  const refused = await vacuum("--retain-hours", "0");
  expect([refused.code, refused.json.diagnostics[0].code]).toEqual([2, "retention-too-short"]);
  expect(await removed("--retain-hours", "0", "--force", "--dry-run")).toEqual([2, 1]);
  expect(parquetIn(daily)).toHaveLength(7);
  expect(await removed("--retain-hours", "0", "--force")).toEqual([2, 1]);
  expect(parquetIn(daily)).toHaveLength(5);
  expect(["notes.txt", "day=2030-01-01"].map((name) => existsSync(join(daily, name)))).toEqual([true, false]);
  expect(await totals(dir, "lake", "daily")).toEqual([1, 1, 1, 1, 2]);
  expect(await run(dir, "lake")).toEqual({});
});

test("the web-analytics example gives the same tables on the lake as on DuckDB, day after day", async () => {
  const dir = copyExample("web_analytics");
  editFile(dir, "datagen.yaml", (text) => text.replace("days: 60", "days: 12"));
  await ingotOk(dir, "datagen", "--scale-factor", "0.005");
  const days = join(dir, "data/events");
  const held = subfolders(days).slice(-2);
  for (const name of held) renameSync(join(days, name), join(dir, name));
  await run(dir, "lake");
  for (const name of held) {
    renameSync(join(dir, name), join(days, name));
    await run(dir, "lake");
  }
  await run(dir, "dev");
  await ingotOk(dir, "compare", "dev", "lake");
  expect(await run(dir, "lake")).toEqual({});
});
