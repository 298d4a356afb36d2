/** The parts that keep an ousted writer out, each by itself. */
import { afterAll, expect, test, vi } from "vitest";
import { fence } from "../../src/backends/spark/fence.js";
import { homeOf, isLock, lockView } from "../../src/backends/spark/home.js";
import { acquireLease } from "../../src/backends/spark/lease.js";
import { SessionPool } from "../../src/backends/spark/pool.js";
import { valuesOf } from "../../src/core/ir/values.js";
import { tableName } from "../../src/core/relation.js";
import { types } from "../../src/core/types.js";
import { dropSchemas, onSpark, openTarget, sparkTarget } from "../support/spark.js";

const pool = new SessionPool(sparkTarget("any"));
const runner = pool.runner();
const schemas: string[] = [];
afterAll(() => Promise.all([pool.close(), dropSchemas(...schemas)]));

const lockLost = { diagnostics: [expect.objectContaining({ code: "lock-lost" })] };
const columns = ["a", "b"].map((name) => ({ name, type: types.INTEGER }));

/** A writer that has made these tables. Each holds its position. */
async function writerOf(...names: string[]) {
  const target = sparkTarget("fence");
  schemas.push(target.schema);
  const backend = await openTarget(target);
  const write = (each) => backend.transaction((transaction) => transaction.write(each));
  const tables = names.map((name) => tableName(target.schema, name));
  for (const [at, table] of tables.entries())
    await write({ kind: "replace-table", table, query: valuesOf(columns, [[`${at}`, `${at}`]]) });
  return { backend, write, tables, schema: target.schema, home: homeOf(target) };
}

test.for(["swap", "alter"])("a %s that rewrites a table needs the lock's view", async (kind) => {
  const { backend, write, tables, schema, home } = await writerOf("draft", "kept");
  const lock = (await onSpark(`SHOW TABLES IN ${home}`)).map(([, name]) => String(name)).find(isLock);
  await onSpark(`DROP VIEW ${home}.${lock}`);
  const [from, table] = tables;
  await expect(write({ kind, table, from, changes: [{ kind: "drop", name: "b" }] })).rejects.toMatchObject(lockLost);
  expect(await onSpark(`SELECT * FROM ${schema}.kept`)).toEqual([[1, 1]]);
  await backend.close();
});

test("a table that cannot be fenced bars neither the others nor the writer", async () => {
  const { backend, tables, schema, home } = await writerOf("denied", "open");
  await backend.close();
  const run = (sql: string) => runner.run(/^ALTER TABLE \S+denied/.test(sql) ? "SELECT raise_error('denied')" : sql);
  await fence({ ...runner, run }, home, tables);
  const isFenced = async (name: string) =>
    (await onSpark(`SHOW TBLPROPERTIES ${schema}.${name}`)).flat().includes("ingot.fence");
  expect([await isFenced("denied"), await isFenced("open")]).toEqual([false, true]);
});

test("past half of its lease, a writer gives way to a rival that has not yet dropped its view", async () => {
  const { schema: home } = sparkTarget("fence");
  schemas.push(home);
  const length = 3_600_000;
  const options = { root: ".", access: "write" as const, holder: "first", lockTimeoutSeconds: 0, onWait() {} };
  const lease = await acquireLease({ runner, server: Date, home, length, fence: async () => {} }, options);
  await onSpark(`CREATE VIEW ${home}.${lockView(home, Date.now(), 0).name} AS SELECT 1 AS one`);
  await lease.assure();
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 0.6 * length });
  await expect(lease.assure().finally(vi.useRealTimers)).rejects.toMatchObject(lockLost);
});
