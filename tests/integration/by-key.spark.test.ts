/** The cost rule on Spark, where a row is made to cost as much as a thousand, so that small tables stand for large ones. */
import { afterAll, expect, test, vi } from "vitest";
import { methodsOf } from "../support/by-key.js";
import { ingotOk, tempProject } from "../support/cli.js";
import { dropSchemas, onSpark, sparkTarget } from "../support/spark.js";

vi.mock(import("../../src/core/model/costs.js"), async (original) => {
  const costs = await original();
  const { perMillion, lake } = costs.sparkCosts;
  const dearer = Object.fromEntries(Object.entries(perMillion).map(([work, cost]) => [work, cost * 1000]));
  return { ...costs, sparkCosts: { ...costs.sparkCosts, perMillion: dearer, lake: { ...lake, rowsInFile: 2000 } } };
});

const { transport, host, port, schema } = sparkTarget("by_key");
afterAll(() => dropSchemas(schema));

const events = `${schema}.events`;
const rows = (from: number, to: number, shift = 0) =>
  `SELECT id, nullif(id DIV 3, 0) AS account, id % 11 + ${shift} AS amount, 'a' AS unread FROM range(${from}, ${to})`;

// Both dialects read these alike.
const models = {
  balances: `SELECT id, account, sum(amount) OVER (PARTITION BY account ORDER BY id) AS balance FROM ${events}`,
  peaks: `SELECT account, max(balance) AS peak, count(DISTINCT balance) AS levels FROM ${schema}.balances GROUP BY account`,
};

test("a table is rebuilt while it is small and kept by key while it is large, with no helper table left", async () => {
  const dir = tempProject({
    "ingot.yml": `default_materialization: table\ntargets:\n  dev: {type: spark, transport: ${transport}, host: ${host}, port: ${port}, schema: ${schema}}`,
    "models/events.yml": `name: ${events}`,
    "models/balances.sql": models.balances,
    "models/peaks.sql": models.peaks.replace(`${schema}.`, ""),
  });
  const differences = Object.entries(models).flatMap(([name, query]) => [
    `SELECT '${name}' FROM ((${query}) EXCEPT ALL SELECT * FROM ${schema}.${name})`,
    `SELECT '${name}' FROM (SELECT * FROM ${schema}.${name} EXCEPT ALL (${query}))`,
  ]);
  async function follow(statements: string[], ...flags: string[]) {
    await onSpark(...statements);
    const { json } = await ingotOk(dir, "run", "--json", ...flags);
    expect(await onSpark(`${differences.join(" UNION ALL ")} LIMIT 1`)).toEqual([]);
    const helpers = (await onSpark(`SHOW TABLES IN ${schema}__ingot`)).map(([, name]) => String(name));
    expect(helpers.filter((name) => !name.startsWith("ingot_"))).toEqual([]);
    return Object.fromEntries(json.models.map((model) => [model.name, model]));
  }
  const rebuilt = (why: string) => ({ method: "whole", why: expect.stringContaining(why) });

  await follow([`CREATE SCHEMA ${schema}`, `CREATE TABLE ${events} USING delta AS ${rows(0, 30)}`]);
  const grown = await follow([`INSERT INTO ${events} ${rows(100, 30000)}`]);
  expect(grown.balances).toMatchObject(rebuilt("finding which rows would cost too much"));

  // The deleted row has the account NULL, and lies in the small file.
  const changed = await follow([`DELETE FROM ${events} WHERE id = 1`, `INSERT INTO ${events} ${rows(30000, 30006)}`]);
  expect(changed.balances).toMatchObject({
    why: expect.stringMatching(/^the changes touch 3 values of account$/),
    rows_deleted: 2,
    rows_inserted: 7,
  });
  expect(changed.peaks).toMatchObject({ method: "keys", rows_deleted: 1, rows_inserted: 3 });
  const unread = await follow([`UPDATE ${events} SET unread = 'b' WHERE id = 5`]);
  expect(methodsOf(unread)).toEqual({ balances: "fresh", peaks: "fresh" });

  const shrunk = await follow([`DELETE FROM ${events} WHERE id >= 30`]);
  expect(shrunk.peaks).toMatchObject({ method: "whole" });
  const small = await follow([`INSERT INTO ${events} ${rows(30, 31)}`]);
  expect(small.balances).toMatchObject(rebuilt("so small"));

  // Another table, whose versions have the same numbers. Its last commit does not account for the change.
  const commits = Array.from({ length: 6 }, (_, at) => `COMMENT ON TABLE ${events} IS '${at}'`);
  const other = [`DROP TABLE ${events}`, `CREATE TABLE ${events} USING delta AS ${rows(0, 30, 1)}`, ...commits];
  const forced = await follow([...other, `INSERT INTO ${events} ${rows(40, 41)}`], "--prefer-increments");
  expect(forced.balances).toMatchObject(rebuilt("no record of which rows"));
  expect(forced.peaks.method).toBe("keys");

  const vacuum = [
    "SET spark.databricks.delta.retentionDurationCheck.enabled = false",
    `VACUUM ${events} RETAIN 0 HOURS`,
  ];
  const vacuumed = await follow([`DELETE FROM ${events} WHERE id = 7`, ...vacuum], "--prefer-increments");
  expect(vacuumed.balances).toMatchObject(rebuilt("the increment failed"));
});
