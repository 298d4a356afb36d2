/** Projects for the tests of the generated documentation. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { duck, ingotOk, tempProject } from "./cli.js";

export const incremental = (sql: string, grain = "day"): string =>
  `---\nrefresh: incremental\ngrain: partition\ntimeseries: {partition_column: d, granularity: ${grain}}\n---\n${sql}`;

export const rolling = (input: string, before: number, after = 0): string =>
  incremental(`SELECT d, max(n) OVER (ORDER BY d
    RANGE BETWEEN INTERVAL ${before} DAY PRECEDING AND INTERVAL ${after} DAY FOLLOWING) AS n FROM ${input}`);

/** A source `feed` with a row for each day from March 1 to April 9, and these files. */
export async function projectOnFeed(files: Record<string, string>): Promise<string> {
  const dir = tempProject({
    "ingot.yml": "name: shop\ntargets: {dev: {type: duckdb, database: dev.duckdb, schema: main}}",
    "models/feed.yml": "name: main.feed_rows\ntimeseries: {partition_column: d, granularity: day}",
    ...files,
  });
  await duck(
    join(dir, "dev.duckdb"),
    "CREATE TABLE feed_rows AS SELECT DATE '2026-03-01' + i::INT AS d, i AS n FROM range(40) AS r(i)",
  );
  return dir;
}

/** Every kind of edge: a clocked table, a view that is seen through, stacked reaches, other grains, keys, a whole read. */
export const shopFiles = {
  "models/typed.sql": `---\nmaterialization: table\ntimeseries: {partition_column: d, granularity: day}\n---\nSELECT d, n FROM feed`,
  "models/seen.sql": "---\nmaterialization: view\n---\nSELECT d, n FROM typed",
  "models/smooth.sql": rolling("seen", 2, 1),
  "models/trend.sql": rolling("smooth", 6),
  "models/months.sql": incremental("SELECT date_trunc('month', d) AS d, sum(n) AS n FROM trend GROUP BY 1", "month"),
  "models/hours.sql": incremental("SELECT d + INTERVAL 30 HOUR AS d, n FROM smooth", "hour"),
  "models/echo.sql": incremental("SELECT a.d, b.n FROM feed AS a LEFT JOIN feed AS b ON b.d = a.d - INTERVAL 1 MONTH"),
  "models/totals.sql": "---\nrefresh: incremental\ngrain: key\n---\nSELECT n, count(*) AS days FROM smooth GROUP BY n",
  "models/ranked.sql": incremental("SELECT d, days FROM typed JOIN totals USING (n)"),
};

export const markup = `</script><!--<img src=x onerror="window.broken=1">&amp; | [link](x) \`tick\``;
export const oddName = `<img src=x onerror=window.broken=1>'#&`;

export const hostileFiles = {
  [`models/${oddName}.sql`]: `---
description: ${JSON.stringify(markup)}
owner: ${JSON.stringify(markup)}
tags: ["<b>tag</b>"]
columns: {"<i>n</i>": {description: ${JSON.stringify(markup)}}}
---
SELECT n AS "<i>n</i>", '${markup}\n\`\`\`' AS text FROM feed`,
  "models/constructor.sql": rolling("feed", 1),
  "models/__proto__.sql": rolling("constructor", 1),
};

/** Gives the path of index.html. */
export async function generateSite(dir: string, ...args: string[]): Promise<string> {
  return (await ingotOk(dir, "docs", "generate", "--format", "html", "--json", ...args)).json.files[0];
}

/** The data that a generated page carries. */
export const dataIn = (html: string) =>
  JSON.parse(/<script id="site"[^>]*>(.*?)<\/script>/s.exec(readFileSync(html, "utf8"))?.[1] ?? "");

const table = (sql: string): string => `---\nmaterialization: table\n---\n${sql}`;

/** Plain tables, in which `feed.n` becomes `priced.gross`, and then `report.total` and `ranks.place`. */
export const plainFiles = {
  "models/rates.sql": table("SELECT 1.2 AS vat"),
  "models/priced.sql": table("SELECT d, n AS net, n * vat AS gross FROM feed, rates"),
  "models/renamed.sql": "SELECT d AS day, gross AS amount FROM priced",
  "models/report.sql": table("SELECT day, sum(amount) AS total FROM renamed GROUP BY day"),
  "models/ranks.sql": table("SELECT day, rank() OVER (ORDER BY total) AS place FROM report"),
  "models/around.sql": table("SELECT d, n, gross FROM feed JOIN priced USING (d)"),
  "models/days.sql": table("SELECT d FROM priced WHERE gross > 0"),
};
