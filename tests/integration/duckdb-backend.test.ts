import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test } from "vitest";
import type { Backend, OpenOptions } from "../../src/backends/backend.js";
import { openDuckDb } from "../../src/backends/duckdb/backend.js";
import { openScratch } from "../../src/backends/embedded/scratch.js";
import { duckdbQuery } from "../../src/compiler/duckdb-query.js";
import { totalOf } from "../../src/core/fingerprint.js";
import { outputsOf, scan, selectAll } from "../../src/core/ir/build.js";
import type { Query } from "../../src/core/ir/nodes.js";
import { type FileSet, tableName } from "../../src/core/relation.js";
import { types, typeText } from "../../src/core/types.js";
import { backendSuite } from "../support/backend-suite.js";
import { duck, repoRoot, tempProject, writeFiles } from "../support/cli.js";

const openAt = (root: string, options: Partial<OpenOptions> = {}) =>
  openDuckDb(
    { type: "duckdb", name: "dev", schema: "main", database: join(root, "dev.duckdb") },
    { root, access: "write", holder: "ingot test", lockTimeoutSeconds: 0, onWait() {}, ...options },
  );

const suiteRoot = tempProject();
backendSuite("DuckDB", { open: () => openAt(suiteRoot), schema: "suite" });
backendSuite("DuckDB, in a schema named like its file", { open: () => openAt(suiteRoot), schema: "dev" });

const opened: Backend[] = [];
afterEach(() => Promise.all(opened.splice(0).map((backend) => backend.close())));

async function open(root = tempProject(), options: Partial<OpenOptions> = {}): Promise<Backend> {
  const backend = await openAt(root, options);
  opened.push(backend);
  return backend;
}

async function sql(backend: Backend, text: string): Promise<Query> {
  const { columns = [] } = (await backend.describe({ kind: "external", sql: `(${text}\n)` })) ?? {};
  return duckdbQuery(columns)`${text}`;
}

const table = tableName("main", "t");

test("prints statements that run for a temporary table", async () => {
  const backend = await open();
  const staged = { ...table, catalog: "temp" };
  const statements = [
    { kind: "replace-table", table: staged, query: await sql(backend, "SELECT 1 AS n") },
    { kind: "replace-table", table, query: selectAll(scan(staged, [{ name: "n", type: types.INTEGER }])) },
    { kind: "drop", table: staged },
  ].flatMap(backend.statements);
  const { rows } = await backend.transaction((transaction) => transaction.script(`${statements.join(";")}; FROM t`));
  expect(rows).toEqual([["1"]]);
});

describe("Arrow", () => {
  test("gives text to rows in a database of its own", async () => {
    const backend = await open();
    const query = await sql(backend, "SELECT DATE '2026-01-02' AS day, 1.5 AS amount");
    const scratch = await openScratch({ root: ".", access: "read", holder: "", lockTimeoutSeconds: 0, onWait() {} });
    const { rows } = await scratch.use(async (session) =>
      session.rows(await session.stageBatches(outputsOf(query), backend.batches(query))),
    );
    await scratch.close();
    expect(rows).toEqual([["2026-01-02", "1.5"]]);
  });

  test("carries nested and unusual types out and in again, over many chunks", async () => {
    const backend = await open();
    const query = await sql(
      backend,
      `SELECT i, repeat('é', i % 40) AS words, CASE WHEN i % 3 > 0 THEN [i, NULL, -i][1:i % 4] END AS list,
         CASE WHEN i % 5 > 0 THEN {a: 'a long enough string ' || i, b: [[i % 2 = 0], []]} END AS nested,
         map {'k' || i: i / 4} AS map, to_months(i::INT) + to_microseconds(i) AS span, i::HUGEINT << 70 AS huge,
         md5(i::VARCHAR)::UUID AS uuid, '\\xFF\\x00'::BLOB AS bytes, TIME '01:02:03.5' AS time,
         to_timestamp(i) AS zoned, to_json([i]) AS json, 'b'::ENUM('a', 'b') AS choice, (i, 'x') AS pair
       FROM range(5000) AS r(i)`,
    );
    const copied = await backend.transaction(async (transaction) =>
      transaction.rows(await transaction.stageBatches(outputsOf(query), backend.batches(query))),
    );
    expect(copied.rows).toHaveLength(5000);
    expect(copied.rows).toEqual((await backend.rows(query)).rows);
  });

  test("fails a stream whose query fails part of the way", async () => {
    const backend = await open();
    const query = await sql(
      backend,
      "SELECT CASE WHEN i < 900000 THEN i ELSE error('late') END FROM range(1000000) r(i)",
    );
    const drain = async () => {
      for await (const _ of backend.batches(query));
    };
    await expect(drain()).rejects.toThrow("late");
  });
});

test.each([
  ["(-1)::HUGEINT", "0::HUGEINT"],
  ["[]::INT[]", "NULL::INT[]"],
  ["INTERVAL 1 MONTH", "INTERVAL 30 DAY"],
  ["1, 2", "2, 1"],
  ["'ab', ''", "'a', 'b'"],
  ["NULL::INT, 1", "1, NULL::INT"],
])("fingerprints tell %s from %s", async (left, right) => {
  const backend = await open();
  const of = async (values: string) => totalOf(await backend.fingerprint(await sql(backend, `SELECT ${values}`)));
  expect(await of(left)).not.toEqual(await of(right));
});

describe("transactions", () => {
  test("roll back their writes and their state together", async () => {
    const backend = await open();
    const work = backend.transaction(async (transaction) => {
      await transaction.write({ kind: "replace-table", table, query: await sql(backend, "SELECT 1 AS a") });
      await transaction.putState("k", { document: "1", table });
      throw new Error("stop");
    });
    await expect(work).rejects.toThrow("stop");
    expect(await backend.describe(table)).toBeUndefined();
    expect((await backend.readState(["k"])).size).toBe(0);
  });

  test("can be cancelled", async () => {
    const [root, cancel] = [tempProject(), new AbortController()];
    const backend = await open(root, { signal: cancel.signal });
    const query = await sql(backend, "SELECT sum(hash(range)) AS a FROM range(1000000000000)");
    const work = backend.transaction((transaction) => transaction.write({ kind: "replace-table", table, query }));
    setTimeout(() => cancel.abort(), 100);
    await expect(work).rejects.toMatchObject({ diagnostics: [{ code: "cancelled" }] });
    await backend.close();
    expect(await duck(join(root, "dev.duckdb"), "FROM duckdb_tables() WHERE table_name = 't'")).toEqual([]);
  });

  test("give the rows of a script's last statement", async () => {
    const backend = await open();
    const result = await backend.transaction((transaction) =>
      transaction.script("SELECT 0; CREATE TABLE t AS SELECT 1.50 AS a, [1] AS b; FROM t;"),
    );
    expect(result.rows).toEqual([["1.50", "[1]"]]);
    const script = (text: string) => backend.transaction((transaction) => transaction.script(text));
    expect((await script("PIVOT t ON a USING count(*)")).rows).toEqual([["[1]", "1"]]);
    expect((await script("-- nothing")).rows).toEqual([]);
  });

  test.each([
    "DELETE FROM t WHERE a = 1",
    "CREATE OR REPLACE TABLE t AS FROM range(3) r(a)",
    "ALTER TABLE t ADD b INT",
  ])("leave a record that is not intact after %s", async (statement) => {
    const root = tempProject();
    const backend = await open(root);
    await backend.transaction(async (transaction) => {
      await transaction.write({ kind: "replace-table", table, query: await sql(backend, "FROM range(3) r(a)") });
      await transaction.putState("k", { document: "1", table });
    });
    await backend.close();
    await duck(join(root, "dev.duckdb"), statement);
    expect((await (await open(root)).readState(["k"])).get("k")?.intact).toBe(false);
  });
});

describe("opening", () => {
  test("reads a missing database as empty, and does not create it", async () => {
    const root = tempProject();
    expect(await (await open(root, { access: "read" })).tables("main")).toEqual([]);
    expect(existsSync(join(root, "dev.duckdb"))).toBe(false);
  });

  test("waits for the writer before it, and says who that is", async () => {
    const root = tempProject();
    const first = await open(root, { holder: "ingot run" });
    await expect(open(root)).rejects.toThrow(/in use by ingot run \(process \d+/);
    const second = await open(root, { lockTimeoutSeconds: 60, onWait: () => void first.close() });
    expect(await second.tables("main")).toEqual([]);
  });

  test("names another program that holds the file", async () => {
    const root = tempProject();
    const program = `const { DuckDBInstance } = require("@duckdb/node-api");
      DuckDBInstance.create(process.argv[1]).then((db) => { console.log("open"); setInterval(() => db, 1000); });`;
    const child = spawn(process.execPath, ["-e", program, join(root, "dev.duckdb")], { cwd: repoRoot });
    try {
      await once(child.stdout, "data");
      await expect(open(root)).rejects.toThrow(`(process ${child.pid})`);
    } finally {
      child.kill();
    }
  });

  test("refuses a file that is no database", async () => {
    const root = tempProject({ "dev.duckdb": "some notes\n".repeat(2000) });
    await expect(open(root)).rejects.toMatchObject({ diagnostics: [{ code: "cannot-open" }] });
  });
});

describe("files", () => {
  const columns = [
    { name: "day", type: types.DATE },
    { name: "zip", type: types.VARCHAR },
    { name: "n", type: types.INTEGER },
  ];
  const filesAt = (root: string, format: FileSet["format"]): FileSet => ({
    kind: "files",
    format,
    path: join(root, `in put/*.${format}`),
    columns,
  });

  test.each([
    ["csv", "\uFEFFday,zip,n\r\n2026-04-01,007,1\r\n", "n;day\n2;2026-04-02\n"],
    ["json", '{"day": "2026-04-01", "zip": "007", "n": 1}\n', '{"n": 2, "day": "2026-04-02"}\n'],
  ] as const)("reads and fingerprints %s files by column name", async (format, a, b) => {
    const root = tempProject({ [`in put/a.${format}`]: a, [`in put/b.${format}`]: b });
    const [backend, files] = [await open(root), filesAt(root, format)];
    const described = await backend.describe(files);
    expect(described?.columns.map(({ type }) => typeText(type))).toEqual(["DATE", "VARCHAR", "INTEGER"]);
    const query = selectAll(scan(files, columns));
    expect((await backend.rows(query)).rows).toEqual([
      ["2026-04-01", "007", "1"],
      ["2026-04-02", null, "2"],
    ]);

    const pieces = (await backend.pieces(files)) ?? [];
    const clock = { column: "day", grain: "day" } as const;
    const each = await backend.fingerprintPieces(files, { ids: pieces.map(({ id }) => id), columns, clock });
    const whole = await backend.fingerprint(query, { clock });
    expect(new Map([...each.values()].flatMap(({ partitions }) => [...partitions]))).toEqual(whole.partitions);
    writeFiles(root, { [`in put/b.${format}`]: b + b });
    const stamps = (await backend.pieces(files))?.map(({ stamp }, index) => stamp === pieces[index]?.stamp);
    expect(stamps).toEqual([true, false]);
  });

  test.each(["csv", "json", "parquet"] as const)("does not take missing %s files for no rows", async (format) => {
    const root = tempProject();
    const backend = await open(root);
    await expect(backend.rows(selectAll(scan(filesAt(root, format), columns)))).rejects.toThrow("No files found");
  });

  test("does not round a fraction into an integer column", async () => {
    const root = tempProject({ "in put/a.csv": "day,zip,n\n2026-04-01,1,1.5\n" });
    const backend = await open(root);
    await expect(backend.rows(selectAll(scan(filesAt(root, "csv"), columns)))).rejects.toThrow("fraction 1.5");
  });
});
