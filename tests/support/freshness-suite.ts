/** The ages of a target's own tables, for each type of column. */
import { expect } from "vitest";
import { ingot, tempProject } from "./cli.js";
import type { Warehouse } from "./warehouse.js";

export const HOUR = 3_600_000;
export const limits = (column: string): string =>
  `freshness: {column: ${column}, warn_after: 6 hours, error_after: 3 days}\n`;
/** In UTC, without a zone. */
export const hoursAgo = (hours: number, now = Date.now()): string =>
  new Date(now - hours * HOUR).toISOString().slice(0, 19).replace("T", " ");

export async function expectAgesOfEachType({
  target,
  schema,
  dialect,
  tableFormat,
  execute,
}: Warehouse): Promise<void> {
  const now = Date.now();
  const ago = (hours: number): string => hoursAgo(hours, now);
  const [zoned, plain, text] =
    dialect === "spark" ? ["TIMESTAMP", "TIMESTAMP_NTZ", "STRING"] : ["TIMESTAMPTZ", "TIMESTAMP", "VARCHAR"];
  const source = (column: string) => [`models/by_${column}.yml`, `name: ${schema}.feed\n${limits(column)}`];
  const dir = tempProject({
    "ingot.yml": `targets:\n  dev: ${target}`,
    ...Object.fromEntries(["day", "plain", "text", "zoned"].map(source)),
  });
  await execute(
    dir,
    `CREATE TABLE feed (day DATE, plain ${plain}, text ${text}, zoned ${zoned}) ${tableFormat}`,
    // The greatest text is not the latest time.
    `INSERT INTO feed VALUES (DATE '2020-02-03', CAST('${ago(7)}' AS ${plain}), '${ago(-3)}+12:00', CAST('${ago(1)}Z' AS ${zoned})),
      (DATE '9999-12-31', NULL, '${ago(2).replace(" ", "T")}Z', NULL), (NULL, NULL, 'n/a', NULL)`,
  );
  const { code, json } = await ingot(dir, "freshness", "--json");
  expect(json.sources).toMatchObject([
    { name: "by_day", status: "failed", loaded_at: "2020-02-03" },
    { name: "by_plain", status: "warned", loaded_at: ago(7).replace(" 00:00:00", "") },
    { name: "by_text", status: "passed", loaded_at: ago(2).replace(" 00:00:00", "") },
    { name: "by_zoned", status: "passed", loaded_at: ago(1).replace(" 00:00:00", "") },
  ]);
  expect([code, json.diagnostics.map(({ code }) => code)]).toEqual([
    1,
    ["stale-source", "future-rows", "stale-source"],
  ]);
}
