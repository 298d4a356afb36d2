/** What needs no server. */
import { mkdirSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, test } from "vitest";
import { filesUnder } from "../../../src/backends/files/folders.js";
import { spool } from "../../../src/backends/postgres/spool.js";
import { Cache, cacheLimit } from "../../../src/backends/remote/cache.js";
import { neededFor } from "../../../src/backends/storage/bucket-log.js";
import { ingot, ingotOk, spawnIngot, tempProject } from "../../support/cli.js";

const target = "targets: {dev: {type: duckdb, database: dev.duckdb}}\n";
const shop = `${target}connections:\n  shop: {type: postgres, url: "\${INGOT_TEST_UNSET_URL}"}\n`;

test.each([
  [shop, "connection: shp\nname: t", /s\.yml:1.*Did you mean shop/s],
  [shop, "connection: shop", /must name its table/],
  [shop, "connection: shop\nname: db.public.t", /without a database/],
  [shop, "connection: shop\nname: t\npath: a.csv", /path is for files/],
  [shop, "connection: shop\nname: t", /INGOT_TEST_UNSET_URL is not set/],
  [`${target}connections: {shop: {type: mysql, url: x}}`, "name: t", /postgres.*duckdb/s],
  [
    `${target}connections: {shop: {type: postgres, url: "host=a password=hunter2x"}}`,
    "connection: shop\nname: t",
    /not the URL of a PostgreSQL/,
  ],
  [target, "path: gs://bucket/*.csv", /local or in S3, not at a gs:/],
  [target, "path: s3://*/a.csv", /name of one bucket/],
  [target, "path: s3://key:hunter2x@bucket/a.csv", /name of one bucket/],
  [target, "path: s3://bucket/events/*", /does not show the format/],
])("a mistake in a connection or a path is named: %#", async (config, source, message) => {
  const { code, stderr } = await ingot(
    tempProject({ "ingot.yml": config, "models/s.yml": source, "models/m.sql": "FROM s" }),
    "run",
  );
  expect([code > 0, stderr]).toEqual([true, expect.stringMatching(message)]);
  expect(stderr).not.toContain("hunter2x");
});

test("with its columns declared, a project is explained, documented and tested without its connection", async () => {
  const dir = tempProject({
    "ingot.yml": shop,
    "models/s.yml": "connection: shop\nname: t\ncolumns: [{name: n, type: INTEGER}]",
    "models/m.sql": "SELECT sum(n) AS total FROM s",
    "tests/m.sql": "smelt.test sums AS (FROM m) PASSING s AS ({n: 1}, {n: 2}) EXPECT ({total: 3})",
  });
  for (const command of [["explain"], ["ls"], ["test"], ["docs", "generate"], ["check", "--portable", "spark"]])
    await ingotOk(dir, ...command);
});

test("a project without remote sources loads none of their clients", async () => {
  const dir = tempProject({
    "ingot.yml": shop,
    "models/s.yml": "path: '*.json'",
    "a.json": '{"n": 1}',
    "models/m.sql": "FROM s",
    ".watch.cjs": 'process.on("exit", () => console.log(Object.keys(require.cache).join("\\n")))',
  });
  const { code, stdout } = await (await spawnIngot(dir, ["run"], { env: { NODE_OPTIONS: "--require ./.watch.cjs" } }))
    .done;
  expect([code, stdout]).toEqual([0, expect.stringContaining("@duckdb")]);
  expect(stdout).not.toMatch(/@aws-sdk|@smithy|node_modules.pg/);
});

describe("the cache", () => {
  function open(root: string, limit: number) {
    const cache = new Cache(root, limit);
    const folder = cache.folderFor("a");
    const obtain = (...names: string[]) =>
      cache.obtain(
        names.map((name) => ({ path: join(folder, name), of: name, size: 10 })),
        async (missing) => {
          mkdirSync(folder, { recursive: true });
          for (const { path } of missing) writeFileSync(path, "0123456789");
          await new Promise((later) => setTimeout(later, 5));
        },
      );
    return { cache, folder, obtain, names: () => filesUnder(folder).map((path) => basename(path)) };
  }

  test("evicts what was used longest ago, but nothing that is held", async () => {
    const { cache, obtain, names } = open(tempProject(), 30);
    const release = await obtain("a");
    for (const name of ["b", "c", "d"]) (await obtain(name))();
    expect(names()).toEqual(["a", "c", "d"]);
    release();
    (await obtain("e", "f", "g", "h"))();
    expect(names()).toEqual(["e", "f", "g", "h"]);
    cache.tidy();
    expect(names()).toHaveLength(3);
  });

  test("spares what another visit may be reading, and fetches a cut file again", async () => {
    const root = tempProject();
    const [one, other] = [open(root, 100), open(root, 0)];
    await one.obtain("a");
    (await other.obtain("b"))();
    other.cache.tidy();
    expect(one.names()).toContain("a");
    writeFileSync(join(one.folder, "a"), "cut");
    await one.obtain("a");
    expect(statSync(join(one.folder, "a")).size).toBe(10);
  });

  test("spares what another visit has found there, while that waits for the rest", async () => {
    const root = tempProject();
    const [earlier, one, other] = [open(root, 100), open(root, 100), open(root, 0)];
    (await earlier.obtain("a"))();
    earlier.cache.tidy();
    utimesSync(join(earlier.folder, "a"), 0, 0);
    const waiting = one.obtain("a", "b");
    await Promise.all([other.obtain("c"), waiting]);
    expect(one.names()).toEqual(["a", "b", "c"]);
  });

  test("has a limit as people write one", () => {
    expect([undefined, "0", "500MB", "1.5 gb", "2GiB", "4k"].map(cacheLimit)).toEqual([
      1e10,
      0,
      5e8,
      1.5e9,
      2 ** 31,
      4000,
    ]);
    expect(() => cacheLimit("lots")).toThrow("no size");
  });
});

test("a version of a Delta table needs its newest whole checkpoint and the commits from there", () => {
  const [commit, checkpoint] = [
    (n) => `${String(n).padStart(20, "0")}.json`,
    (n, part = "") => commit(n).replace("json", `checkpoint${part}.parquet`),
  ];
  const log = [
    ...[0, 1, 2, 3, 4].map(commit),
    checkpoint(1),
    checkpoint(3, ".0000000001.0000000002"),
    "_last_checkpoint",
    `${commit(4)}.crc`,
  ];
  expect(neededFor(log, 0)).toEqual([commit(0)]);
  expect(neededFor(log, 2)).toEqual([commit(1), commit(2), checkpoint(1)]);
  expect(neededFor(log)).toContain(checkpoint(1));
  expect(neededFor([...log, checkpoint(3, ".0000000002.0000000002")]).map((name) => Number.parseInt(name, 10))).toEqual(
    [3, 4, 3, 3],
  );
});

test("the lines of a COPY reach their pieces, wherever the stream is cut", async () => {
  const lines = Buffer.from("1\ta\n12\té\n1\tbb\n-1\t\n12\tc\n");
  for (let size = 1; size <= lines.length; size++) {
    async function* chunks() {
      for (let at = 0; at < lines.length; at += size) yield lines.subarray(at, at + size);
    }
    const found = [];
    for await (const { piece, paths } of spool(
      chunks(),
      join(tempProject(), "spool"),
      new Map([
        [1, 2],
        [12, 2],
        [-1, 1],
      ]),
    ))
      found.push([piece, ...paths.map((path) => readFileSync(path, "utf8"))]);
    expect(found).toEqual([
      [1, "1\ta\n1\tbb\n"],
      [-1, "-1\t\n"],
      [12, "12\té\n12\tc\n"],
    ]);
  }
});
