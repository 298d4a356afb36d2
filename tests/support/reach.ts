/** Checks what reach analysis derives against DuckDB, on small tables with rows at the edges of partitions. */
import { readdirSync, readFileSync } from "node:fs";
import type { DuckDBConnection } from "@duckdb/node-api";
import { nowhere } from "../../src/core/diagnostic.js";
import { columnNamed, derived, selectAll } from "../../src/core/ir/build.js";
import { inWindows } from "../../src/core/ir/clock.js";
import { guardNeighbours } from "../../src/core/ir/guard-neighbours.js";
import type { Query } from "../../src/core/ir/nodes.js";
import { rewriteQuery } from "../../src/core/ir/walk.js";
import { type Assumptions, noAssumptions } from "../../src/core/model/project.js";
import type { Analysis, Subject } from "../../src/core/reach/analysis.js";
import { type Clock, formatWindow, type Window } from "../../src/core/time.js";
import { printQuery } from "../../src/dialects/duckdb/print.js";
import { resolveSql } from "./sql.js";

const folder = new URL("../fixtures/reach/", import.meta.url);
export const caseFiles = readdirSync(folder);

/** Each with its `sql`, and the value of each of its `-- key:` lines. */
export function casesIn(file: string): Record<string, string>[] {
  const blocks = readFileSync(new URL(file, folder), "utf8").split(/^(?=-- case: )/m);
  return blocks.map((block) => ({
    ...Object.fromEntries([...block.matchAll(/^-- ([a-z ]+): (.*)$/gm)].map(([, key, value]) => [key, value])),
    sql: block.trim(),
  }));
}

export const clocks: Record<string, Clock> = {
  a: { column: "d", grain: "day" },
  b: { column: "ts", grain: "day" },
  c: { column: "d", grain: "day", eventTime: "ts" },
  hourly: { column: "ts", grain: "hour" },
  weekly: { column: "d", grain: "week" },
  monthly: { column: "d", grain: "month" },
  texts: { column: "day", grain: "day" },
};

/**
 * Each table has the same columns: `ts` lies in the day `d`, which `day` spells; `other` is within four days of it or
 * NULL; `n` is small. `dim` has no clock. The rows span a new year and a leap day, and many lie on an edge.
 */
export function tables(seed: number, rows = 400): string {
  return [...Object.keys(clocks), "dim"]
    .map((name) => {
      const draw = (what: string, count: number) => `(hash('${name} ${what} ${seed} ' || i) % ${count})::BIGINT`;
      return `CREATE OR REPLACE TABLE ${name} AS
        WITH days AS (SELECT i, DATE '2023-12-20' + ${draw("day", 80)}::INT AS d FROM range(${name === "dim" ? 6 : rows}) t(i)),
        times AS (SELECT *, d + to_microseconds(CASE ${draw("edge", 5)} WHEN 0 THEN 0 WHEN 1 THEN 86399999999
          WHEN 2 THEN ${draw("hour", 24)} * 3600000000 ELSE ${draw("time", 86_400_000_000)} END) AS ts FROM days)
        SELECT i::INT AS id, nullif(${draw("key", 4)}, 3)::INT AS k, d, ts, d::VARCHAR AS day,
          CASE WHEN ${draw("null", 6)} > 0 THEN ts + to_hours(${draw("other", 33)} * 6 - 96) END AS other,
          nullif(${draw("n", 10)} - 3, 6)::INT AS n
        FROM times;`;
    })
    .join("\n");
}

export async function subjectOf(
  connection: DuckDBConnection,
  sql: string,
  clock: Clock | undefined,
  { assumptions, ...rest }: Partial<Omit<Subject, "assumptions">> & { assumptions?: Partial<Assumptions> } = {},
): Promise<Subject> {
  return {
    name: "model",
    span: nowhere,
    query: await resolveSql(connection, sql, { clocks }),
    clock,
    assumptions: { ...noAssumptions, ...assumptions },
    exportsOf: () => undefined,
    keyRecurrenceOf: () => undefined,
    ...rest,
  };
}

export async function countRows(connection: DuckDBConnection, sql: string): Promise<number> {
  return Number((await connection.runAndReadAll(`SELECT count(*) FROM (${sql})`)).getRows()[0][0]);
}

const during = (query: Query, clock: Clock, window: Window): string => {
  const rows = derived(rewriteQuery(query, { expr: guardNeighbours }), "built");
  return printQuery(selectAll(rows, inWindows(columnNamed(rows, clock.column), [window], clock)));
};

/** Runs the SQL as it is written, over all rows, into the table `whole`. */
export const runWhole = (connection: DuckDBConnection, sql: string) =>
  connection.run(`CREATE OR REPLACE TEMP TABLE whole AS ${sql}`);

/** The windows in which the narrowed query differs from `whole`. */
export async function wrongWindows(
  connection: DuckDBConnection,
  clock: Clock,
  narrow: Analysis["narrow"],
  windows: readonly Window[],
): Promise<string[]> {
  const rowsOf = async (query: string) =>
    (await connection.runAndReadAll(query))
      .getRowsJson()
      .map((row) => JSON.stringify(row))
      .sort()
      .join("\n");
  const wrong: string[] = [];
  for (const window of windows) {
    const time = `"${clock.column}"::TIMESTAMP`;
    const expected = `FROM whole WHERE ${time} >= epoch_ms(${window.start}) AND ${time} < epoch_ms(${window.end})`;
    if ((await rowsOf(expected)) !== (await rowsOf(during(narrow([window]), clock, window))))
      wrong.push(formatWindow(window));
  }
  return wrong;
}
