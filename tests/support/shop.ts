/** A small daily pipeline over a table of orders, and its full rebuild. */
import { join } from "node:path";
import { expect } from "vitest";
import { duck, exceptAllBothWays, type Ran, tempProject } from "./cli.js";

export const clockOn = (column: string, grain = "day"): string =>
  `timeseries: {event_time_column: ${column}, partition_column: ${column}, granularity: ${grain}}`;

export const incremental = (sql: string, column = "d", grain = "day", more = ""): string =>
  `---\nrefresh: incremental\ngrain: partition\n${clockOn(column, grain)}\n${more}\n---\n${sql}\n`;

export const devTarget = "targets:\n  dev: {type: duckdb, database: dev.duckdb}\n";

export const dailySql = "SELECT d, count(*) AS n, max(amount) AS top FROM orders GROUP BY d";
export const trendSql = "SELECT d, sum(n) OVER (ORDER BY d RANGE INTERVAL 2 DAY PRECEDING) AS n3 FROM daily";

export interface Shop {
  readonly dir: string;
  readonly database: string;
  sql(statements: string): ReturnType<typeof duck>;
  expectRebuild(): Promise<void>;
}

/** Three orders a day, from 1 March 2026. */
export async function shop(files: Record<string, string> = {}, days = 20): Promise<Shop> {
  const dir = tempProject({
    "ingot.yml": devTarget,
    "models/orders.yml": `name: main.orders\n${clockOn("d")}\n`,
    "models/daily.sql": incremental(dailySql),
    "models/trend.sql": incremental(trendSql),
    ...files,
  });
  const database = join(dir, "dev.duckdb");
  await duck(
    database,
    `CREATE TABLE orders AS SELECT i::INT AS id, DATE '2026-03-01' + (i // 3)::INT AS d, (10 + i % 3)::INT AS amount
     FROM range(${3 * days}) AS r(i)`,
  );
  const both = "SELECT * FROM daily FULL JOIN trend USING (d)";
  const rebuilt = `WITH daily AS (${dailySql}), trend AS (${trendSql}) ${both}`;
  return {
    dir,
    database,
    sql: (statements) => duck(database, statements),
    expectRebuild: async () => expect(await exceptAllBothWays(database, both, rebuilt)).toEqual([]),
  };
}

/** The windows that each model wrote, as `MM-DD..MM-DD`. */
export const writtenBy = ({ json }: Ran): Record<string, string> =>
  Object.fromEntries(
    json.models.map(({ name, written }) => [
      name,
      written.map((bounds) => bounds.map((bound) => bound.slice(5)).join("..")).join(" "),
    ]),
  );
