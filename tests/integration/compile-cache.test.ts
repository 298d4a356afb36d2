/** Whatever `.ingot/cache` holds, a command gives what it would give without it. */
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ingotOk, writeFiles } from "../support/cli.js";
import { incremental, shop, trendSql } from "../support/shop.js";

const cacheFile = ".ingot/cache/dev.models";

test("an edit to a model, a function or a source's columns is seen through the cache", async () => {
  const { dir, sql } = await shop({
    "models/scaled.sql": "SELECT *, ingot.functions.scale(amount) AS scaled FROM orders",
    "models/above.sql": incremental("SELECT * FROM scaled"),
    "functions/scale.sql": "ingot.define scale(x: Expr<Integer>) AS (x * 2)",
  });
  const sqlOf = async (model: string) =>
    (await ingotOk(dir, "explain", model, "--show-sql", "--period", "2026-03-05..2026-03-06")).stdout;
  const compiled = async () => (await sqlOf("trend")) + (await sqlOf("above"));
  const changes = [
    () => writeFiles(dir, { "models/trend.sql": incremental(trendSql.replace("2 DAY", "5 DAY")) }),
    () => writeFiles(dir, { "models/trend.sql": incremental(trendSql) }),
    () => writeFiles(dir, { "functions/scale.sql": "ingot.define scale(x: Expr<Integer>) AS (x * 3)" }),
    () => sql("ALTER TABLE orders ADD COLUMN note VARCHAR"),
    () => sql("ALTER TABLE orders ALTER amount TYPE SMALLINT"),
  ];
  let before = await compiled();
  for (const change of changes) {
    expect(existsSync(join(dir, cacheFile))).toBe(true);
    await change();
    const cached = await compiled();
    rmSync(join(dir, ".ingot"), { recursive: true });
    expect(cached, String(change)).toBe(await compiled());
    expect(cached, String(change)).not.toBe(before);
    before = cached;
  }
});

test.each([
  ["is damaged", cacheFile],
  ["cannot be written", ".ingot/cache"],
])("a cache that %s costs nothing but time", async (_, path) => {
  const { dir, expectRebuild } = await shop({ [path]: "not a cache" });
  await ingotOk(dir, "run");
  await expectRebuild();
});
