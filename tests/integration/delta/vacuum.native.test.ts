import { existsSync, mkdirSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { carryOut, filesInUse, planVacuum } from "../../../src/backends/delta/vacuum.js";
import { deltaField } from "../../../src/backends/delta-files/columns.js";
import { DAY } from "../../../src/core/time.js";
import { types } from "../../../src/core/types.js";
import { asLines, scratchFolder, snapshotOf } from "../../support/delta.js";

const daysAgo = (days: number) => Date.now() - days * DAY;

function writeAged(path: string, text: string, days: number): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  utimesSync(path, daysAgo(days) / 1000, daysAgo(days) / 1000);
}

/** A log as another program writes it. Each commit is its age in days, then its actions. */
function writeLog(folder: string, configuration: object, ...commits: [number, ...object[]][]): void {
  const features = ["deletionVectors"];
  const start = [
    { protocol: { minReaderVersion: 3, minWriterVersion: 7, readerFeatures: features, writerFeatures: features } },
    {
      metaData: {
        id: folder,
        format: { provider: "parquet", options: {} },
        schemaString: JSON.stringify({ type: "struct", fields: [deltaField({ name: "n", type: types.INTEGER })] }),
        partitionColumns: [],
        configuration,
      },
    },
  ];
  for (const [version, [days, ...actions]] of commits.entries()) {
    const path = join(folder, "_delta_log", `${String(version).padStart(20, "0")}.json`);
    writeAged(path, asLines(version === 0 ? [...start, ...actions] : actions), days);
  }
}

const file = (path: string) => ({ path, size: 1, partitionValues: {}, modificationTime: 0, dataChange: true });
const add = (path: string, deletionVector?: object) => ({ add: { ...file(path), deletionVector } });
const remove = (path: string, days: number, deletionVector?: object) => ({
  remove: { ...file(path), deletionTimestamp: daysAgo(days), deletionVector },
});
const vector = (storageType: string, pathOrInlineDv: string) => ({
  storageType,
  pathOrInlineDv,
  offset: 1,
  sizeInBytes: 1,
  cardinality: 1,
});

test("vacuum deletes only the table's own files that no retained version of any table needs", async () => {
  const root = scratchFolder();
  const [lake, real] = [join(root, "lake"), join(root, "disk/main/t")];
  const url = (name: string) => pathToFileURL(join(real, name)).href;
  const kept = [
    ...["absolute", "a b%", "recent", "cloned", "marked", "inner/ingot-1", "export"].map((name) => `${name}.parquet`),
    "../../../outside/ingot-2.parquet",
    "_change_data/recent.parquet",
    "ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin",
    "deletion_vector_live.bin",
  ];
  const expired = ["old.parquet", "ingot-stray.parquet", "_change_data/old.parquet", "deletion_vector_old.bin"];
  for (const name of [...kept, ...expired]) writeAged(join(real, name), "x", 100);
  symlinkSync(join(root, "disk"), lake);
  symlinkSync(join(root, "outside"), join(real, "linked"));

  // The example of the Delta protocol.
  const former = vector("u", "ab^-aqEH.-t@S}K{vb[*k^");
  const oldest = vector("p", url("deletion_vector_old.bin"));
  const names = [url("absolute.parquet"), "a%20b%25.parquet", url("recent.parquet"), "old.parquet", "cloned.parquet"];
  writeLog(
    real,
    { "delta.deletedFileRetentionDuration": "2 weeks 3 days" },
    [90, ...names.map((name) => add(name)), add("marked.parquet", oldest)],
    [
      20,
      remove("old.parquet", 20),
      remove("cloned.parquet", 20),
      remove("marked.parquet", 20, oldest),
      add("marked.parquet", former),
      { cdc: file("_change_data/old.parquet") },
    ],
    [
      16,
      remove(url("recent.parquet"), 16),
      remove("marked.parquet", 16, former),
      add("marked.parquet", vector("p", url("deletion_vector_live.bin"))),
      { cdc: file("_change_data/recent.parquet") },
    ],
  );
  writeLog(join(real, "inner"), {}, [90, add("ingot-1.parquet")]);
  writeLog(join(lake, "other/clone"), {}, [90, add(url("cloned.parquet"))]);

  const retention = { force: false };
  const table = await snapshotOf(join(lake, "main/t"));
  await carryOut(await planVacuum(table, retention, await filesInUse([lake], retention)));
  expect([...kept, ...expired].filter((name) => existsSync(join(real, name)))).toEqual(kept);
});
