/** What every `Backend` must do, checked through its interface alone. */
import type { RecordBatch } from "apache-arrow";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { arrowSchema } from "../../src/backends/arrow/schema.js";
import type { Backend, Reader } from "../../src/backends/backend.js";
import { sameFingerprint, totalOf } from "../../src/core/fingerprint.js";
import { scan, selectAll } from "../../src/core/ir/build.js";
import { valuesOf } from "../../src/core/ir/values.js";
import type { Write } from "../../src/core/plan/write.js";
import { type TableName, tableName } from "../../src/core/relation.js";
import type { TextRow } from "../../src/core/result.js";
import { DAY } from "../../src/core/time.js";
import { type Field, types, typeText } from "../../src/core/types.js";

export interface SuiteOptions {
  /** Opens the same target for writing each time. The suite closes what it opens. */
  open(): Promise<Backend>;
  /** A schema for the suite alone. It is dropped before and after. */
  readonly schema: string;
}

const sorted = (rows: readonly TextRow[]) => rows.map((row) => JSON.stringify(row)).sort();
const spelled = (fields: readonly Field[] = []) => fields.map(({ name, type }) => `${name} ${typeText(type)}`);

const day = { name: "day", type: types.DATE };
const id = { name: "id", type: types.INTEGER };
const note = { name: "note", type: types.VARCHAR };
const fields = [day, id, note];
const clock = { column: "day", grain: "day" } as const;
const april = (date: number) => Date.UTC(2026, 3, date);
const days = (start: number, end: number) => ({ start: april(start), end: april(end) });

const first = ["2026-04-01", "1", "a"];
const second = ["2026-04-02", "2", "b"];
const third = ["2026-04-03", null, "c"];
const initial = [first, second, third];
const failing = valuesOf(fields, [["2026-04-02", "not a number", "x"]]);

/** Each type with an ordinary value and an extreme one, as the model dialect prints them. */
const samples: readonly (readonly [Field["type"], string, string])[] = [
  [types.BOOLEAN, "true", "false"],
  [types.SMALLINT, "7", "-32768"],
  [types.INTEGER, "0", "2147483647"],
  [types.BIGINT, "9007199254740993", "-9223372036854775808"],
  [types.DOUBLE, "0.1", "1e+300"],
  [{ kind: "DECIMAL", precision: 9, scale: 2 }, "1.50", "-9999999.99"],
  [{ kind: "DECIMAL", precision: 38, scale: 6 }, "-0.000001", "12345678901234567890123456789012.345678"],
  // biome-ignore lint/suspicious/noTemplateCurlyInString: an engine must not substitute it
  [types.VARCHAR, "", 'it\'s "é" \\ 😀 ${x};\n-- more than twelve bytes'],
  [types.DATE, "1969-12-31", "9999-12-31"],
  [types.TIMESTAMP, "2026-04-10 08:00:00.25", "1969-12-31 23:59:59.999999"],
];
const sampleFields = samples.map(([type], index) => ({ name: `c${index}`, type }));
const sampleRows = [samples.map((each) => each[1]), samples.map((each) => each[2]), samples.map(() => null)];

async function collect(batches: AsyncIterable<RecordBatch>): Promise<RecordBatch[]> {
  const all: RecordBatch[] = [];
  for await (const batch of batches) all.push(batch);
  return all;
}

async function* replay(batches: readonly RecordBatch[]): AsyncGenerator<RecordBatch> {
  yield* batches;
}

export function backendSuite(title: string, { open, schema }: SuiteOptions): void {
  describe(title, () => {
    let backend: Backend;
    beforeAll(async () => {
      backend = await open();
      await backend.dropSchema(schema);
    });
    afterAll(async () => {
      await backend.dropSchema(schema);
      await backend.close();
    });

    const write = (...writes: Write[]) =>
      backend.transaction(async (transaction) => {
        for (const each of writes) await transaction.write(each);
      });
    const all = (table: TableName, columns = fields) => selectAll(scan(table, columns));
    const holds = async (table: TableName, rows: readonly TextRow[], columns = fields, reader: Reader = backend) =>
      expect(sorted((await reader.rows(all(table, columns))).rows)).toEqual(sorted(rows));
    async function create(name: string): Promise<TableName> {
      const table = tableName(schema, name);
      await write({ kind: "replace-table", table, query: valuesOf(fields, initial), layout: { clock } });
      return table;
    }

    test("finds nothing where there is nothing", async () => {
      expect(await backend.describe(tableName(schema, "absent"))).toBeUndefined();
      expect(await backend.tables(schema)).toEqual([]);
      expect((await backend.readState([`${schema}:absent`])).size).toBe(0);
      await write({ kind: "drop", table: tableName(schema, "absent") });
    });

    test("stores values exactly, and moves them as Arrow", async () => {
      const table = tableName(schema, "samples");
      await write({ kind: "replace-table", table, query: valuesOf(sampleFields, sampleRows) });
      expect(spelled((await backend.describe(table))?.columns)).toEqual(spelled(sampleFields));
      await holds(table, sampleRows, sampleFields);
      expect((await backend.tables(schema)).map(({ name }) => name)).toContain("samples");
      expect(await backend.schemas()).toContain(schema);

      const batches = await collect(backend.batches(all(table, sampleFields)));
      expect(batches[0]?.schema.fields.map(String)).toEqual(arrowSchema(sampleFields).fields.map(String));
      const staged = await backend.transaction(async (transaction) =>
        transaction.rows(await transaction.stageBatches(sampleFields, replay(batches))),
      );
      expect(sorted(staged.rows)).toEqual(sorted(sampleRows));
    });

    test("replaces windows, and clears one that has no new rows", async () => {
      const table = await create("windows");
      const late = ["2026-04-01", "9", "late"];
      const windows = [days(1, 2), days(3, 4)];
      await write({ kind: "replace-windows", table, clock: day, windows, query: valuesOf(fields, [late]) });
      await holds(table, [late, second]);
    });

    test("writes by column name, and a write may read its own table", async () => {
      const table = await create("by_name");
      await write(
        { kind: "append", table, query: valuesOf([note, id, day], [["d", "4", "2026-04-04"]]) },
        { kind: "replace-rows", table, query: selectAll(scan(table, fields, { clock, within: [days(3, 5)] })) },
      );
      await holds(table, [third, ["2026-04-04", "4", "d"]]);
    });

    test("replaces by key, NULL too, and between two bounds", async () => {
      const table = await create("keyed");
      const [byKey, byTime] = [
        ["2026-04-05", null, "new"],
        ["2026-04-09", "7", "outside"],
      ];
      const keys = valuesOf([id], [[null], [null], ["8"]]);
      await write({ kind: "replace-keys", table, keys, query: valuesOf(fields, [byKey]) });
      await holds(table, [first, second, byKey]);
      const bounds = { low: "2026-04-02 00:00:00", high: "2026-04-05 00:00:00" };
      await write({ kind: "replace-between", table, column: day, ...bounds, query: valuesOf(fields, [byTime]) });
      await holds(table, [first, byTime]);
    });

    test("leaves the old rows when a write fails", async () => {
      const table = await create("kept");
      const failed = { name: "IngotError" };
      await expect(write({ kind: "replace-table", table, query: failing })).rejects.toMatchObject(failed);
      await expect(
        write({ kind: "replace-windows", table, clock: day, windows: [days(2, 3)], query: failing }),
      ).rejects.toMatchObject(failed);
      await holds(table, initial);
    });

    test("alters columns and keeps the rows", async () => {
      const table = await create("altered");
      const [wide, flag] = [
        { name: "id", type: types.BIGINT },
        { name: "flag", type: types.BOOLEAN },
      ];
      await write({
        kind: "alter",
        table,
        changes: [
          { kind: "add", column: flag },
          { kind: "drop", name: "note" },
          { kind: "widen", column: wide },
        ],
      });
      expect(spelled((await backend.describe(table))?.columns)).toEqual(spelled([day, wide, flag]));
      const rows = initial.map((row) => [...row.slice(0, 2), null]);
      await holds(table, rows, [day, wide, flag]);
    });

    test("turns a view into a table and back, swaps and drops", async () => {
      const [base, table] = [await create("base"), tableName(schema, "changing")];
      await write({ kind: "view", table, query: all(base) });
      await holds(table, initial);
      await write({ kind: "replace-table", table, query: valuesOf(fields, [first]) });
      expect((await backend.describe(table))?.kind).toBe("table");
      await holds(table, [first]);
      await write({ kind: "swap", table, from: base });
      await holds(table, initial);
      expect(await backend.describe(base)).toBeUndefined();
      await write({ kind: "view", table, query: valuesOf(fields, [second]) });
      await holds(table, [second]);
      await write({ kind: "drop", table });
      expect(await backend.describe(table)).toBeUndefined();
    });

    test("keeps staged rows while their table changes, and reads its own writes", async () => {
      const table = await create("staged");
      await backend.transaction(async (transaction) => {
        const before = await transaction.stage(all(table));
        await transaction.write({ kind: "replace-rows", table, query: valuesOf(fields, [first]) });
        await transaction.write({ kind: "append", table, query: before });
        await holds(table, [first, ...initial], fields, transaction);
      });
    });

    test("fingerprints each partition, whatever the order of its rows", async () => {
      const of = (rows: readonly TextRow[]) => backend.fingerprint(valuesOf(fields, rows), { clock });
      const placeless = [null, "5", "e"];
      const before = await of([first, first, second, placeless]);
      expect([...before.partitions].map(([start, { rows }]) => [start, rows]).sort()).toEqual([
        [april(1), 2],
        [april(1) + DAY, 1],
      ]);
      expect(before.unplaced.rows).toBe(1);
      expect(totalOf(await of([placeless, second, first, first]))).toEqual(totalOf(before));

      const other = ["2026-04-01", "1", null];
      const after = await of([other, other, second]);
      expect(sameFingerprint(after.partitions.get(april(1)), before.partitions.get(april(1)))).toBe(false);
      expect(after.partitions.get(april(2))).toEqual(before.partitions.get(april(2)));
      const counted = await backend.fingerprint(valuesOf(fields, initial), { countOnly: true });
      expect(counted.unplaced).toEqual({ rows: 3, hash: "0" });
    });

    test("keeps state across connections, and notices a table that was replaced", async () => {
      const table = await create("described");
      const [key, plain] = [`${schema}:described`, `${schema}:plain`];
      const document = JSON.stringify({ text: "it's \\ é" });
      await backend.transaction(async (transaction) => {
        await transaction.putState(key, { document, table });
        await transaction.putState(plain, { document: "1" });
      });
      await backend.close();
      backend = await open();
      const state = await backend.readState([key, plain]);
      expect(state.get(key)).toMatchObject({ document, intact: true });
      expect(state.get(plain)).toMatchObject({ document: "1", intact: true });

      await create("described");
      expect((await backend.readState([key])).get(key)?.intact).toBeFalsy();
      await backend.transaction(async (transaction) => {
        for (const each of [key, plain]) await transaction.putState(each, undefined);
      });
      expect((await backend.readState([key, plain])).size).toBe(0);
    });

    test("runs transactions on different tables at once", async () => {
      for (const table of await Promise.all(["one", "two"].map(create))) await holds(table, initial);
    });
  });
}
