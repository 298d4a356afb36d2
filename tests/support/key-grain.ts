/** A project of key-grain models over a small feed, and plain DuckDB as their judge. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { duck, type Row, tempProject } from "./cli.js";

export const keyed = (sql: string): string => `---\nrefresh: incremental\ngrain: key\n---\n${sql}`;

export const keyedQueries: Readonly<Record<string, string>> = Object.fromEntries(
  readFileSync(new URL("../fixtures/key-grain.sql", import.meta.url), "utf8")
    .split("-- name: ")
    .slice(1)
    .map((block) => [block.slice(0, block.indexOf("\n")), block.slice(block.indexOf("\n")).trim()]),
);

/** Twelve rows for each of these days, counted from 2026-03-30. Every column but the id and the times is NULL somewhere. */
export const eventRows = (from: number, to: number): string => `
  SELECT id, DATE '2026-03-30' + (id // 12)::INTEGER AS day,
    TIMESTAMP '2026-03-30' + to_days((id // 12)::INTEGER) + to_minutes(id * 5 % 12) AS seen_at,
    nullif(id * 7 % 5, 4)::INTEGER AS user_id, (nullif(id * 37 % 11, 3) * 9.75)::DECIMAL(8,2) AS amount,
    nullif(id % 7, 6) / 3 AS ratio, nullif(id * 13 % 17, 5)::INTEGER AS bits,
    ['a', 'b', 'c', NULL][1 + id * id % 7 % 4] AS tag, nullif(id % 3, 2) = 1 AS flag
  FROM range(${from * 12}, ${to * 12}) AS r(id)`;

export async function keyedProject(models: Readonly<Record<string, string>>, moreTargets = "") {
  const dir = tempProject({
    "ingot.yml": `name: keys\ntargets:\n  dev: {type: duckdb, database: dev.duckdb}\n  ${moreTargets}`,
    "models/events.yml": "timeseries: {partition_column: day, granularity: day}",
    "models/users.yml": "description: One row for each user.",
    ...Object.fromEntries(Object.entries(models).map(([name, sql]) => [`models/${name}.sql`, keyed(sql)])),
  });
  const sql = (statements: string) => duck(join(dir, "dev.duckdb"), statements);
  await sql(`CREATE TABLE events AS ${eventRows(0, 4)};
    CREATE TABLE users AS FROM (VALUES (0, 'free'), (1, 'paid'), (2, 'paid')) AS t(user_id, plan)`);
  return { dir, sql };
}

/** Each row as text, sorted, with floats to ten digits. */
export const comparable = (rows: readonly Row[]): string[] =>
  rows
    .map((row) =>
      JSON.stringify(row, (_, value) => (typeof value === "number" ? Number(value.toPrecision(10)) : value)),
    )
    .sort();
