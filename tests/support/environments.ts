/** A small shop whose orders land as files, and the walk through an environment that every backend must pass. */
import { join } from "node:path";
import { expect } from "vitest";
import { duck, ingot, ingotOk, tempProject, writeFiles } from "./cli.js";

const daily = `---
refresh: incremental
grain: partition
timeseries: {partition_column: day, granularity: day}
---
`;

export const takings = (sql: string) => ({ "models/takings.sql": daily + sql });
export const gross = "SELECT day, shop, sum(total) AS amount FROM sources.orders GROUP BY day, shop";
export const doubled = "SELECT day, shop, sum(total * 2) AS amount FROM sources.orders GROUP BY day, shop";

export const readers = {
  totals: "SELECT shop, sum(amount) AS amount, count(*) AS days FROM takings GROUP BY shop",
  best: "SELECT max(amount) AS amount FROM totals",
};

export const ordersOf = (day: number, extra = "") => ({
  [`data/${day}.csv`]: `day,shop,total\n2026-04-0${day},1,${day}\n2026-04-0${day},2,${day * 10}\n${extra}`,
});

export const shop = (target = "{type: duckdb, database: dev.duckdb}", files: Record<string, string> = {}): string =>
  tempProject({
    "ingot.yml": `name: shop\ntargets:\n  dev: ${target}\n  files: {type: duckdb, database: files.duckdb}`,
    "models/sources/orders.yml": `path: data/*.csv
timeseries: {partition_column: day, granularity: day}
columns: [{name: day, type: DATE}, {name: shop, type: INTEGER}, {name: total, type: INTEGER}]`,
    ...takings(gross),
    "models/totals.sql": `---\nrefresh: incremental\ngrain: key\n---\n${readers.totals}`,
    "models/best.sql": readers.best,
    ...ordersOf(1),
    ...ordersOf(2),
    ...ordersOf(3),
    ...files,
  });

const everything = `SELECT * FROM (
  SELECT CAST(day AS VARCHAR) AS place, shop, amount FROM takings
  UNION ALL SELECT CAST(days AS VARCHAR), shop, amount FROM totals
  UNION ALL SELECT 'best', 0, amount FROM best) ORDER BY place, shop`;

export const stored = async (dir: string, ...flags: string[]) =>
  (await ingotOk(dir, "query", everything, "--format", "json", ...flags)).json;

/** What plain DuckDB makes of the files, with this SQL for `takings`. */
export const rebuilt = (dir: string, sql: string) =>
  duck(
    ":memory:",
    `CREATE SCHEMA sources;
     CREATE VIEW sources.orders AS SELECT day, shop::INTEGER AS shop, total FROM '${join(dir, "data/*.csv")}';
     CREATE VIEW takings AS ${sql}; CREATE VIEW totals AS ${readers.totals}; CREATE VIEW best AS ${readers.best};
     ${everything}`,
  );

/** For each model that ran, how many partitions it computed. */
export async function computed(dir: string, ...flags: string[]) {
  const { models } = (await ingotOk(dir, "run", "--json", ...flags)).json;
  return Object.fromEntries(
    models.flatMap((model: Record<string, unknown>) =>
      model.status === "ran" ? [[model.name, model.partitions_computed]] : [],
    ),
  );
}

/** `deliver` brings the files to a target that cannot read them. */
export async function promoteAfterLateRows(
  dir: string,
  deliver: () => Promise<unknown> = async () => {},
): Promise<void> {
  await deliver();
  await ingotOk(dir, "run");
  const before = await rebuilt(dir, gross);

  writeFiles(dir, takings(doubled));
  expect(await computed(dir, "--env", "trial")).toMatchObject({ takings: 3, best: 0 });
  expect(await stored(dir)).toEqual(before);
  const { code, json } = await ingot(dir, "diff", "--env", "trial", "--select", "takings", "--json");
  expect([code, json.models[0].left.unmatched, json.models[0].partitions.length]).toEqual([1, 6, 3]);

  const tried = await rebuilt(dir, doubled);
  writeFiles(dir, ordersOf(2, "2026-04-02,3,7\n"));
  await deliver();
  await ingotOk(dir, "promote", "trial");
  expect(await stored(dir)).toEqual(tried);

  const { totals = 1, ...others } = await computed(dir);
  expect([totals, others]).toEqual([1, { takings: 1 }]);
  expect(await stored(dir)).toEqual(await rebuilt(dir, doubled));
}
