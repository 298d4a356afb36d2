/** The Spark backend beside other programs that write to the same server. */
import { afterAll, beforeAll, expect, test } from "vitest";
import type { Backend, Transaction } from "../../src/backends/backend.js";
import { authorOption } from "../../src/backends/spark/history.js";
import { scan, selectAll } from "../../src/core/ir/build.js";
import { valuesOf } from "../../src/core/ir/values.js";
import type { Write } from "../../src/core/plan/write.js";
import { tableName } from "../../src/core/relation.js";
import { types } from "../../src/core/types.js";
import { dropSchemas, onSpark, openTarget, sparkTarget } from "../support/spark.js";

const target = sparkTarget("neighbours");
const { schema } = target;
// Spark hides property values that hold this word.
const project = "token, shop";
const n = { name: "n", type: types.INTEGER };
const query = valuesOf([n], [["1"]]);
const named = (name: string) => tableName(schema, name);
const create = (name: string): Write => ({ kind: "replace-table", table: named(name), query });

let spark: Backend;
beforeAll(async () => {
  spark = await openTarget(target, { project });
});
afterAll(async () => {
  await spark.close();
  await dropSchemas(schema);
});

const write = (each: Write) => spark.transaction((transaction) => transaction.write(each));
const record = (name: string, document: string, work: (transaction: Transaction) => Promise<unknown>) =>
  spark.transaction(async (transaction) => {
    await work(transaction);
    await transaction.putState(name, { document, table: named(name) });
  });
const occupant = async (name: string) => (await spark.occupants([named(name)])).get(`${schema}.${name}`);

test("what ingot makes has its mark, and keeps its properties and comment through rebuilds", async () => {
  expect(await occupant("t")).toBeUndefined();
  await write(create("t"));
  await write({ kind: "view", table: named("v"), query });
  await onSpark(
    `ALTER TABLE ${schema}.t SET TBLPROPERTIES (team = 'finance, north', docs.url = 'a","b', comment = 'It\\'s ours')`,
    `ALTER VIEW ${schema}.v SET TBLPROPERTIES (team = 'south')`,
    `CREATE TABLE ${schema}.clone SHALLOW CLONE ${schema}.t`,
  );
  await write(create("next"));
  await write({ kind: "swap", table: named("t"), from: named("next") });
  await write({ kind: "alter", table: named("t"), changes: [{ kind: "widen", column: { ...n, type: types.BIGINT } }] });
  await write({ kind: "view", table: named("v"), query });

  const detail = (await onSpark(`DESCRIBE DETAIL ${schema}.t`)).flat().join(" ");
  for (const text of ["It's ours", '"team":"finance, north"', '"docs.url":"a","b"']) expect(detail).toContain(text);
  expect(await onSpark(`SHOW TBLPROPERTIES ${schema}.v ('team')`)).toEqual([["team", "south"]]);
  expect([...(await spark.occupants(["t", "v", "clone", "next"].map(named))).values()]).toEqual([
    { kind: "table", mark: { project } },
    { kind: "view", mark: { project } },
    { kind: "table", mark: undefined },
  ]);
});

test("a table without a mark is ours, intervals and all, while it is the table that a record describes", async () => {
  const table = `TABLE ${schema}.old USING delta AS SELECT named_struct('months', 1, 'days', 2, 'micros', 3L) AS span`;
  const kind = async () => (await spark.describe(named("old")))?.columns[0]?.type.kind;
  await onSpark(`CREATE SCHEMA IF NOT EXISTS ${schema}`, `CREATE ${table}`);
  expect([(await occupant("old"))?.mark, await kind()]).toEqual([undefined, "STRUCT"]);
  await record("old", "{}", async () => {});
  await onSpark(`INSERT INTO ${schema}.old VALUES (NULL)`);
  expect([(await occupant("old"))?.mark, await kind()]).toEqual([{ project: undefined }, "INTERVAL"]);
  await onSpark(`CREATE OR REPLACE ${table}`);
  expect((await occupant("old"))?.mark).toBeUndefined();
  await onSpark(`DROP TABLE ${schema}.old`, `CREATE ${table}`);
  expect((await occupant("old"))?.mark).toBeUndefined();
});

test("no record vouches for another program's commit, and a run reads the versions that it has looked at", async () => {
  const intrude = (name: string) => onSpark(`INSERT INTO ${schema}.${name} VALUES (99)`);
  const append = (transaction: Transaction) => transaction.write({ kind: "append", table: named("m"), query });
  const conflict = { diagnostics: [{ code: "write-conflict" }] };
  await record("m", "first", (transaction) => transaction.write(create("m")));
  await intrude("m");
  await expect(record("m", "before", append)).rejects.toMatchObject(conflict);
  await expect(
    record("m", "after", (transaction) => transaction.write(create("m")).then(() => intrude("m"))),
  ).rejects.toMatchObject(conflict);
  expect((await spark.readState(["m"])).get("m")).toMatchObject({ document: "first", intact: false });

  await onSpark(`CREATE TABLE ${schema}.feed USING delta PARTITIONED BY (p) AS SELECT 2 AS n, 0 AS p`);
  await spark.withPinnedInputs(async () => {
    await spark.changes?.(scan(named("feed"), [n]), undefined);
    await onSpark(`INSERT INTO ${schema}.feed VALUES (99, 0)`);
    const rows = selectAll(scan(named("feed"), [n]));
    await record("m", "whole", (transaction) => transaction.write({ ...create("m"), query: rows }));
  });
  expect(await onSpark(`SELECT n FROM ${schema}.m`)).toEqual([[2]]);
  expect((await spark.readState(["m"])).get("m")).toMatchObject({ document: "whole", intact: true });
});

test("the query that fingerprints a write takes no other program's commit for ours", async () => {
  const rewrite = (document: string, intrude: () => Promise<unknown>) =>
    spark.withPinnedInputs(async () => {
      await spark.readState(["p", "q", "r"]);
      await intrude();
      await record("p", document, async (transaction) => {
        await transaction.write({ kind: "append", table: named("p"), query });
        await transaction.fingerprint(selectAll(scan(named("p"), [n])));
      });
    });
  for (const name of ["p", "q", "r"]) await record(name, "first", (transaction) => transaction.write(create(name)));
  await rewrite("after upkeep", () => onSpark(`ALTER TABLE ${schema}.p SET TBLPROPERTIES (a = 'b')`));
  await rewrite("alone", async () => {});
  const intact = async () => [...(await spark.readState(["p", "q", "r"])).values()].map((each) => each.intact);
  expect(await intact()).toEqual([true, true, true]);
  await expect(rewrite("second", () => onSpark(`INSERT INTO ${schema}.p VALUES (99)`))).rejects.toMatchObject({
    diagnostics: [{ code: "write-conflict" }],
  });
  await onSpark(`DROP TABLE ${schema}.q`, `CREATE TABLE ${schema}.q USING delta AS SELECT 5 AS n`);
  expect(await intact()).toEqual([false, false, true]);
});

test.for(["before", "after"])("nor one that lands just %s a rebuild", async (moment) => {
  const name = `rebuilt_${moment}`;
  const intrude = (now: string) => now === moment && onSpark(`INSERT INTO ${schema}.${name} VALUES (99)`);
  await record(name, "first", (transaction) => transaction.write(create(name)));
  await spark.withPinnedInputs(async () => {
    await spark.readState([name]);
    await record(name, "second", async (transaction) => {
      await intrude("before");
      await transaction.write(create(name));
      await intrude("after");
      expect((await transaction.fingerprint(selectAll(scan(named(name), [n])))).unplaced.rows).toBe(1);
    });
  });
  expect((await spark.readState([name])).get(name)).toMatchObject({ document: "second", intact: moment === "before" });
});

test("nor does it take Delta's compaction after one write for the next", async () => {
  const all = selectAll(scan(named("compact"), [n]));
  await record("compact", "0", (transaction) => transaction.write(create("compact")));
  await spark.withPinnedInputs(async () => {
    await spark.readState(["compact"]);
    // As Delta's automatic compaction does, it commits in the writer's name.
    const [[, , , , , , , , , , , , , author]] = await onSpark(`DESCRIBE HISTORY ${schema}.compact LIMIT 1`);
    expect(author).toMatch(/^ingot /);
    for (const rows of [2, 3]) {
      await record("compact", String(rows), async (transaction) => {
        await transaction.write({ kind: "append", table: named("compact"), query });
        expect((await transaction.fingerprint(all)).unplaced.rows).toBe(rows);
      });
      await onSpark(`SET ${authorOption} = ${author}`, `OPTIMIZE ${schema}.compact`);
    }
  });
});
