/** Faults that were reported against other tools. The fixture has each one's input and the right result in words. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { ingot, ingotOk, repoRoot, spawnIngot, tempProject, writeFiles } from "./cli.js";
import { incremental } from "./shop.js";
import type { Warehouse } from "./warehouse.js";

export const reports = readFileSync(join(repoRoot, "tests/fixtures/field-reports.jsonl"), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

function projectFiles(model: string, { schema, target }: Warehouse): Record<string, string> {
  const targets = { "ingot.yml": `targets:\n  dev: ${target}\n` };
  if (model.includes("@bruin"))
    return { ...targets, "pipeline.yml": "name: p", "assets/m.sql": model.replace("main.m", `${schema}.m`) };
  const dbt = model.includes("{{") && { "dbt_project.yml": "name: p\nprofile: p" };
  return { ...targets, ...dbt, "models/m.sql": model };
}

/** Spark has no TEXT, and wants a length for VARCHAR. */
const portable = (sql: string, { tableFormat }: Warehouse): string =>
  `${sql.replace(/\b(TEXT|VARCHAR)\b/g, "STRING")} ${sql.startsWith("CREATE") ? tableFormat : ""}`;

export async function stage(warehouse: Warehouse, { rows, model }) {
  const dir = tempProject({ ...projectFiles(model, warehouse), ...(!Array.isArray(rows) && rows) });
  const sql = (...statements: string[]) =>
    warehouse.execute(dir, ...statements.map((each) => portable(each, warehouse)));
  if (Array.isArray(rows)) await sql(...rows);
  return {
    dir,
    model,
    warehouse,
    sql,
    run: (...flags: string[]) => ingotOk(dir, "run", ...flags),
    async fails(...args: string[]) {
      const { code, stdout, stderr } = await ingot(dir, ...args);
      expect(code).not.toBe(0);
      return stdout + stderr;
    },
    async holds(columns: string, expected: string[], table = "m") {
      const texts = columns.split(", ").map((column) => `CAST(${column} AS STRING)`);
      const found = await sql(`SELECT ${texts} FROM ${table}`);
      expect(found.map((row) => row.map(String).join(" ")).sort()).toEqual(expected);
    },
  };
}

async function at(now: string, work: () => Promise<unknown>): Promise<void> {
  vi.useFakeTimers({ now: new Date(now), toFake: ["Date"], shouldAdvanceTime: true });
  await work().finally(vi.useRealTimers);
}

const window = (start: string, end: string) => ["--start", start, "--end", end];
const dates = (start: string, end: string) => ["--start-date", start, "--end-date", end];
const threeIds = ["1", "2", "3"];

export const stories: Record<string, (staged: Awaited<ReturnType<typeof stage>>) => Promise<void>> = {
  async "late data"({ run, sql, holds, fails, warehouse, dir }) {
    const native = tempProject({
      "ingot.yml": `targets:\n  dev: ${warehouse.target.replace("dev.duckdb", join(dir, "dev.duckdb"))}\n`,
      "models/daily.sql": incremental("SELECT id, ts FROM src", "ts"),
    });
    await run();
    await ingotOk(native, "run");
    await sql("INSERT INTO src VALUES (3, '2025-03-02 09:00:00')");
    await run();
    await holds("id", ["1", "2"]);
    expect(await fails("verify")).toMatch(/3 +2025-03-02 09:00:00/);
    await ingotOk(native, "run");
    await holds("id", threeIds, "daily");
  },
  async "empty target stalls the watermark"({ run, sql, holds }) {
    await run();
    await sql("INSERT INTO src VALUES (1, '2025-03-01 09:00:00')");
    expect((await run()).stderr).toContain("m is still empty");
    await run("--full-refresh");
    await holds("id", ["1"]);
  },
  async "duplicate keys in merge: existing key"({ run, sql, holds, fails }) {
    await run();
    await sql("DELETE FROM src", "INSERT INTO src VALUES (1, 'red'), (1, 'blue')");
    expect(await fails("run")).toMatch(/id ?= ?1/);
    await holds("id, v", ["1 old"]);
  },
  async "duplicate keys in merge: new key"({ run, sql, holds, fails }) {
    await run();
    await sql("INSERT INTO src VALUES (2, 'p'), (2, 'q')");
    expect(await fails("run")).toMatch(/id ?= ?2/);
    await holds("id, v", ["1 a"]);
  },
  async "NULL or empty partition value"({ run, sql, holds }) {
    await run();
    await sql("UPDATE src SET n = n * 10");
    await run();
    await holds("n, region", ["10 null", "20 ", "30 eu"]);
  },
  async "month granularity"({ run, sql, holds }) {
    const { json } = await run(...window("2024-01-01", "2024-04-01"), "--per-partition", "--json");
    expect(json.models[0].chunks).toHaveLength(3);
    await sql("INSERT INTO src VALUES ('2024-03-06', 16)");
    const last = await run(...window("2024-03-06", "2024-03-07"), "--json");
    expect(last.json.models[0].written).toEqual([["2024-03-01", "2024-04-01"]]);
    await holds("m, total", ["2024-01-01 1", "2024-02-01 6", "2024-03-01 24"]);
  },
  async "inclusive end"({ run, holds }) {
    await run(...dates("2025-03-01", "2025-03-01 23:59:59.999999"));
    await run(...dates("2025-03-01", "2025-03-01 23:59:59.999999"));
    await holds("id", threeIds);
    expect((await run(...dates("2025-03-01", "2025-03-01"))).stderr).toContain("warning");
    await holds("id", threeIds);
  },
  async "lookback off by one"({ dir, model, warehouse, run, sql, holds }) {
    writeFiles(dir, {
      "models/m.sql": model.replace("FROM src", "FROM {{ source('raw', 'src') }}"),
      "models/raw.yml": `sources: [{name: raw, schema: ${warehouse.schema}, tables: [{name: src, config: {event_time: ts}}]}]`,
    });
    await at("2025-03-10T12:00:00Z", run);
    await sql("INSERT INTO src VALUES (2, '2025-03-08 08:00:00'), (3, '2025-03-07 08:00:00')");
    await at("2025-03-10T12:00:00Z", run);
    await holds("id", ["1", "2"]);
  },
  async "crash between delete and insert"({ run, sql, holds, fails, warehouse }) {
    const day = window("2025-03-01", "2025-03-02");
    await run(...day);
    await sql("INSERT INTO src VALUES ('2025-03-01', 'seven')");
    expect(await fails("run", ...day)).toContain("seven");
    await holds("d, n", ["2025-03-01 7"]);
    await sql("UPDATE src SET raw = '8'");
    await fails("run", ...day).finally(warehouse.fail((statement) => statement.startsWith("INSERT")));
    await holds("d, n", ["2025-03-01 7"]);
  },
  async "concurrent runs"({ dir, run, holds }) {
    await run();
    const started = await Promise.all([["run", "--full-refresh"], ["run"]].map((args) => spawnIngot(dir, args)));
    expect(await Promise.all(started.map(async ({ done }) => (await done).code))).toEqual([0, 0]);
    await holds("id", threeIds);
  },
  async "parallel models share a session setting"({ dir, model, run, holds }) {
    const plain = "{{ config(materialized='table') }} SELECT id FROM src";
    writeFiles(dir, { "models/a.sql": model, "models/b.sql": model, "models/c.sql": model, "models/plain.sql": plain });
    await run("--threads", "4");
    await run("--threads", "4");
    for (const table of ["m", "a", "b", "c", "plain"]) await holds("id", threeIds, table);
  },
  async "catalog error read as missing table"({ run, sql, holds, fails, warehouse }) {
    await run();
    await sql("DELETE FROM src WHERE id < 3");
    const recover = warehouse.fail((statement) => /duckdb_tables|^(DESCRIBE|SHOW).*`m`/s.test(statement));
    expect(await fails("run").finally(recover)).toContain("An injected failure");
    await holds("id", threeIds);
  },
  async "full refresh keeps old rows"({ dir, run, holds }) {
    await run();
    const settings = "materialized='incremental', incremental_strategy='insert_overwrite', partition_by=['d']";
    writeFiles(dir, { "models/m.sql": `{{ config(${settings}) }} SELECT id, d FROM src` });
    await run("--full-refresh");
    await holds("id, d", ["1 2025-03-01", "2 2025-03-02", "3 2025-03-03"]);
  },
  async "full refresh over the default window"({ run, holds, fails }) {
    await run("--full-refresh", ...dates("2025-03-01", "2025-03-03"));
    expect(await fails("run", "--full-refresh")).toContain("--start-date");
    await holds("id", threeIds);
  },
  async "false schema change"({ run, sql, holds, fails }) {
    for (const _ of threeIds) await run();
    await holds("id", ["1"]);
    const retyped = "SELECT id, CAST(big AS STRING) AS big, price, label, ts FROM src";
    await sql("CREATE TABLE retyped (id INT, big STRING, price DECIMAL(9,2), label STRING, ts TIMESTAMP)");
    await sql(`INSERT INTO retyped ${retyped}`, "DROP TABLE src", "ALTER TABLE retyped RENAME TO src");
    const message = await fails("run");
    expect(message).toContain("big");
    expect(message).not.toMatch(/price|label/);
  },
  async "SCD2 rewrites a NULL in history"({ dir, model, warehouse, run, sql, holds }) {
    const byColumn = model.replace("main.m", `${warehouse.schema}.n`).replace("scd2_by_time", "scd2_by_column");
    writeFiles(dir, { "assets/n.sql": byColumn });
    await run("--full-refresh");
    await sql("UPDATE src SET tier = 'gold', changed = '2025-03-05'");
    await run();
    for (const table of ["m", "n"]) {
      const versions = ["gold 2025-03-05 9999-12-31 true", "null 2025-03-01 2025-03-05 false"];
      await holds("tier, CAST(_valid_from AS DATE), CAST(_valid_until AS DATE), _is_current", versions, table);
    }
  },
  async "trailing comment"({ run, holds }) {
    await run();
    await run();
    await holds("id", threeIds);
  },
  async unicode({ dir, holds }) {
    await ingotOk(dir, "build");
    await holds("id, w, n", ["1 καλημέρα 8", "2 日本語 3", "3 çà🦆 3"]);
  },
  async "transpile: range bounds"({ run, holds }) {
    await run();
    await holds("hi, xs", ["5 []", "6 [5]", "8 [5, 6, 7]"]);
  },
  async "transpile: NULL handling"({ run, holds }) {
    await run();
    await holds("p, q, r", ["x/z xz null"]);
  },
};
