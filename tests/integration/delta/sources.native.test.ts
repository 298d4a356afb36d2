import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { locationOf } from "../../../src/backends/delta-files/paths.js";
import { type DeltaField, type DeltaType, fieldsOf } from "../../../src/backends/delta-files/protocol.js";
import { openDuckDb } from "../../../src/backends/duckdb/backend.js";
import { present } from "../../../src/core/diagnostic.js";
import { addFingerprints, totalOf } from "../../../src/core/fingerprint.js";
import { cast, columnNamed, compare, scan, selectAll, text } from "../../../src/core/ir/build.js";
import { valuesOf } from "../../../src/core/ir/values.js";
import type { Layout, Write } from "../../../src/core/plan/write.js";
import { type FileSet, tableName } from "../../../src/core/relation.js";
import { DAY } from "../../../src/core/time.js";
import { type Field, type SqlType, types, typeText } from "../../../src/core/types.js";
import {
  commitOutside,
  inOrder,
  openLake,
  openOptions,
  rowsOf,
  scratchLake,
  snapshotOf,
  writeAll,
} from "../../support/delta.js";

const table = tableName("main", "t");
const id = { name: "id", type: types.INTEGER };
const day = { name: "day", type: types.DATE };
const clock = { column: "day", grain: "day" } as const;
const second = [{ start: Date.UTC(2026, 3, 2), end: Date.UTC(2026, 3, 2) + DAY }];
const threeDays = [1, 2, 3].map((n) => [`2026-04-0${n}`, String(n)]);

/** A Delta table, and a DuckDB target that reads it in place. */
async function sourceOf(fields: Field[], rows: (string | null)[][], layout?: Layout) {
  const { path, backend } = await scratchLake();
  await writeAll(backend, [{ kind: "replace-table", table, query: valuesOf(fields, rows), layout }]);
  await backend.close();
  async function write(...writes: Write[]) {
    const lake = await openLake(path);
    await writeAll(lake, writes).finally(() => lake.close());
  }
  const duck = await openDuckDb(
    { type: "duckdb", name: "dev", schema: "main", database: ":memory:" },
    openOptions(path),
  );
  onTestFinished(() => duck.close());
  const source: FileSet = { kind: "files", format: "delta", path: join(path, "main", "t") };
  return { duck, source, write };
}

/** Hides the rows 3, 4, 7, 11, 18 and 29. */
const inlineVector = {
  storageType: "i",
  pathOrInlineDv: "^Bg9^0rr910000000000iXQKl0rr91000f55c8Xg0@@D72lkbi5=-{L",
  sizeInBytes: 44,
  cardinality: 6,
};

describe("a Delta folder as a source", () => {
  test("has the table's columns, under their declared types, and feeds DuckDB tables", async () => {
    const { duck, source } = await sourceOf([day, id], threeDays, { clock });
    const wide = { ...id, type: types.BIGINT };
    expect((await duck.describe({ ...source, columns: [wide] }))?.columns).toEqual([day, wide]);
    await expect(duck.describe({ ...source, columns: [{ ...id, name: "idd" }] })).rejects.toThrow("idd");
    await writeAll(duck, [{ kind: "replace-table", table, query: selectAll(scan(source, [day, wide])) }]);
    expect(await rowsOf(duck, table)).toEqual(threeDays);
  });

  test("gives each row its own file's partition value, whichever files a filter rules out", async () => {
    const { duck, source } = await sourceOf([day, id], threeDays, { clock });
    const from = scan(source, [day, id]);
    for (const row of threeDays) {
      for (const [index, { name, type }] of [day, id].entries()) {
        const filter = compare("=", columnNamed(from, name), cast(text(present(row[index])), type));
        expect((await duck.rows(selectAll(from, filter))).rows).toEqual([row]);
      }
    }
  });

  test.each([
    ["partition values", types.DATE, false],
    ["ingot's tags", types.VARCHAR, false],
    ["statistics", types.TIMESTAMP, true],
  ])("opens only the files of the windows, going by %s", async (_, type, untag) => {
    const { duck, source } = await sourceOf([{ ...day, type }, id], threeDays, { clock });
    if (untag)
      await commitOutside(source.path, ({ files }) =>
        files.map((file) => ({ add: { ...file, tags: undefined, dataChange: false } })),
      );
    const { files } = await snapshotOf(source.path);
    for (const file of files.filter(({ path }) => !path.includes("2026-04-02"))) rmSync(locationOf(source.path, file));
    expect((await rowsOf(duck, source, { clock, within: second })).map((row) => row[1])).toEqual(["2"]);
    expect(await duck.pieces(source)).toHaveLength(3);
    await expect(rowsOf(duck, source)).rejects.toThrow("No files found");
  });

  test("shows in its pieces which files changed, and their fingerprints add up to the table's", async () => {
    const { duck, source, write } = await sourceOf([day, id], threeDays, { clock });
    const before = present(await duck.pieces(source));
    await write({
      kind: "replace-windows",
      table,
      clock: day,
      windows: second,
      query: valuesOf([day, id], [["2026-04-02", "9"]]),
    });
    const after = present(await duck.pieces(source));
    const fresh = after.filter((piece) => !before.some(({ id, stamp }) => id === piece.id && stamp === piece.stamp));
    const fingerprints = async (pieces: typeof after) => [
      ...(
        await duck.fingerprintPieces(source, { ids: pieces.map(({ id }) => id), columns: [day, id], clock })
      ).values(),
    ];
    expect((await fingerprints(fresh)).flatMap(({ partitions }) => [...partitions.keys()])).toEqual([second[0]?.start]);
    const whole = await duck.fingerprint(selectAll(scan(source, [day, id])), { clock });
    expect((await fingerprints(after)).map(totalOf).reduce(addFingerprints)).toEqual(totalOf(whole));
  });

  test("hides the rows of a deletion vector, which a rewrite does not bring back", async () => {
    const rows = ["2026-04-01", "2026-04-02"].flatMap((date) =>
      Array.from({ length: 30 }, (_, n) => [date, String(n)]),
    );
    const { duck, source, write } = await sourceOf([day, id], rows, { clock });
    const before = await duck.pieces(source);
    await commitOutside(source.path, ({ files }) => {
      const file = present(files.find(({ path }) => path.includes("04-02")));
      const features = ["deletionVectors"];
      return [
        { protocol: { minReaderVersion: 3, minWriterVersion: 7, readerFeatures: features, writerFeatures: features } },
        { remove: { path: file.path, dataChange: true } },
        { add: { ...file, deletionVector: inlineVector, dataChange: true } },
      ];
    });
    const left = rows.filter(([date, n]) => date === "2026-04-01" || ![3, 4, 7, 11, 18, 29].includes(Number(n)));
    expect(await rowsOf(duck, source)).toEqual(inOrder(left));
    expect(
      (await duck.pieces(source))?.filter(({ stamp }) => !before?.some((each) => each.stamp === stamp)),
    ).toHaveLength(1);

    await write({ kind: "replace-keys", table, keys: valuesOf([id], [["0"]]), query: valuesOf([day, id], []) });
    expect(await rowsOf(duck, source)).toEqual(inOrder(left.filter(([, n]) => n !== "0")));
  });

  test("follows column mapping into partitions, structs, lists and maps", async () => {
    const struct = (name: string): SqlType => ({ kind: "STRUCT", fields: [{ name, type: types.INTEGER }] });
    const nested: Field[] = [
      { name: "s", type: struct("a") },
      { name: "l", type: { kind: "LIST", element: struct("b") } },
      { name: "m", type: { kind: "MAP", key: types.VARCHAR, value: struct("c") } },
    ];
    const rows = [
      ["2026-04-02", "{'a': 1}", "[{'b': 2}, NULL]", "{k={'c': 3}}"],
      ["2026-04-02", null, null, null],
      ["2026-04-03", null, null, null],
    ];
    const { duck, source } = await sourceOf([day, ...nested], rows, { clock });
    let ids = 0;
    const inType = (type: DeltaType): DeltaType => {
      if (typeof type === "string") return type;
      if (type.type === "struct") return { ...type, fields: type.fields.map(rename) };
      return type.type === "array"
        ? { ...type, elementType: inType(type.elementType) }
        : { ...type, valueType: inType(type.valueType) };
    };
    const rename = (field: DeltaField): DeltaField => ({
      ...field,
      name: `new ${field.name}`,
      type: inType(field.type),
      metadata: { "delta.columnMapping.id": ++ids, "delta.columnMapping.physicalName": field.name },
    });
    await commitOutside(source.path, ({ metadata }) => [
      { protocol: { minReaderVersion: 2, minWriterVersion: 5 } },
      {
        metaData: {
          ...metadata,
          schemaString: JSON.stringify({ type: "struct", fields: fieldsOf(metadata).map(rename) }),
          partitionColumns: ["new day"],
          configuration: { "delta.columnMapping.mode": "name" },
        },
      },
    ]);
    expect((await duck.describe(source))?.columns.map(({ name, type }) => `${name} ${typeText(type)}`)).toContain(
      'new s STRUCT("new a" INTEGER)',
    );
    expect(await rowsOf(duck, source, { clock: { ...clock, column: "new day" }, within: second })).toEqual([
      ["2026-04-02", "{'new a': 1}", "[{'new b': 2}, NULL]", "{k={'new c': 3}}"],
      rows[1],
    ]);
  });

  test("is an error, not an empty table, once it is gone", async () => {
    const { duck, source } = await sourceOf([id], [["1"]]);
    await rowsOf(duck, source);
    rmSync(source.path, { recursive: true });
    expect(await duck.describe(source)).toBeUndefined();
    await expect(duck.pieces(source)).rejects.toMatchObject({ diagnostics: [{ code: "missing-table" }] });
  });
});
