/** Warehouses that released versions wrote. The fixtures are never regenerated. */

import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { duck, exceptAllBothWays, ingotOk, repoRoot, tempProject } from "../support/cli.js";
import { writtenBy } from "../support/shop.js";
import { expectUpgrade, unpackStored } from "../support/stored.js";

const fixtures = join(repoRoot, "tests/fixtures/stored");

const rebuilds = {
  daily: "SELECT paid_at::DATE, count(*), sum(amount) FROM raw.orders GROUP BY 1",
  trend: "SELECT day, sum(revenue) OVER (ORDER BY day RANGE INTERVAL 2 DAY PRECEDING) FROM daily",
  totals: "SELECT customer, avg(amount), max(amount), count(DISTINCT amount) FROM raw.orders GROUP BY 1",
  by_plan: "SELECT plan, sum(largest) FROM totals JOIN raw.customers USING (customer) GROUP BY 1",
};

test("what 0.1.0 built opens with nothing recomputed and no row lost", () => expectUpgrade(unpackStored(), "dev"));

test.each(["format-1"])("a warehouse of %s keeps its state and its history", async (format) => {
  const dir = tempProject({ "dev.duckdb": gunzipSync(readFileSync(join(fixtures, format, "dev.duckdb.gz"))) });
  cpSync(join(fixtures, format), dir, { recursive: true });
  const database = join(dir, "dev.duckdb");

  const formats = () =>
    duck(database, "SELECT DISTINCT format, document->>'format' AS own FROM _ingot.state WHERE key LIKE 'table:%'");
  expect((await ingotOk(dir, "status", "daily")).stdout).toContain("Nothing is known to be stale");
  expect(await formats()).toEqual([{ format: 1, own: "1" }]);

  await duck(database, "INSERT INTO raw.orders VALUES (100, '2026-03-04 12:00', 1, 99)");
  const written = writtenBy(await ingotOk(dir, "run", "--json"));
  expect(written).toMatchObject({ daily: "03-04..03-05", trend: "03-04..03-07", totals: "03-04..03-05" });
  expect(await formats()).toEqual([{ format: 2, own: "2" }]);
  for (const [table, rebuild] of Object.entries(rebuilds)) {
    expect(await exceptAllBothWays(database, `FROM ${table}`, rebuild), table).toEqual([]);
  }
  expect(await duck(database, "SELECT plan, _is_current FROM plans WHERE customer = 1 ORDER BY _valid_from")).toEqual([
    { plan: "free", _is_current: false },
    { plan: "paid", _is_current: true },
  ]);
});
