import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { withFields } from "../../../src/backends/delta/layout.js";
import { deltaField } from "../../../src/backends/delta-files/columns.js";
import { scan, selectAll } from "../../../src/core/ir/build.js";
import { valuesOf } from "../../../src/core/ir/values.js";
import type { Write } from "../../../src/core/plan/write.js";
import { tableName } from "../../../src/core/relation.js";
import { types } from "../../../src/core/types.js";
import {
  commitOutside,
  openLake,
  rowsOf,
  scratchFolder,
  scratchLake,
  snapshotOf,
  writeAll,
} from "../../support/delta.js";

const n = { name: "n", type: types.INTEGER };
const query = valuesOf([n], [["1"]]);
const named = (name: string) => tableName("main", name);
const create = (name: string): Write => ({ kind: "replace-table", table: named(name), query });
const emptyOutside = (folder: string) =>
  commitOutside(folder, ({ files }) => files.map(({ path }) => ({ remove: { path, dataChange: true } })));

test("what ingot makes has its mark from the first commit, and nothing else has", async () => {
  const path = scratchFolder();
  const backend = await openLake(path, { project: "shop" });
  await writeAll(backend, [create("t"), create("next"), { kind: "view", table: named("v"), query }]);
  await writeAll(backend, [{ kind: "swap", table: named("swapped"), from: named("next") }]);
  cpSync(join(path, "main/t"), join(path, "main/backup"), { recursive: true });
  for (const file of ["notes/todo.txt", "killed/ingot-1.parquet"]) {
    mkdirSync(join(path, "main", file, ".."));
    writeFileSync(join(path, "main", file), "");
  }
  const names = ["t", "v", "swapped", "next", "backup", "notes", "killed"];
  expect(Object.fromEntries(await backend.occupants(names.map(named)))).toEqual({
    "main.t": { kind: "table", mark: { project: "shop" } },
    "main.v": { kind: "view", mark: { project: "shop" } },
    "main.swapped": { kind: "table", mark: { project: "shop" } },
    "main.backup": { kind: "table", mark: undefined },
    "main.notes": { kind: "other", mark: undefined },
  });
  await backend.close();
});

test("a table without a mark is ours while it is the table that a record describes", async () => {
  const { path, backend, write } = await scratchLake();
  const [table, folder] = [named("t"), join(path, "main/t")];
  const markNow = async () => (await backend.occupants([table])).get("main.t")?.mark;
  await backend.transaction(async (transaction) => {
    await transaction.write(create("t"));
    await transaction.putState("any key", { document: "{}", table });
  });
  await commitOutside(folder, (now) => [
    { metaData: { ...withFields(now, [n, { ...n, name: "m" }].map(deltaField)).metadata, configuration: {} } },
  ]);
  expect(await markNow()).toEqual({ project: undefined });
  await commitOutside(folder, ({ metadata }) => [{ metaData: { ...metadata, id: "made anew" } }]);
  expect(await markNow()).toBeUndefined();
  await write(create("t"));
  expect(await markNow()).toEqual({ project: undefined });
});

test("a rebuild keeps the table's properties and comments", async () => {
  const { path, write } = await scratchLake();
  const folder = join(path, "main/t");
  await write(create("t"));
  await commitOutside(folder, (now) => {
    const { metadata } = withFields(now, [{ ...deltaField(n), metadata: { comment: "A count" } }]);
    return [{ metaData: { ...metadata, description: "Sales", configuration: { team: "north" } } }];
  });
  await write(create("t"));
  await write(create("next"), { kind: "swap", table: named("t"), from: named("next") });
  await write({ kind: "alter", table: named("t"), changes: [{ kind: "widen", column: { ...n, type: types.BIGINT } }] });
  expect((await snapshotOf(folder)).metadata).toMatchObject({
    description: "Sales",
    configuration: { team: "north" },
    schemaString: expect.stringContaining("A count"),
  });
});

test.each(["t", "reader"])("rows that another program changed during a run are not built into %s", async (name) => {
  const { path, backend, write } = await scratchLake();
  await backend.transaction(async (transaction) => {
    await transaction.write(create("t"));
    await transaction.putState("t", { document: "{}", table: named("t") });
  });
  await emptyOutside(join(path, "main/t"));
  await expect(
    write({ kind: "replace-table", table: named(name), query: selectAll(scan(named("t"), [n])) }),
  ).rejects.toMatchObject({ diagnostics: [{ code: "write-conflict" }] });
});

test("a run reads a source at the version whose pieces it listed", async () => {
  const { path, backend, write } = await scratchLake();
  await write(create("a"), create("b"));
  const sources = [named("a"), { kind: "files", format: "delta", path: join(path, "main/b") } as const];
  const read = () => Promise.all(sources.map((source) => rowsOf(backend, source)));
  await backend.withPinnedInputs(async () => {
    for (const source of sources) await backend.pieces(source);
    for (const name of ["a", "b"]) await emptyOutside(join(path, "main", name));
    expect(await read()).toEqual([[["1"]], [["1"]]]);
  });
  expect(await read()).toEqual([[], []]);
});
