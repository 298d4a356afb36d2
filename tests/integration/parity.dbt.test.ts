/** ingot and real dbt run the same commands on two copies of a project, and must leave the same tables. */
import { cpSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { duck, ingotOk, repoRoot, tempProject } from "../support/cli.js";
import { dbt, installDbt } from "../support/real-dbt.js";

beforeAll(installDbt, 900_000);

function copyOf(folder) {
  const dir = tempProject();
  cpSync(join(repoRoot, folder), dir, {
    recursive: true,
    filter: (path) => !/\.duckdb$|[\\/](target|logs|\.ingot)$/.test(path),
  });
  return dir;
}

/** Each table's columns and sorted rows. A time of the run itself becomes its rank, and a hash of one is left out. */
async function tablesIn(dir, database) {
  const query = (sql) => duck(join(dir, database), `SET file_search_path = '${dir}'; ${sql}`);
  const listed = await query(`
    SELECT table_schema || '.' || table_name AS name, string_agg(column_name || ' ' || data_type, ', ' ORDER BY ordinal_position) AS columns
    FROM information_schema.columns WHERE table_schema <> '_ingot' GROUP BY ALL`);
  const today = new Date(Date.now() - 86_400_000).toISOString().slice(0, 10);
  const isRecent = (cell) =>
    /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?$/.test(cell) && cell > today && !cell.startsWith("9999");
  const tables = {};
  for (const { name, columns } of listed) {
    const rows = await query(`SELECT COLUMNS(*)::VARCHAR FROM ${name}`);
    const isSnapshot = columns.includes("dbt_scd_id");
    const times = [...new Set(rows.flatMap(Object.values).filter((cell) => isSnapshot && isRecent(cell)))].sort();
    const steady = (row) =>
      Object.entries(row).map(([column, cell]) => {
        if (column === "dbt_scd_id" && times.includes(row.dbt_updated_at)) return "hash";
        return times.includes(cell) ? `run ${times.indexOf(cell)}` : cell;
      });
    tables[name] = { columns, rows: rows.map((row) => JSON.stringify(steady(row))).sort() };
  }
  return tables;
}

async function expectSameTables(theirs, ours, database, least) {
  const expected = await tablesIn(theirs, database);
  expect(Object.keys(expected).length).toBeGreaterThanOrEqual(least);
  expect(await tablesIn(ours, database)).toEqual(expected);
}

const both = (theirs, ours, ...args) => Promise.all([dbt(theirs, ...args), ingotOk(ours, ...args)]);

test("examples/dbt, over four builds", async () => {
  const [theirs, ours] = [copyOf("examples/dbt"), copyOf("examples/dbt")];
  for (const [day, ...flags] of [
    ["01"],
    ["02"],
    ["03", "--event-time-start", "2026-03-01", "--event-time-end", "2026-03-04"],
    ["03", "--full-refresh"],
  ]) {
    await both(theirs, ours, "build", "--vars", `{as_of: '2026-03-${day}'}`, ...flags);
    await expectSameTables(theirs, ours, "bikes.duckdb", 9);
  }
});

test("every strategy, helper and naming rule", async () => {
  const [theirs, ours] = [copyOf("tests/fixtures/dbt-features"), copyOf("tests/fixtures/dbt-features")];
  await dbt(theirs, "deps");
  await both(theirs, ours, "seed");
  const window = ["--event-time-start", "2026-03-01", "--event-time-end", "2026-03-04 12:00:00"];
  for (const [step, ...flags] of [["1"], ["2"], ["3"], ["2", "--full-refresh"]]) {
    await both(theirs, ours, "run", "--vars", `{step: ${step}}`, ...window, ...flags);
    await both(theirs, ours, "snapshot", "--vars", `{step: ${step}}`);
    await expectSameTables(theirs, ours, "features.duckdb", 35);
  }
});
