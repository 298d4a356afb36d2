import { once, setMaxListeners } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { crc32 } from "node:zlib";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { openDelta } from "../../../src/backends/delta/backend.js";
import { acquireLease, LEASE_MILLISECONDS } from "../../../src/backends/delta/lease.js";
import { valuesOf } from "../../../src/core/ir/values.js";
import { tableName } from "../../../src/core/relation.js";
import { types } from "../../../src/core/types.js";
import { backendSuite } from "../../support/backend-suite.js";
import { duck, ingot, ingotOk, spawnIngot, tempProject, writeFiles } from "../../support/cli.js";
import { asLines, openOptions, rowsOf, writeAll } from "../../support/delta.js";
import { byDay, dailyModel, deleteCache, rowsBy, statuses } from "../../support/remote.js";
import {
  deleteObject,
  newPrefix,
  objectsUnder,
  putObject,
  s3Error,
  startS3Relay,
  withDeltalake,
} from "../../support/s3.js";

const openBucket = (path: string, more = {}) =>
  openDelta({ type: "delta", name: "lake", schema: "main", path }, openOptions(tempProject(), more));

const suiteLake = newPrefix();
backendSuite("the delta backend in S3", { open: () => openBucket(suiteLake), schema: "suite" });

const totals = "SELECT day, sum(n)::BIGINT AS total FROM events GROUP BY day";

function project(lake = newPrefix()) {
  const dir = tempProject({
    "ingot.yml": `name: p\ntargets:\n  lake: {type: delta, path: "${lake}/"}\n`,
    "models/events.yml": `path: data/*.csv\n${byDay}`,
    "models/daily.sql": dailyModel(totals),
    "data/first.csv": "day,n\n2026-04-01,1\n2026-04-02,2\n",
  });
  const land = (name, day, n) => writeFiles(dir, { [`data/${name}.csv`]: `day,n\n2026-04-0${day},${n}\n` });
  const oracle = async () =>
    (await duck(":memory:", `${totals.replace("events", `'${join(dir, "data/*.csv")}'`)} ORDER BY day`)).map(
      Object.values,
    );
  const theirs = () =>
    withDeltalake(`show(query("SELECT day, CAST(total AS VARCHAR) FROM t ORDER BY day", "${lake}/main/daily"))`);
  const commits = async () =>
    (await objectsUnder(`${lake}/main/daily/_delta_log`)).filter((name) => name.endsWith(".json"));
  return { lake, dir, land, oracle, theirs, commits };
}

const isCommit = ({ kind, key }) => kind === "PUT" && /daily\/_delta_log\/\d+\.json/.test(key);

test("another reader opens the tables, past a checkpoint, and another machine finds them fresh", async () => {
  const { lake, dir, land, oracle, theirs } = project();
  for (let n = 0; n <= 11; n++) {
    land("more", (n % 3) + 1, n);
    await ingotOk(dir, "run");
  }
  expect(await theirs()).toEqual(await oracle());
  expect(await objectsUnder(`${lake}/main/daily/_delta_log`)).toEqual(
    expect.arrayContaining(["00000000000000000010.checkpoint.parquet", "_last_checkpoint"]),
  );
  deleteCache(dir);
  const relay = await startS3Relay();
  expect(statuses(await ingotOk(dir, "run", "--json"))).toEqual({ daily: "fresh" });
  expect(relay.fetched(/day=/)).toEqual([]);
  expect(await rowsBy(dir, "FROM daily ORDER BY day")).toEqual(await oracle());
  expect(relay.seen.filter(({ kind }) => kind !== "GET" && kind !== "LIST")).toEqual([]);
});

test("of runs that start at once, one commits and the others find it done", async () => {
  const { dir, oracle, theirs, commits } = project();
  const started = await Promise.all([1, 2, 3, 4].map(() => spawnIngot(dir, ["run", "--json"])));
  const ended = await Promise.all(started.map(({ done }) => done));
  expect(ended.map((each) => statuses(each).daily).sort()).toEqual(["fresh", "fresh", "fresh", "ran"]);
  expect([await theirs(), (await commits()).length]).toEqual([await oracle(), 1]);
});

test("a second writer is told who has the lock, and a reader does not wait", async () => {
  const { lake, dir } = project();
  const holder = await openBucket(lake);
  const { code, stderr } = await ingot(dir, "run", "--lock-timeout", "0");
  expect([code, stderr]).toEqual([1, expect.stringContaining("is in use by a test (process")]);
  await ingotOk(dir, "status");
  await holder.close();
  await ingotOk(dir, "run", "--lock-timeout", "0");
});

test("a commit that another program makes first stands, and ours is discarded", async () => {
  const { lake, dir, land, oracle, theirs, commits } = project();
  await ingotOk(dir, "run");
  land("more", 2, 5);
  const relay = await startS3Relay();
  relay.spoil = async (request) => {
    if (isCommit(request))
      await withDeltalake(`DeltaTable("${lake}/main/daily", storage_options=options).delete("total = 1")`);
  };
  const { code, json } = await ingot(dir, "run", "--json");
  expect([code, json.diagnostics[0].code]).toEqual([1, "write-conflict"]);
  expect([await theirs(), (await commits()).length]).toEqual([[["2026-04-02", "2"]], 2]);
  relay.spoil = () => undefined;
  await ingotOk(dir, "run");
  expect(await theirs()).toEqual(await oracle());
});

test("a write whose answer is lost, or that meets another, counts once", async () => {
  const { dir, oracle, theirs, commits } = project();
  const [relay, faults] = [await startS3Relay(), new Map()];
  relay.spoil = ({ kind, key, body, headers }) => {
    const [id, isConditional] = [`${key} ${body.length}`, headers["if-match"] || headers["if-none-match"]];
    if (!faults.has(id))
      faults.set(id, [...(isConditional ? [s3Error(409, "ConditionalRequestConflict")] : []), "lose"]);
    return kind === "PUT" && faults.get(id).shift();
  };
  await ingotOk(dir, "run");
  expect([await theirs(), (await commits()).length]).toEqual([await oracle(), 1]);
  expect(statuses(await ingotOk(dir, "run", "--json", "--lock-timeout", "0"))).toEqual({ daily: "fresh" });
});

test.each([
  ["ignores If-None-Match", "if-none-match", { status: 200 }],
  ["ignores If-Match", "if-match", { status: 200 }],
  ["rejects a condition", "if-none-match", s3Error(501, "NotImplemented")],
])("a store that %s is refused before anything is written", async (_, header, answer) => {
  const { lake, dir } = project();
  (await startS3Relay()).spoil = ({ kind, headers }) => kind === "PUT" && header in headers && answer;
  const { code, json } = await ingot(dir, "run", "--json");
  expect([code, json.diagnostics[0].code, await objectsUnder(lake)]).toEqual([1, "no-conditional-writes", []]);
});

test("a run that is killed at any of its writes leaves the old rows or the new, and the next one finishes", async () => {
  const { dir, land, oracle } = project();
  await ingotOk(dir, "run");
  const relay = await startS3Relay();
  let kills = 0;
  for (let wasKilled = true; wasKilled; kills++) {
    const before = await oracle();
    land("more", 2, kills + 1);
    const { child, done } = await spawnIngot(dir, ["run"]);
    let writes = 0;
    relay.spoil = async ({ kind, key }) => {
      if (!/PUT|DELETE/.test(kind) || /probe|lock/.test(key) || writes++ !== kills) return;
      child.kill("SIGKILL");
      await once(child, "exit");
    };
    wasKilled = (await done).code === null;
    relay.spoil = () => undefined;
    expect([before, await oracle()]).toContainEqual(await rowsBy(dir, "FROM daily ORDER BY day"));
    await ingotOk(dir, "run", "--lock-timeout", "0");
    expect(await rowsBy(dir, "FROM daily ORDER BY day")).toEqual(await oracle());
  }
  expect(kills).toBeGreaterThan(4);
});

test.each([
  ["is down", "unreachable", (relay) => relay.die()],
  [
    "fails for the log",
    "login-refused",
    (relay) => (relay.spoil = ({ key }) => key.includes("_delta_log") && s3Error(403, "AccessDenied")),
  ],
  [
    "fails for the state",
    "login-refused",
    (relay) => (relay.spoil = ({ key }) => key.includes("state") && s3Error(403, "AccessDenied")),
  ],
  [
    "takes no data",
    "login-refused",
    (relay) => (relay.spoil = ({ key }) => key.includes("day=") && s3Error(403, "AccessDenied")),
  ],
])("a store that %s is an error, and the table stays", async (_, expected, spoil) => {
  const { dir, land, oracle, theirs } = project();
  await ingotOk(dir, "run");
  const before = await oracle();
  land("more", 1, 5);
  deleteCache(dir);
  spoil(await startS3Relay());
  const { code, json } = await ingot(dir, "run", "--json");
  expect([code, json.diagnostics[0].code, await theirs()]).toEqual([1, expected, before]);
});

test("what ingot did not build stays, and no model writes over a source in the lake", async () => {
  const { lake, dir } = project();
  await putObject(`${lake}/main/daily/notes.txt`, "mine");
  expect((await ingot(dir, "run")).code).toBe(1);
  await deleteObject(`${lake}/main/daily/notes.txt`);
  await withDeltalake(`write_deltalake("${lake}/main/daily", query("SELECT 1 AS n"), storage_options=options)`);
  expect((await ingot(dir, "run")).stderr).toContain("--adopt");
  writeFiles(dir, { "models/theirs.yml": `path: ${lake}/main/daily` });
  expect((await ingot(dir, "run", "--adopt", "daily", "--json")).json.diagnostics[0].code).toBe("overwrites-source");
});

test("a table may become a view and a table again", async () => {
  const { lake, dir, oracle, theirs } = project();
  await ingotOk(dir, "run");
  writeFiles(dir, { "models/daily.sql": totals });
  await ingotOk(dir, "run");
  expect(await objectsUnder(`${lake}/main/daily`)).toEqual(["_ingot_view.json"]);
  expect(await rowsBy(dir, "FROM daily ORDER BY day")).toEqual(await oracle());
  writeFiles(dir, { "models/daily.sql": dailyModel(totals) });
  await ingotOk(dir, "run");
  expect(await theirs()).toEqual(await oracle());
});

test("a vacuum deletes the files that no version needs, but not a stranger's or those of a shallow clone", async () => {
  const { lake, dir, land, oracle, theirs } = project();
  await ingotOk(dir, "run");
  const folder = `${lake}/main/daily`;
  const dataFiles = async () => (await objectsUnder(folder)).filter((key) => !key.startsWith("_"));
  const [cloned, replaced] = await dataFiles();
  const schemaString = JSON.stringify({
    type: "struct",
    fields: [{ name: "total", type: "long", nullable: true, metadata: {} }],
  });
  await putObject(
    `${lake}/other/clone/_delta_log/00000000000000000000.json`,
    asLines([
      { protocol: { minReaderVersion: 1, minWriterVersion: 2 } },
      {
        metaData: {
          id: "c",
          format: { provider: "parquet", options: {} },
          schemaString,
          partitionColumns: [],
          configuration: {},
        },
      },
      {
        add: {
          path: `${folder.replace("s3:", "s3a:")}/${cloned}`,
          size: 1,
          modificationTime: 0,
          partitionValues: {},
          dataChange: true,
        },
      },
    ]),
  );
  await putObject(`${folder}/mine.parquet`, "mine");
  land("one", 1, 5);
  land("two", 2, 5);
  await ingotOk(dir, "run");
  const all = await dataFiles();
  await ingotOk(dir, "vacuum");
  const short = await ingot(dir, "vacuum", "--retain-hours", "0");
  expect([short.code, short.stderr]).toEqual([2, expect.stringContaining(`The table at ${folder} keeps`)]);
  await ingotOk(dir, "vacuum", "--retain-hours", "0", "--force", "--dry-run");
  expect(await dataFiles()).toEqual(all);
  await ingotOk(dir, "vacuum", "--retain-hours", "0", "--force");
  expect([await dataFiles(), await theirs()]).toEqual([all.filter((key) => key !== replaced), await oracle()]);
});

test("a vacuum takes a view for a view, and deletes nothing once it has lost the lock", async () => {
  const { lake, dir, land } = project();
  writeFiles(dir, { "models/seen.sql": "FROM daily" });
  await ingotOk(dir, "run");
  land("one", 1, 5);
  await ingotOk(dir, "run");
  expect((await ingotOk(dir, "vacuum")).stderr).not.toContain("warning");
  const [relay, before] = [await startS3Relay(), await objectsUnder(lake)];
  relay.spoil = async ({ query }) => {
    if (query.get("prefix") !== `${lake.split("/").at(-1)}/` || query.has("delimiter")) return;
    await putObject(`${lake}/_ingot/lock.json`, "{}");
    await sleep(LEASE_MILLISECONDS / 4);
  };
  const { stderr } = await ingot(dir, "vacuum", "--retain-hours", "0", "--force");
  expect([stderr, await objectsUnder(lake)]).toEqual([expect.stringContaining("lock-lost"), before]);
});

test("the drop of an environment that was cut short is finished by the next", async () => {
  const { lake, dir } = project();
  await ingotOk(dir, "run", "--env", "x");
  const relay = await startS3Relay();
  relay.spoil = ({ kind, key }) => kind === "DELETE" && key.endsWith(".parquet") && s3Error(403, "AccessDenied");
  expect((await ingot(dir, "env", "drop", "x")).code).toBe(1);
  relay.spoil = () => undefined;
  await ingotOk(dir, "env", "drop", "x");
  expect(await objectsUnder(`${lake}/main__env_x`)).toEqual([]);
});

test("a table whose last version is just a checkpoint is written on", async () => {
  const { lake, dir, land, oracle, theirs } = project();
  await ingotOk(dir, "run");
  await withDeltalake(`DeltaTable("${lake}/main/daily", storage_options=options).create_checkpoint()`);
  await deleteObject(`${lake}/main/daily/_delta_log/${"0".repeat(20)}.json`);
  land("one", 1, 5);
  await ingotOk(dir, "run");
  expect(await theirs()).toEqual(await oracle());
});

test("a prefix that delta-rs would misread is refused", async () => {
  const { dir } = project(`${newPrefix()}/a%20b`);
  expect((await ingot(dir, "run")).stderr).toContain("cannot hold %20");
});

test("a deletion vector in the bucket hides its rows, and a large file goes up in parts", async () => {
  const [lake, table, n] = [newPrefix(), tableName("main", "t"), { name: "n", type: types.INTEGER }];
  const backend = await openBucket(lake);
  await writeAll(backend, [{ kind: "replace-table", table, query: valuesOf([n], [["0"], ["1"], ["2"]]) }]);
  await backend.close();
  const folder = `${lake}/main/t`;
  const [path] = (await objectsUnder(folder)).filter((key) => key.endsWith(".parquet"));
  const [[size]] = await withDeltalake(
    `print([DeltaTable("${folder}", storage_options=options).get_add_actions()["size_bytes"].to_pylist()])`,
  );
  // A version, a length, the magic number, a bitmap of the row 1, and a checksum.
  const bitmap = Buffer.from("d1d339640100000000000000000000003a3000000100000000000000100000000100", "hex");
  const crc = Buffer.alloc(4);
  crc.writeUInt32BE(crc32(bitmap));
  await putObject(
    `${folder}/deletion_vector_00000000-0000-0000-0000-000000000000.bin`,
    Buffer.concat([Buffer.from([1, 0, 0, 0, bitmap.length]), bitmap, crc]),
  );
  const deletionVector = {
    storageType: "u",
    pathOrInlineDv: "0".repeat(20),
    offset: 1,
    sizeInBytes: bitmap.length,
    cardinality: 1,
  };
  const features = ["deletionVectors"];
  await putObject(
    `${folder}/_delta_log/00000000000000000001.json`,
    asLines([
      { protocol: { minReaderVersion: 3, minWriterVersion: 7, readerFeatures: features, writerFeatures: features } },
      { remove: { path, dataChange: true } },
      { add: { path, size, modificationTime: 1, partitionValues: {}, deletionVector, dataChange: true } },
    ]),
  );
  const reader = await openBucket(lake, { access: "read" });
  expect(await rowsOf(reader, table).finally(() => reader.close())).toEqual([["0"], ["2"]]);

  const { dir, lake: other } = project();
  writeFiles(dir, {
    "models/large.sql": "---\nmaterialization: table\n---\nSELECT md5(range::VARCHAR) AS h FROM range(400000)",
  });
  const relay = await startS3Relay();
  await ingotOk(dir, "run");
  expect(relay.seen.filter(({ query }) => query.has("partNumber")).length).toBeGreaterThan(1);
  expect(await withDeltalake(`show(query("SELECT count(DISTINCT h) FROM t", "${other}/main/large"))`)).toEqual([
    [400000],
  ]);
});

describe("the lease", () => {
  const length = 1500;
  const options = (more = {}) => openOptions(tempProject(), more);

  test("is renewed for as long as its holder lives", async () => {
    const lake = newPrefix();
    const lease = await acquireLease(lake, options(), length);
    await expect(acquireLease(lake, options({ lockTimeoutSeconds: 4 }), length)).rejects.toThrow("in use by a test");
    await lease.assure();
    await lease.release();
  });

  test("is renewed while many downloads hang", async () => {
    const [lake, relay, own] = [newPrefix(), await startS3Relay(), options()];
    const [lease, s3, over] = [await acquireLease(lake, own, length), await own.remote.s3(), new AbortController()];
    relay.spoil = ({ key }) => key === "slow" && !over.signal.aborted && once(over.signal, "abort").then(() => {});
    setMaxListeners(0, over.signal);
    const downloads = Array.from({ length: 80 }, () => s3.download(`${lake}/slow`, undefined, "unused"));
    await expect(acquireLease(lake, options({ lockTimeoutSeconds: 4 }), length)).rejects.toThrow("in use by a test");
    over.abort();
    await Promise.all([...downloads, lease.release()]);
  });

  test("passes on when its holder is cut off, who may then write nothing", async () => {
    const [lake, relay] = [newPrefix(), await startS3Relay()];
    const first = await acquireLease(lake, options(), length);
    relay.spoil = () => s3Error(403, "AccessDenied");
    vi.unstubAllEnvs();
    const second = await acquireLease(lake, options({ lockTimeoutSeconds: 60 }), length);
    relay.spoil = () => undefined;
    await expect(first.assure()).rejects.toThrow("no longer holds");
    await first.release();
    await expect(acquireLease(lake, options(), length)).rejects.toThrow("in use");
    await second.release();
  });

  test("does not let a writer that was paused commit over the next one", async () => {
    const lake = newPrefix();
    const [table, n] = [tableName("main", "t"), { name: "n", type: types.INTEGER }];
    const rows = (value: string) => [{ kind: "replace-table" as const, table, query: valuesOf([n], [[value]]) }];
    const paused = await openBucket(lake);
    onTestFinished(() => paused.close());
    await writeAll(paused, rows("1"));
    await deleteObject(`${lake}/_ingot/lock.json`);
    const next = await openBucket(lake);
    onTestFinished(() => next.close());
    await writeAll(next, rows("2"));
    await expect(writeAll(paused, rows("3"))).rejects.toThrow(/Another writer|no longer holds/);
    expect(await withDeltalake(`show(query("SELECT n FROM t", "${lake}/main/t"))`)).toEqual([[2]]);
  });
});

describe("an environment whose deletion is cut short", () => {
  const known = (sql) => ({ "models/known.sql": `---\nstrategy: merge\nunique_key: day\n---\n${sql}` });
  const rows = (dir) => rowsBy(dir, "FROM known ORDER BY day");
  const environments = async (dir) => (await ingotOk(dir, "env", "list", "--json")).json.environments;

  /** Production has a row that the source has lost. The command fails once the environment's tables are gone. */
  async function cutShort(...command) {
    const { dir, lake } = project();
    writeFiles(dir, known("SELECT day, n FROM events"));
    await ingotOk(dir, "run");
    writeFiles(dir, { "data/first.csv": "day,n\n2026-04-02,2\n" });
    await ingotOk(dir, "run");
    const before = await rows(dir);
    expect(before).toHaveLength(2);
    writeFiles(dir, known("SELECT day, n FROM events WHERE n > 0"));
    await ingotOk(dir, "run", "--env", "trial");
    const relay = await startS3Relay();
    let isDeleting = false;
    relay.spoil = ({ kind, key }) => {
      isDeleting ||= kind === "DELETE" && key.includes("__env_trial/");
      return isDeleting && kind === "PUT" && key.includes("_ingot/state") && s3Error(403, "AccessDenied");
    };
    expect((await ingot(dir, ...command)).code).toBe(1);
    relay.spoil = () => undefined;
    expect([await objectsUnder(`${lake}/main__env_trial`), (await environments(dir)).length]).toEqual([[], 1]);
    return { dir, before };
  }

  test("after its promotion is dropped by the next promote", async () => {
    const { dir, before } = await cutShort("promote", "trial");
    await ingotOk(dir, "promote", "trial", "--dry-run");
    expect(await environments(dir)).toHaveLength(1);
    await ingotOk(dir, "promote", "trial");
    expect([await rows(dir), await environments(dir)]).toEqual([before, []]);
  });

  test.each(["env drop", "promote"])("in %s may be run and promoted, with production's history", async (command) => {
    const { dir, before } = await cutShort(...command.split(" "), "trial");
    writeFiles(dir, known("SELECT day, n * 10 AS n FROM events"));
    await ingotOk(dir, "run", "--env", "trial");
    await ingotOk(dir, "promote", "trial");
    expect(await rows(dir)).toEqual([before[0], ["2026-04-02", "20"]]);
  });
});
