// What the DuckDB backend remembers of the catalog must agree with DuckDB, whatever changes it.
import { statSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import type { Backend, OpenOptions, Transaction } from "../../src/backends/backend.js";
import { openDuckDb } from "../../src/backends/duckdb/backend.js";
import { Session } from "../../src/backends/embedded/session.js";
import { scan, selectAll } from "../../src/core/ir/build.js";
import type { DuckDbTarget } from "../../src/core/model/target.js";
import type { Write } from "../../src/core/plan/write.js";
import { type TableName, tableName } from "../../src/core/relation.js";
import { types } from "../../src/core/types.js";
import { duck, tempProject } from "../support/cli.js";

const opened: Backend[] = [];
afterEach(async () => {
  vi.restoreAllMocks();
  for (const backend of opened.splice(0)) await backend.close();
});

const fileIn = (root: string): string => join(root, "dev.duckdb");

async function open(root: string, target: Partial<DuckDbTarget> = {}, access: OpenOptions["access"] = "write") {
  const backend = await openDuckDb(
    { type: "duckdb", name: "dev", schema: "main", database: fileIn(root), ...target },
    { root, access, holder: "ingot test", lockTimeoutSeconds: 0, onWait() {} },
  );
  opened.push(backend);
  return backend;
}

const query = selectAll(scan({ kind: "external", sql: "(FROM range(3) r(a))" }, [{ name: "a", type: types.BIGINT }]));
const [t, u] = [tableName("main", "t"), tableName("main", "u")];

async function create(transaction: Transaction, table: TableName): Promise<void> {
  await transaction.write({ kind: "replace-table", table, query });
  await transaction.putState(table.name, { document: "1", table });
}

const build = (backend: Backend, table = t) => backend.transaction((transaction) => create(transaction, table));
const script = (backend: Backend, sql: string) => backend.transaction((transaction) => transaction.script(sql));
const kindOf = async (backend: Backend, table = t) => (await backend.describe(table))?.kind;
const isIntact = async (backend: Backend) => (await backend.readState(["t"])).get("t")?.intact;

test("lists the catalog as often for many tables as for few", async () => {
  const texts = vi.spyOn(Session.prototype, "texts");
  const listingsFor = async (count: number): Promise<number> => {
    texts.mockClear();
    const backend = await open(tempProject());
    for (let n = 0; n < count; n++) {
      const table = tableName("main", `t${n}`);
      await backend.readState([table.name]);
      await kindOf(backend, table);
      await build(backend, table);
      await kindOf(backend, table);
    }
    await backend.close();
    return texts.mock.calls.filter(([sql]) => /duckdb_(tables|views)/.test(sql)).length;
  };
  expect(await listingsFor(12)).toBe(await listingsFor(3));
});

test.each([
  ["SELECT 1", true],
  ["CREATE TABLE other AS FROM t", true],
  ["ALTER TABLE t RENAME a TO b", false],
  ["ALTER TABLE t ALTER a TYPE INTEGER", false],
  ["DELETE FROM t WHERE a = 1", false],
  ["CREATE OR REPLACE TABLE t AS FROM t", false],
  ["DROP TABLE t", false],
])("after the script %s, a new table's record is intact: %s", async (sql, intact) => {
  for (const asksAtOnce of [true, false]) {
    const root = tempProject();
    const backend = await open(root);
    await build(backend);
    await script(backend, sql);
    if (asksAtOnce) expect(await isIntact(backend)).toBe(intact);
    await backend.close();
    expect(await isIntact(await open(root))).toBe(intact);
  }
});

test("a table that is built while a script runs is sealed before the script alters it", async () => {
  const root = tempProject();
  const backend = await open(root);
  await build(backend, u);
  await backend.transaction(async (transaction) => {
    await transaction.script("SELECT 1");
    await build(backend);
    await transaction.commitSoFar?.();
    await transaction.script("ALTER TABLE t RENAME a TO b");
  });
  await backend.close();
  expect(await isIntact(await open(root))).toBe(false);
});

test("sees what a script has committed, before its transaction ends and after that fails", async () => {
  const backend = await open(tempProject());
  expect(await kindOf(backend)).toBeUndefined();
  const failing = backend.transaction(async (transaction) => {
    await transaction.script("CREATE VIEW t AS SELECT 1");
    await transaction.commitSoFar?.();
    expect(await kindOf(backend)).toBe("view");
    throw new Error("stop");
  });
  await expect(failing).rejects.toThrow("stop");
  await build(backend);
  expect(await kindOf(backend)).toBe("table");
});

test("follows every kind of write, a rollback and a dropped schema", async () => {
  const root = tempProject();
  const backend = await open(root);
  const write = (each: Write) => backend.transaction((transaction) => transaction.write(each));
  const kinds = () => Promise.all([t, u].map((table) => kindOf(backend, table)));
  await write({ kind: "view", table: tableName("MAIN", "T"), query });
  await build(backend, u);
  expect(await kinds()).toEqual(["view", "table"]);
  await write({ kind: "swap", table: t, from: u });
  expect(await kinds()).toEqual(["table", undefined]);
  await write({ kind: "drop", table: t });
  const failing = backend.transaction((transaction) => create(transaction, u).then(() => Promise.reject(new Error())));
  await expect(failing).rejects.toThrow();
  expect(await kinds()).toEqual([undefined, undefined]);

  const elsewhere = tableName("other", "v");
  await build(backend, elsewhere);
  await backend.dropSchema("other");
  expect(await kindOf(backend, elsewhere)).toBeUndefined();

  await build(backend);
  await backend.transaction(async (transaction) => {
    const column = { name: "b", type: types.DATE };
    await transaction.write({ kind: "alter", table: t, changes: [{ kind: "add", column }] });
    await transaction.putState("t", { document: "2", table: t });
  });
  await backend.close();
  expect(await isIntact(await open(root))).toBe(true);
});

test("a transaction leaves neither staged rows nor a script's settings to the next", async () => {
  const backend = await open(tempProject());
  await backend.transaction((transaction) => transaction.stage(query));
  await script(backend, "SET VARIABLE left_over = 1");
  const { rows } = await script(
    backend,
    "SELECT getvariable('left_over')::INT, count(*) FROM duckdb_tables() WHERE temporary",
  );
  expect(rows).toEqual([[null, "0"]]);
  const staged = await backend.transaction((transaction) => transaction.stage(query));
  await expect(backend.transaction((transaction) => transaction.rows(staged))).rejects.toThrow();
});

test("finds a table of an attached database by two names", async () => {
  const root = tempProject();
  const path = join(root, "other.duckdb");
  await duck(path, "CREATE TABLE t (a INT)");
  const backend = await open(root, { attach: [{ path, alias: "other", readOnly: true }] });
  expect(await kindOf(backend, tableName("other", "t"))).toBe("table");
  expect(await kindOf(backend, { ...t, catalog: "other" })).toBe("table");
  expect(await kindOf(backend)).toBeUndefined();
});

test("a reader in the writer's process sees its new tables", async () => {
  const root = tempProject();
  const [writer, reader] = [await open(root), await open(root, {}, "read")];
  expect(await kindOf(reader)).toBeUndefined();
  await build(writer);
  expect(await kindOf(reader)).toBe("table");
});

test("small blocks make a small file, and still show an UPDATE", async () => {
  const sizeWith = async (settings: Record<string, string>): Promise<number> => {
    const root = tempProject();
    const backend = await open(root, { settings });
    for (const name of "tuvwxyz") await build(backend, tableName("main", name));
    await backend.close();
    const { size } = statSync(fileIn(root));
    await duck(fileIn(root), "UPDATE t SET a = 2 - a");
    const records = await (await open(root, { settings })).readState(["t", "u"]);
    expect([records.get("t")?.intact, records.get("u")?.intact]).toEqual([false, true]);
    return size;
  };
  expect(await sizeWith({ default_block_size: "16384" })).toBeLessThan((await sizeWith({})) / 4);
});
