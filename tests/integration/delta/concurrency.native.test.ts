import { spawnSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import type { Backend } from "../../../src/backends/backend.js";
import { loadAddon } from "../../../src/backends/delta-files/addon.js";
import { filesUnder } from "../../../src/backends/files/folders.js";
import { valuesOf } from "../../../src/core/ir/values.js";
import type { Write } from "../../../src/core/plan/write.js";
import { tableName } from "../../../src/core/relation.js";
import { DAY } from "../../../src/core/time.js";
import { types } from "../../../src/core/types.js";
import {
  asLines,
  commitOutside,
  logEntry,
  openLake,
  rowsOf,
  scratchFolder,
  scratchLake,
  snapshotOf,
  writeAll,
} from "../../support/delta.js";

const day = { name: "day", type: types.DATE };
const fields = [day, { name: "note", type: types.VARCHAR }];
const table = tableName("main", "t");
const old = ["2026-04-01", "old"];
const conflict = { diagnostics: [{ code: "write-conflict" }] };

const replace = (date: string, note: string): Write => ({
  kind: "replace-windows",
  table,
  clock: day,
  windows: [{ start: Date.parse(date), end: Date.parse(date) + DAY }],
  query: valuesOf(fields, [[date, note]]),
});

async function seeded() {
  const lake = await scratchLake();
  await lake.backend.transaction(async (transaction) => {
    const layout = { clock: { column: "day", grain: "day" } } as const;
    await transaction.write({ kind: "replace-table", table, query: valuesOf(fields, [old]), layout });
    await transaction.putState("t", { document: "old", table });
  });
  return { ...lake, folder: join(lake.path, "main", "t") };
}

/** A writer that shares the tables but not the lock, as a cluster does. */
async function rivalOf(path: string): Promise<Backend> {
  const other = join(scratchFolder(), "rival");
  mkdirSync(other);
  symlinkSync(join(path, "main"), join(other, "main"));
  const backend = await openLake(other);
  onTestFinished(() => backend.close());
  return backend;
}

describe("two writers", () => {
  test.each([
    ["a partition that has rows", "2026-04-01"],
    ["an empty partition", "2026-04-02"],
  ])("racing for %s never both land", async (_, date) => {
    const { path, backend, folder } = await seeded();
    const writers = [backend, ...(await Promise.all([1, 2, 3].map(() => rivalOf(path))))];
    const ready = writers.map(() => {
      let arrive = () => {};
      return { arrived: new Promise<void>((resolve) => (arrive = resolve)), arrive };
    });
    const outcomes = await Promise.allSettled(
      writers.map((writer, index) =>
        writer.transaction(async (transaction) => {
          await transaction.write(replace(date, `writer ${index}`));
          ready[index]?.arrive();
          await Promise.all(ready.map(({ arrived }) => arrived));
        }),
      ),
    );
    const winner = outcomes.findIndex(({ status }) => status === "fulfilled");
    expect(outcomes.filter((_, index) => index !== winner)).toMatchObject(Array(3).fill({ reason: conflict }));
    expect((await rowsOf(backend, table)).filter((row) => row[0] === date)).toEqual([[date, `writer ${winner}`]]);
    expect(filesUnder(folder).filter((file) => file.endsWith(".parquet"))).toHaveLength(2);
  });

  test("an append to the partition that is being replaced is noticed, and the record stays as it was", async () => {
    const { path, backend } = await seeded();
    const rival = await rivalOf(path);
    const late = ["2026-04-01", "appended"];
    const replacing = backend.transaction(async (transaction) => {
      await transaction.write(replace("2026-04-01", "new"));
      await transaction.putState("t", { document: "new", table });
      await writeAll(rival, [{ kind: "append", table, query: valuesOf(fields, [late]) }]);
    });
    await expect(replacing).rejects.toMatchObject(conflict);
    expect(await rowsOf(backend, table)).toEqual([late, old]);
    expect((await backend.readState(["t"])).get("t")).toMatchObject({ document: "old", intact: false });
  });

  test("a change between two steps of a run is not taken for the run's own", async () => {
    const { path, backend, write } = await seeded();
    await writeAll(await rivalOf(path), [replace("2026-04-01", "theirs")]);
    await expect(write(replace("2026-04-02", "ours"))).rejects.toMatchObject(conflict);
    expect((await backend.readState(["t"])).get("t")?.intact).toBe(false);
    await write(replace("2026-04-02", "ours"));
  });

  test("a commit that keeps the rows, as compaction does, leaves a record intact", async () => {
    const { backend, folder, write } = await seeded();
    await commitOutside(folder, ({ files }) => files.map((file) => ({ add: { ...file, dataChange: false } })));
    expect((await backend.readState(["t"])).get("t")?.intact).toBe(true);
    await write(replace("2026-04-01", "new"));
    expect(await rowsOf(backend, table)).toEqual([["2026-04-01", "new"]]);
  });

  test("a commit that is sent again does not land again", async () => {
    const { folder, write } = await seeded();
    await write({ kind: "append", table, query: valuesOf(fields, [old]) });
    expect(await loadAddon().commit(folder, 1, asLines(logEntry(folder, 1)))).toBe(false);
    await expect(loadAddon().commit(folder, 3, asLines(logEntry(folder, 1)))).rejects.toThrow("cannot follow");
    expect((await snapshotOf(folder)).version).toBe(1);
  });

  test("a second ingot waits, says for whom and gives up, while a reader goes ahead", async () => {
    const { path } = await seeded();
    const waits: string[] = [];
    await expect(openLake(path, { onWait: (holder) => waits.push(holder) })).rejects.toMatchObject({
      diagnostics: [{ code: "locked" }],
    });
    expect(waits).toEqual([expect.stringContaining("a test")]);
    const reader = await openLake(path, { access: "read" });
    onTestFinished(() => reader.close());
    expect(await rowsOf(reader, table)).toEqual([old]);
    await expect(writeAll(reader, [{ kind: "drop", table }])).rejects.toMatchObject({
      diagnostics: [{ code: "not-writable" }],
    });
  });
});

describe("kill -9", () => {
  test.each([
    { moment: "before", version: 0, rows: [old], document: "old" },
    { moment: "after", version: 1, rows: [["2026-04-01", "victim"]], document: "new" },
  ])(
    "$moment the commit leaves the $document rows with their record, and frees the lock",
    async ({ moment, version, rows, document }) => {
      const { path, backend, folder } = await seeded();
      await backend.close();
      const victim = spawnSync(process.execPath, ["--import", "tsx", "tests/support/delta-victim.ts", path, moment], {
        encoding: "utf8",
      });
      expect([victim.signal, victim.stderr]).toEqual(["SIGKILL", ""]);
      expect(filesUnder(folder).filter((file) => file.endsWith(".parquet"))).toHaveLength(2);

      const next = await openLake(path);
      onTestFinished(() => next.close());
      expect((await snapshotOf(folder)).version).toBe(version);
      expect(await rowsOf(next, table)).toEqual(rows);
      expect((await next.readState(["t"])).get("t")).toMatchObject({ document, intact: true });
      await writeAll(next, [replace("2026-04-01", "next")]);
      expect(await rowsOf(next, table)).toEqual([["2026-04-01", "next"]]);
    },
  );
});
