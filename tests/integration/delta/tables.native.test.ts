import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { loadAddon } from "../../../src/backends/delta-files/addon.js";
import { deltaField } from "../../../src/backends/delta-files/columns.js";
import { type DeltaField, fieldsOf, type Metadata, type Protocol } from "../../../src/backends/delta-files/protocol.js";
import { openDuckDb } from "../../../src/backends/duckdb/backend.js";
import { present } from "../../../src/core/diagnostic.js";
import { scan, selectAll } from "../../../src/core/ir/build.js";
import { valuesOf } from "../../../src/core/ir/values.js";
import type { Write } from "../../../src/core/plan/write.js";
import { tableName } from "../../../src/core/relation.js";
import { type Grain, grains, HOUR } from "../../../src/core/time.js";
import { type Field, types } from "../../../src/core/types.js";
import {
  asLines,
  commitOutside,
  inOrder,
  logEntry,
  openLake,
  openOptions,
  rowsOf,
  scratchFolder,
  scratchLake,
  snapshotOf,
  writeAll,
} from "../../support/delta.js";
import { sampleFields, sampleRows } from "../../support/delta-samples.js";

const table = tableName("main", "t");
const id = { name: "id", type: types.INTEGER };
const note = { name: "note", type: types.VARCHAR };
const day = { name: "day", type: types.DATE };
const refusal = (code: string, text = "") => ({ diagnostics: [{ code, message: expect.stringContaining(text) }] });
const create = (fields: Field[], rows: (string | null)[][], name = table): Write => ({
  kind: "replace-table",
  table: name,
  query: valuesOf(fields, rows),
});
const append = (fields: Field[], rows: (string | null)[][]): Write => ({
  kind: "append",
  table,
  query: valuesOf(fields, rows),
});

async function lake() {
  const opened = await scratchLake();
  return { ...opened, folder: join(opened.path, "main", "t") };
}

/** An empty table of `id` and `note` that another program made. */
async function foreign({
  protocol,
  field,
  ...metadata
}: Partial<Metadata> & { protocol?: Protocol; field?: Partial<DeltaField> }) {
  const opened = await lake();
  mkdirSync(opened.folder, { recursive: true });
  const mapped = (column: Field, index: number) => ({
    ...deltaField(column),
    ...(metadata.configuration?.["delta.columnMapping.mode"] && {
      metadata: { "delta.columnMapping.id": index + 1, "delta.columnMapping.physicalName": `col-${index}` },
    }),
    ...(column === id && field),
  });
  const metaData = {
    id: "foreign",
    format: { provider: "parquet", options: {} },
    schemaString: JSON.stringify({ type: "struct", fields: [id, note].map(mapped) }),
    partitionColumns: [],
    configuration: {},
    ...metadata,
  };
  await loadAddon().commit(
    opened.folder,
    0,
    asLines([{ protocol: protocol ?? { minReaderVersion: 1, minWriterVersion: 2 } }, { metaData }]),
  );
  return opened;
}

const withFeatures = (writerFeatures: string[], readerFeatures: string[] = []): Protocol => ({
  minReaderVersion: 3,
  minWriterVersion: 7,
  readerFeatures,
  writerFeatures: [...writerFeatures, ...readerFeatures],
});

describe("types", () => {
  test("every type comes back as it went in, from the log as well as from memory", async () => {
    const { path, write } = await lake();
    await write({ kind: "replace-table", table, query: valuesOf(sampleFields, sampleRows) });
    const reader = await openLake(path, { access: "read" });
    onTestFinished(() => reader.close());
    expect((await reader.describe(table))?.columns).toEqual(sampleFields);
    expect(await rowsOf(reader, table)).toEqual(inOrder((await reader.rows(valuesOf(sampleFields, sampleRows))).rows));
  });

  test("a TIMESTAMP raises the protocol, on creation and when it is added, and a TIMESTAMPTZ does not", async () => {
    const { folder, write, backend } = await lake();
    await write(create([id, { name: "zoned", type: types.TIMESTAMPTZ }], [["1", null]]));
    const before = await snapshotOf(folder);
    expect(before.protocol).toEqual({ minReaderVersion: 1, minWriterVersion: 2 });
    await write({ kind: "alter", table, changes: [{ kind: "add", column: { name: "at", type: types.TIMESTAMP } }] });
    const after = await snapshotOf(folder);
    expect(after.protocol).toEqual(withFeatures(["appendOnly", "invariants"], ["timestampNtz"]));
    expect(fieldsOf(after.metadata).map(({ type }) => type)).toEqual(["integer", "timestamp", "timestamp_ntz"]);
    expect(after.files).toEqual(before.files);
    expect(await rowsOf(backend, table)).toEqual([["1", null, null]]);
    await write({ kind: "drop", table });
    await write(create([{ name: "times", type: { kind: "LIST", element: types.TIMESTAMP } }], []));
    expect((await snapshotOf(folder)).protocol).toEqual(withFeatures([], ["timestampNtz"]));
  });

  test("a dropped column does not come back when its name is added again", async () => {
    const { write, backend } = await lake();
    await write(create([id, note], [["1", "a"]]));
    await write({
      kind: "alter",
      table,
      changes: [
        { kind: "drop", name: "note" },
        { kind: "add", column: note },
      ],
    });
    expect(await rowsOf(backend, table)).toEqual([["1", null]]);
  });

  test("what Delta cannot hold is refused, and leaves no folder", async () => {
    const { write, folder } = await lake();
    await expect(write(create([{ name: "bits", type: { kind: "OTHER", text: "BIT" } }], []))).rejects.toMatchObject(
      refusal("unsupported-type", "bits"),
    );
    await expect(write(create([{ name: "n", type: types.HUGEINT }], [[`1${"0".repeat(38)}`]]))).rejects.toMatchObject(
      refusal("query-failed"),
    );
    const layout = { clock: { column: "day", grain: "day" } } as const;
    await expect(
      write({ kind: "replace-table", table, layout, query: valuesOf([id, day], [["1", "infinity"]]) }),
    ).rejects.toMatchObject(refusal("bad-partition-value"));
    expect(existsSync(folder)).toBe(false);
  });
});

describe("commits", () => {
  test("rows are cast to the table's types, and a missing or truncated file is not logged", async () => {
    const { write, backend, folder } = await lake();
    await write(create([id], []), append([{ name: "ID", type: types.VARCHAR }], [["7"]]));
    const [file] = (await snapshotOf(folder)).files;
    const files = { kind: "files", format: "parquet", path: join(folder, "*.parquet").replace("[", "[[]") } as const;
    expect((await backend.describe(files))?.columns).toEqual([id]);
    for (const wrong of [{ path: "absent.parquet" }, { size: 1 }]) {
      await expect(
        commitOutside(folder, () => [{ add: { ...present(file), ...wrong, dataChange: true } }]),
      ).rejects.toThrow(".parquet");
    }
    expect(await rowsOf(backend, table)).toEqual([["7"]]);
  });

  test("statistics are exact, or absent", async () => {
    const { write, folder } = await lake();
    const columns = {
      big: types.BIGINT,
      sum: types.HUGEINT,
      at: types.TIMESTAMP,
      zoned: types.TIMESTAMPTZ,
      x: types.DOUBLE,
      day: types.DATE,
      'a "b"': types.VARCHAR,
    };
    await write(
      create(
        Object.entries(columns).map(([name, type]) => ({ name, type })),
        [
          ["9007199254740993", "-1", "2024-01-01 01:03:45.123999", "2024-01-01 02:00:00+01", "1", "2024-01-01", "é"],
          ["9007199254740995", "9".repeat(38), null, null, "nan", "infinity", '"'],
        ],
      ),
    );
    const times = '"at":"2024-01-01T01:03:45.123","zoned":"2024-01-01T01:00:00.000Z"';
    expect(logEntry(folder, 0).at(-1)?.add?.stats).toBe(
      String.raw`{"numRecords":2,"nullCount":{"big":0,"sum":0,"at":1,"zoned":1,"x":0,"day":0,"a \"b\"":0},` +
        String.raw`"minValues":{"big":9007199254740993,"sum":-1,${times},"a \"b\"":"\""},` +
        String.raw`"maxValues":{"big":9007199254740995,"sum":${"9".repeat(38)},${times},"a \"b\"":"é"}}`,
    );
  });

  test("awkward partition values survive, and an empty one is refused", async () => {
    const { write, backend, folder } = await foreign({ partitionColumns: ["note"] });
    const rows = [null, "a b/c%", "é:1", "NULL", "__HIVE_DEFAULT_PARTITION__", "%41?#*"].map((value, index) => [
      String(index),
      value,
    ]);
    await write(append([id, note], rows));
    expect(await rowsOf(backend, table)).toEqual(rows);
    expect((await snapshotOf(folder)).files.map((file) => file.partitionValues.note ?? null).sort()).toEqual(
      rows.map((row) => row[1]).sort(),
    );
    await expect(write(append([id, note], [["9", ""]]))).rejects.toMatchObject(refusal("bad-partition-value", "note"));
    await write({
      kind: "replace-keys",
      table,
      keys: valuesOf([note], [["a b/c%"], [null]]),
      query: valuesOf([id, note], []),
    });
    expect((await snapshotOf(folder)).files).toHaveLength(4);
    expect(await rowsOf(backend, table)).toEqual(rows.slice(2));
  });

  test("every tenth version has a checkpoint that stands in for the entries before it", async () => {
    const { write, folder, path } = await lake();
    const at = { name: "at", type: types.TIMESTAMP };
    const rows = Array.from({ length: 11 }, (_, index) => [String(index), `2026-04-${10 + index} 08:00:00`]);
    await write({
      kind: "replace-table",
      table,
      query: valuesOf([id, at], []),
      layout: { clock: { column: "at", grain: "day" } },
    });
    for (const row of rows) await write(append([id, at], [row]));
    const log = join(folder, "_delta_log");
    for (const name of readdirSync(log).sort().slice(0, 10)) rmSync(join(log, name));
    const reader = await openLake(path, { access: "read" });
    onTestFinished(() => reader.close());
    expect(await rowsOf(reader, table)).toEqual(inOrder(rows));
    expect((await snapshotOf(folder)).files.every(({ stats, tags }) => stats && tags)).toBe(true);
  });

  test("a transaction that fails after a write changes nothing", async () => {
    const { write, backend } = await lake();
    await write(create([id], [["1"]]));
    await expect(
      write(append([id], [["2"]]), { kind: "drop", table }, create([id], [["x"]], tableName("main", "u"))),
    ).rejects.toThrow();
    expect(await rowsOf(backend, table)).toEqual([["1"]]);
    expect(await backend.tables("main")).toEqual([table]);
  });

  test("a panic in the addon is an error like any other", async () => {
    const { write, folder } = await lake();
    await write(create([id], [["1"]]));
    await expect(loadAddon().expiredFiles(folder, Number.NEGATIVE_INFINITY, true)).rejects.toThrow("panicked");
    expect((await snapshotOf(folder)).version).toBe(0);
  });
});

describe("table features", () => {
  test("those that Spark lists but the table does not use are no obstacle", async () => {
    const protocol = withFeatures(["appendOnly", "invariants"], ["timestampNtz", "deletionVectors"]);
    const { write, backend } = await foreign({ protocol, field: { nullable: false } });
    await write(append([id, note], [["1", "a"]]));
    await expect(write(append([id, note], [[null, "b"]]))).rejects.toThrow("id is NOT NULL");
    expect(await rowsOf(backend, table)).toEqual([["1", "a"]]);
  });

  const legacy = (minWriterVersion: number) => ({ minReaderVersion: minWriterVersion < 5 ? 1 : 2, minWriterVersion });
  test.each<[string, Parameters<typeof foreign>[0]]>([
    ["appendOnly", { configuration: { "delta.appendOnly": "true" } }],
    ["invariants", { field: { metadata: { "delta.invariants": '{"expression":{"expression":"id > 3"}}' } } }],
    ["checkConstraints", { protocol: legacy(3), configuration: { "delta.constraints.big": "id > 3" } }],
    ["changeDataFeed", { protocol: legacy(4), configuration: { "delta.enableChangeDataFeed": "true" } }],
    ["generatedColumns", { protocol: legacy(4), field: { metadata: { "delta.generationExpression": "1" } } }],
    ["columnMapping", { protocol: legacy(5), configuration: { "delta.columnMapping.mode": "name" } }],
    ["rowTracking", { protocol: withFeatures(["rowTracking", "domainMetadata"]) }],
    ["somethingNew", { protocol: withFeatures(["somethingNew"]) }],
  ])("%s is read, and refused by name for writing", async (name, definition) => {
    const { write, backend } = await foreign(definition);
    expect(await rowsOf(backend, table)).toEqual([]);
    for (const each of [append([id, note], [["1", "a"]]), create([id], [])]) {
      await expect(write(each)).rejects.toMatchObject(refusal("unsupported-table-feature", name));
    }
  });

  test("an unknown reader feature is refused by name", async () => {
    const { backend } = await foreign({ protocol: withFeatures([], ["somethingNew"]) });
    await expect(backend.describe(table)).rejects.toThrow("somethingNew");
  });
});

describe("the lake", () => {
  test("keeps every name inside its folder, whatever its case", async () => {
    const { write, backend, path } = await lake();
    for (const name of [tableName("..", "t"), tableName("main", "../../t")]) {
      await expect(write(create([id], [], name))).rejects.toMatchObject(refusal("bad-name"));
    }
    await write(create([id], [["1"]], tableName("Sales", "Per Day")));
    expect(readdirSync(join(path, "sales"))).toEqual(["per day"]);
    expect(await backend.schemas()).toEqual(["sales"]);
    expect(await rowsOf(backend, tableName("SALES", "per DAY"))).toEqual([["1"]]);
  });

  test("leaves alone a folder of other files", async () => {
    const { write, backend, folder } = await lake();
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "precious.parquet"), "");
    await expect(write(create([id], []))).rejects.toMatchObject(refusal("folder-in-use", "precious.parquet"));
    await write({ kind: "drop", table });
    await backend.dropSchema("main");
    expect(readdirSync(folder)).toEqual(["precious.parquet"]);
  });

  test("has views that follow their tables, through other views too", async () => {
    const { write, backend } = await lake();
    const [inner, outer] = [tableName("main", "inner"), tableName("other", "outer")];
    await write(create([id], [["1"]]), { kind: "view", table: inner, query: selectAll(scan(table, [id])) });
    await write({ kind: "view", table: outer, query: selectAll(scan(inner, [id])) });
    await write(append([id], [["2"]]));
    expect(await rowsOf(backend, outer)).toEqual([["1"], ["2"]]);
    await write({ kind: "drop", table });
    await expect(rowsOf(backend, outer)).rejects.toMatchObject(refusal("missing-table", "main.t"));
  });

  test("runs a script's queries on its tables, and refuses a change that would be lost", async () => {
    const { write, backend } = await lake();
    await write(create([id], [["1"], ["2"]]));
    const script = (sql: string) => backend.transaction((transaction) => transaction.script(sql));
    expect((await script("SELECT sum(a.id) FROM t a, main.T b;")).rows).toEqual([["6"]]);
    await expect(script("SELECT 1; CREATE TABLE u AS FROM t")).rejects.toMatchObject(refusal("unsupported-statement"));
    await expect(script("SELEC 1")).rejects.toThrow("syntax error");
  });

  test("must be on a path that delta-rs reads as it is", async () => {
    await expect(openLake(join(scratchFolder(), "a%20b"))).rejects.toMatchObject(
      refusal("unsupported-location", "%20"),
    );
  });
});

test("any sequence of writes leaves the rows that it leaves in a DuckDB table", async () => {
  const { backend, path } = await lake();
  const oracle = await openDuckDb(
    { type: "duckdb", name: "oracle", schema: "main", database: ":memory:" },
    openOptions(path),
  );
  onTestFinished(() => oracle.close());
  const instant = fc.integer({ min: -8, max: 8 }).map((step) => Date.UTC(2026, 3, 1) + step * 12 * HOUR);
  const iso = (time: number) => new Date(time).toISOString().slice(0, -1);
  const key = fc.option(fc.nat(3).map(String));
  const rows = fc.array(
    fc.tuple(fc.option(fc.tuple(instant, fc.constantFrom(0, -1)).map(([time, shift]) => iso(time + shift))), key),
    { maxLength: 6 },
  );
  const step = fc.record({
    kind: fc.constantFrom("append", "replace-windows", "replace-between", "replace-keys"),
    rows,
    a: instant,
    b: instant,
    key,
  });
  const clockType = fc.constantFrom(types.DATE, types.TIMESTAMP, types.TIMESTAMPTZ, types.VARCHAR);

  const property = fc.asyncProperty(
    clockType,
    fc.constantFrom<Grain>(...grains),
    rows,
    fc.array(step, { minLength: 2, maxLength: 4 }),
    async (type, grain, first, steps) => {
      const at = { name: "at", type };
      const clock = { column: "at", grain };
      const both = (write: Write) => Promise.all([backend, oracle].map((each) => writeAll(each, [write])));
      await both({ kind: "replace-table", table, query: valuesOf([at, id], first), layout: { clock } });
      for (const { kind, rows, a, b, key } of steps) {
        const [start, end] = [Math.min(a, b), Math.max(a, b)];
        const windows = [{ start, end }];
        expect(await rowsOf(backend, table, { clock, within: windows })).toEqual(
          await rowsOf(oracle, table, { clock, within: windows }),
        );
        const which = {
          clock: at,
          windows,
          column: at,
          low: iso(start),
          high: iso(end),
          ...(kind === "replace-keys" && { keys: valuesOf([id], [[key]]) }),
        };
        await both({ kind, table, query: valuesOf([at, id], rows), ...which } as Write);
        expect(await rowsOf(backend, table)).toEqual(await rowsOf(oracle, table));
      }
    },
  );
  await fc.assert(property, { seed: 8, numRuns: 30 });
});
