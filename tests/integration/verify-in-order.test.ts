/** `verify` computes a model that reads itself from its plain query, whatever its reach is said to be. */
import { join } from "node:path";
import { expect, test } from "vitest";
import { duck, ingot, ingotOk, tempProject } from "../support/cli.js";

const clock = "timeseries: {partition_column: d, granularity: day}";

async function built(rows: string, query: string, frontmatter = "") {
  const dir = tempProject({
    "ingot.yml": "targets:\n  dev: {type: duckdb, database: dev.duckdb}\n",
    "models/moves.yml": `name: main.moves\n${clock}\n`,
    "models/held.sql": `---\nrefresh: incremental\ngrain: partition\n${clock}\n${frontmatter}\n---\n${query}`,
  });
  const sql = (text: string) => duck(join(dir, "dev.duckdb"), text);
  await sql(`CREATE TABLE moves (id INT, d DATE, v INT); INSERT INTO moves VALUES ${rows}`);
  await ingotOk(dir, "run");
  return { sql, status: async () => (await ingot(dir, "verify", "--json")).json.models[0].status };
}

const balance = (moves: string, carries = "true") =>
  `SELECT d, CAST(sum(v) AS INT) AS v FROM (${moves} UNION ALL SELECT d + 1, v - 1 FROM held WHERE ${carries}) GROUP BY d`;

test("rows that rest on a false assumption differ from the rebuild", async () => {
  const { sql, status } = await built(
    "(1, '2026-03-01', 5), (2, '2026-03-02', 1)",
    balance("SELECT d, v FROM moves QUALIFY row_number() OVER (PARTITION BY id ORDER BY d) = 1"),
    "assume: {determines: {id: d}}",
  );
  await sql("INSERT INTO moves VALUES (1, '2026-03-02', 100)");
  expect(await status()).toBe("same");
  // What a run would write if it read the second day alone.
  await sql("UPDATE held SET v = v + 100 WHERE d = '2026-03-02'");
  expect(await status()).toBe("different");
});

test("a gap of a century is skipped, once rows are no longer carried into it", async () => {
  const { sql, status } = await built(
    "(1, '1926-03-01', 20), (2, '2026-03-01', 2), (3, '2026-05-01', 9)",
    balance("SELECT d, v FROM moves", "v > 1"),
  );
  expect(await status()).toBe("same");
  await sql("DELETE FROM held WHERE d = '1926-03-19'");
  expect(await status()).toBe("different");
});

test.each([
  ["its input's newest partition, even if it drops those rows", "SELECT d, v FROM moves WHERE v > 0", "2026-03-09"],
  ["the last partition that its input gives rows to", "SELECT d + 3 AS d, v FROM moves", "2026-03-12"],
  ["the last partition that its input reaches", "SELECT d + 3 AS d, v FROM moves WHERE v > 0", "2026-03-12"],
])("a model that carries its rows forward ends at %s", async (_, moves, last) => {
  const { sql, status } = await built("(1, '2026-03-01', 5), (2, '2026-03-09', 0)", balance(moves));
  expect(await sql("SELECT max(d) AS last FROM held")).toEqual([{ last }]);
  expect(await status()).toBe("same");
  await sql(`INSERT INTO held SELECT d + 1, v - 1 FROM held WHERE d = '${last}'`);
  expect(await status()).toBe("different");
});
