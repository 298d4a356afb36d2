/** Input past the limits is refused by a process with little memory. */
import { expect, test } from "vitest";
import { spawnIngot, tempProject } from "../support/cli.js";

const config = "targets: {dev: {type: duckdb, database: dev.duckdb}}\n";
const chain = (count: number, link: (n: number) => string) => Array.from({ length: count }, (_, n) => link(n + 1));
const hourly = "timeseries: {partition_column: t, granularity: hour}";

async function refusals(files: Record<string, string>, ...args: string[]) {
  const env = { NODE_OPTIONS: "--max-old-space-size=256" };
  const dir = tempProject({ "ingot.yml": config, ...files });
  const { json } = await (await spawnIngot(dir, ["build", "--json", ...args], { env })).done;
  return Object.fromEntries(json.diagnostics.map(({ file, code }) => [file, code]));
}

test("files that are too large or expand without bound", async () => {
  const aliases = chain(30, (n) => `a${n}: &a${n} [*a${n - 1}, *a${n - 1}]`);
  expect(
    await refusals({
      "models/big.sql": `SELECT 1${" ".repeat(4 * 2 ** 20)}`,
      "models/bomb.yml": ["a0: &a0 [x]", ...aliases].join("\n"),
      "models/deep.yml": `tags: ${"[".repeat(1_000_000)}`,
    }),
  ).toEqual({
    "models/big.sql": "file-too-large",
    "models/bomb.yml": "yaml-too-complex",
    "models/deep.yml": "yaml-too-complex",
  });
});

test("SQL that is nested too deep or expands without bound", async () => {
  const models = {
    brackets: `SELECT ${"(".repeat(501)}1${")".repeat(501)}`,
    joins: `FROM range(1) ${"CROSS JOIN range(1) ".repeat(3000)}`,
    aliases: `SELECT x AS a0, ${chain(60, (n) => `a${n - 1} + a${n - 1} AS a${n}`)} FROM (SELECT 0 AS x)`,
    calls: `SELECT ${"ingot.functions.twice(".repeat(60)}1${")".repeat(60)}`,
  };
  const files = Object.fromEntries(Object.entries(models).map(([name, sql]) => [`models/${name}.sql`, sql]));
  const found = await refusals({ ...files, "functions/f.sql": "ingot.define twice(x) AS (x + x)" });
  expect(Object.values(found)).toEqual(Object.keys(models).map(() => "too-large"));
});

test("a window of more than 100,000 partitions", async () => {
  const files = {
    "a.csv": "t\n2026-01-01 00:00:00\n",
    "models/s.yml": `path: a.csv\n${hourly}`,
    "models/m.sql": `---\nrefresh: incremental\ngrain: partition\n${hourly}\n---\nFROM s`,
  };
  expect(await refusals(files, "--start", "0001-01-01", "--end", "9999-01-01")).toEqual({
    "models/m.sql": "too-many-partitions",
  });
});
