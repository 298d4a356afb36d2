/** Spark and ingot on the same folders. Each side is judged by what the other reads. */
import { join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { carryOut, planVacuum } from "../../../src/backends/delta/vacuum.js";
import { loadAddon } from "../../../src/backends/delta-files/addon.js";
import { openDuckDb } from "../../../src/backends/duckdb/backend.js";
import { valuesOf } from "../../../src/core/ir/values.js";
import { type FileSet, tableName } from "../../../src/core/relation.js";
import { DAY } from "../../../src/core/time.js";
import { types, typeText } from "../../../src/core/types.js";
import { quoteText } from "../../../src/dialects/spark/quote.js";
import { duck as inDuckDb, ingotOk, tempProject } from "../../support/cli.js";
import {
  inOrder,
  neighbourProject,
  openOptions,
  rowsOf,
  scratchFolder,
  scratchLake,
  snapshotOf,
  writtenBy,
} from "../../support/delta.js";
import { sampleFields, sampleRows, samples } from "../../support/delta-samples.js";
import { onSpark, sparkSeesFiles } from "../../support/spark.js";

// Fails at once, with the command that builds the addon, if it is missing.
beforeAll(() => void (sparkSeesFiles && loadAddon()));

const spark = async (...statements: string[]) =>
  inOrder((await onSpark(...statements)).map((row) => row.map((cell) => (cell === null ? null : String(cell)))));

const at = (folder: string) => `delta.\`${folder}\``;
const table = tableName("main", "t");
const day = { name: "day", type: types.DATE };
const id = { name: "id", type: types.INTEGER };

async function lake() {
  const opened = await scratchLake("my lake");
  const folder = join(opened.path, "main", "t");
  return { ...opened, folder, t: at(folder) };
}

async function laptop() {
  const path = join(scratchFolder(), "t");
  const duck = await openDuckDb(
    { type: "duckdb", name: "dev", schema: "main", database: ":memory:" },
    openOptions(path),
  );
  onTestFinished(() => duck.close());
  return { duck, source: { kind: "files", format: "delta", path } satisfies FileSet, t: at(path) };
}

describe.runIf(sparkSeesFiles)("Spark reads what ingot wrote", () => {
  test("with the same types and values, and statistics that hide no row", async () => {
    const { write, t } = await lake();
    // A file for each row, so that every bound is some row's own value.
    await write(
      { kind: "replace-table", table, query: valuesOf(sampleFields, []) },
      ...sampleRows.map((row) => ({ kind: "append", table, query: valuesOf(sampleFields, [row]) }) as const),
    );
    const described = await spark(`DESCRIBE ${t}`);
    expect(described.map((row) => row.slice(0, 2))).toEqual(
      inOrder(samples.map(([, name], index) => [`c${index}`, name])),
    );

    const scalars = samples.flatMap(([, type, ...values], index) =>
      type.includes("<") ? [] : [{ column: `c${index}`, type, values }],
    );
    const equal = (row: number) =>
      scalars
        .map(({ column, type, values }) => `${column} = CAST(${quoteText(values[row] ?? "")} AS ${type})`)
        .join(" AND ");
    const nested = `to_json(array(${sampleFields
      .slice(-3)
      .map(({ name }) => `to_json(${name})`)
      .join(", ")}))`;
    const found = async (condition: string) =>
      (await spark(`SELECT ${nested} FROM ${t} WHERE ${condition}`)).map(([json]) => JSON.parse(json ?? ""));
    expect(await found(equal(0))).toEqual([
      ["[1,null]", '{"id":1,"at":"2026-04-10T08:00:00.000"}', '{"a":1,"b":null}'],
    ]);
    expect(await found(equal(1))).toEqual([["[]", "{}", "{}"]]);
    expect(await found(sampleFields.map(({ name }) => `${name} IS NULL`).join(" AND "))).toEqual([[null, null, null]]);
  });

  test("after replaced windows, a new column, a checkpoint and a vacuum, and can then change it", async () => {
    const { write, backend, folder, t } = await lake();
    const [total, seen] = [
      { name: "sum(x), =y", type: types.INTEGER },
      { name: "seen", type: types.TIMESTAMP },
    ];
    const layout = { clock: { column: "day", grain: "day" } } as const;
    await write({
      kind: "replace-table",
      table,
      layout,
      query: valuesOf(
        [day, total],
        [
          ["2026-04-01", "0"],
          [null, "0"],
        ],
      ),
    });
    await write({ kind: "alter", table, changes: [{ kind: "add", column: seen }] });
    const start = Date.UTC(2026, 3, 2);
    for (let n = 1; n <= 10; n++) {
      const query = valuesOf([day, total, seen], [["2026-04-02", String(n), "2026-04-02 08:00:00"]]);
      await write({ kind: "replace-windows", table, clock: day, windows: [{ start, end: start + DAY }], query });
    }
    const removal = await planVacuum(await snapshotOf(folder), { retainHours: 0, force: true });
    expect(removal.paths).toHaveLength(9);
    await carryOut(removal);
    const rows = await spark(`SELECT day, \`${total.name}\`, CAST(seen AS STRING) FROM ${t}`);
    expect(rows).toEqual([
      ["2026-04-01", "0", null],
      ["2026-04-02", "10", "2026-04-02 08:00:00"],
      [null, "0", null],
    ]);
    await spark(`DELETE FROM ${t} WHERE day = '2026-04-01'`);
    expect(await rowsOf(backend, table)).toEqual(rows.slice(1));
  });

  test("in a table that Spark made, with deletion vectors, TIMESTAMP_NTZ and awkward partitions", async () => {
    const { write, backend, folder, t } = await lake();
    const fields = [id, { name: "p", type: types.VARCHAR }, { name: "seen", type: types.TIMESTAMP }];
    await spark(
      `CREATE TABLE ${t} USING delta PARTITIONED BY (p) TBLPROPERTIES (delta.enableDeletionVectors = true, delta.checkpointInterval = 2) AS
       SELECT CAST(id AS INT) AS id, IF(id < 3, 'a b/c%', 'é:1') AS p, CAST(NULL AS TIMESTAMP_NTZ) AS seen FROM range(0, 6, 1, 1)`,
      `DELETE FROM ${t} WHERE id IN (1, 4)`,
    );
    const added = [
      ["7", "a b/c%", null],
      ["8", null, null],
      ["9", "x=?#", null],
    ];
    await write({ kind: "replace-keys", table, keys: valuesOf([id], [["0"]]), query: valuesOf(fields, added) });
    await carryOut(await planVacuum(await snapshotOf(folder), { retainHours: 0, force: true }));
    const expected = [["2", "a b/c%", null], ["3", "é:1", null], ["5", "é:1", null], ...added];
    expect(await spark(`SELECT * FROM ${t}`)).toEqual(expected);
    await spark(`DELETE FROM ${t} WHERE p = 'x=?#' OR id = 7`);
    expect(await rowsOf(backend, table)).toEqual(expected.filter(([n]) => n !== "7" && n !== "9"));
  });
});

describe.runIf(sparkSeesFiles)("ingot reads what Spark wrote", () => {
  test("every type, in files and as partition values", async () => {
    const { duck, source, t } = await laptop();
    const columns = [
      ["1Y", "TINYINT", "1"],
      ["9007199254740993L", "BIGINT", "9007199254740993"],
      ["1.50BD", "DECIMAL(3,2)", "1.50"],
      ["true", "BOOLEAN", "true"],
      ["DATE '2026-04-10'", "DATE", "2026-04-10"],
      ["TIMESTAMP '2026-04-10 08:00:00.123456+02:00'", "TIMESTAMPTZ", "2026-04-10 06:00:00.123456+00"],
      ["TIMESTAMP_NTZ '2026-04-10 08:00:00.25'", "TIMESTAMP", "2026-04-10 08:00:00.25"],
      ["CAST('ab' AS BINARY)", "BLOB", "ab"],
      ["0.1D", "DOUBLE", "0.1"],
    ];
    const items = (prefix: string) => columns.map(([sql], index) => `${sql} AS ${prefix}${index}`).join(", ");
    await spark(
      `CREATE TABLE ${t} USING delta PARTITIONED BY (${columns.map((_, index) => `p${index}`).join(", ")}) AS SELECT ${items("c")}, ${items("p")}`,
    );
    const twice = [...columns, ...columns];
    expect((await duck.describe(source))?.columns.map(({ type }) => typeText(type))).toEqual(
      twice.map((each) => each[1]),
    );
    expect(await rowsOf(duck, source)).toEqual([twice.map((each) => each[2])]);
  });

  test.each(["name", "id"])(
    "deletion vectors under column mapping by %s, with renamed, dropped and added columns",
    async (mode) => {
      const { duck, source, t } = await laptop();
      await spark(
        `CREATE TABLE ${t} USING delta PARTITIONED BY (day)
       TBLPROPERTIES (delta.enableDeletionVectors = true, delta.columnMapping.mode = '${mode}', delta.checkpointInterval = 3) AS
       SELECT id, date_add(DATE '2026-04-01', CAST(id % 2 AS INT)) AS day, 'gone' AS note, array(named_struct('a', id)) AS l FROM range(0, 6000, 1, 1)`,
        `DELETE FROM ${t} WHERE id % 7 = 0 OR id BETWEEN 100 AND 5000`,
        `ALTER TABLE ${t} DROP COLUMN note`,
        `ALTER TABLE ${t} ADD COLUMNS (note STRING, l.element.b INT)`,
        `ALTER TABLE ${t} RENAME COLUMN id TO n`,
      );
      expect((await snapshotOf(source.path)).files.every(({ deletionVector }) => deletionVector)).toBe(true);
      const expected = await spark(`SELECT n, day, concat("[{'a': ", l[0].a, ", 'b': NULL}]"), note FROM ${t}`);
      expect(expected).toHaveLength(941);
      expect(await rowsOf(duck, source)).toEqual(expected);
    },
  );

  test("and a partition that Spark rewrites makes exactly its readers stale", async () => {
    const dir = tempProject(neighbourProject);
    const t = at(join(dir, "feed"));
    const days = (from: number, to: number, n: string) =>
      `SELECT date_add(DATE '2026-04-01', CAST(id DIV 4 AS INT)) AS day, CAST(${n} AS INT) AS n FROM range(${from * 4}, ${to * 4}, 1, 2)`;
    const written = async () => writtenBy(await ingotOk(dir, "run", "--target", "dev", "--json"));
    await spark(
      `CREATE TABLE ${t} USING delta PARTITIONED BY (day) TBLPROPERTIES (delta.enableDeletionVectors = true) AS ${days(0, 7, "id")}`,
    );
    await written();

    await spark(`INSERT INTO ${t} REPLACE WHERE day = '2026-04-02' ${days(1, 2, "id + 100")}`);
    expect(await written()).toEqual({
      daily: [["2026-04-02", "2026-04-03"]],
      two_days: [["2026-04-02", "2026-04-04"]],
    });
    await spark(`DELETE FROM ${t} WHERE n = 17`);
    expect(await written()).toEqual({
      daily: [["2026-04-05", "2026-04-06"]],
      two_days: [["2026-04-05", "2026-04-07"]],
    });
    await spark(`OPTIMIZE ${t}`);
    expect(await written()).toEqual({});

    const built = await inDuckDb(
      join(dir, "dev.duckdb"),
      "SELECT day::VARCHAR AS day, total::VARCHAR AS total FROM daily ORDER BY 1",
    );
    expect(built.map(Object.values)).toEqual(await spark(`SELECT day, sum(n) FROM ${t} GROUP BY day`));
  });
});
