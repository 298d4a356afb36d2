import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test, vi } from "vitest";
import { severalAtOnce } from "../../../src/backends/remote/several.js";
import { openWorkspace, query, run } from "../../../src/index.js";
import {
  duck,
  exceptAllBothWays,
  ingot,
  ingotOk,
  ingotWith,
  spawnIngot,
  tempProject,
  writeFiles,
} from "../../support/cli.js";
import { writtenBy } from "../../support/delta.js";
import {
  byDay,
  cachedBytes,
  cachedFiles,
  dailyModel,
  deleteCache,
  rowsBy,
  statuses,
  tableModel,
} from "../../support/remote.js";
import {
  deleteObject,
  newPrefix,
  parquetOf,
  putObject,
  s3Error,
  startS3Relay,
  withDeltalake,
} from "../../support/s3.js";

const targets = "targets:\n  dev: {type: duckdb, database: dev.duckdb}\n  lake: {type: delta, path: lake}\n";
const totals = "SELECT day, sum(n) AS total FROM sources.events GROUP BY day";
const declared = "columns: [{name: day, type: DATE}, {name: n, type: BIGINT}]\n";

const bodyOf = {
  parquet: (ns) => parquetOf(`SELECT unnest([${ns}])::BIGINT AS n`),
  csv: (ns) => `n\n${ns.join("\n")}\n`,
  json: (ns) => ns.map((n) => JSON.stringify({ n })).join("\n"),
};

/** Three days of objects, each with a twin on disk for the oracle. */
async function feed(format = "parquet", more = "", models = {}) {
  const prefix = newPrefix();
  const dir = tempProject({
    "ingot.yml": targets,
    "models/sources/events.yml": `path: ${prefix}/**/*.${format}\n${byDay}${more}`,
    "models/daily.sql": dailyModel(totals),
    ...models,
  });
  const twins = tempProject();
  const keyOf = (day, name = "a") => `day=2026-04-0${day}/${name}.${format}`;
  async function put(day, ns, name?) {
    const body = await bodyOf[format](ns);
    writeFiles(twins, { [keyOf(day, name)]: body });
    await putObject(`${prefix}/${keyOf(day, name)}`, body);
  }
  async function remove(day) {
    rmSync(join(twins, keyOf(day)));
    await deleteObject(`${prefix}/${keyOf(day)}`);
  }
  for (const day of [1, 2, 3]) await put(day, [day, 10 * day]);
  const differences = (table = "daily", sql = totals) =>
    exceptAllBothWays(
      join(dir, "dev.duckdb"),
      `FROM ${table}`,
      sql.replace("sources.events", `read_${format}('${twins}/**/*.${format}')`),
    );
  return { prefix, dir, put, remove, keyOf, differences, relay: await startS3Relay() };
}

describe.each(
  ["parquet", "csv", "json"].flatMap((format) => [
    [format, "inferred", ""],
    [format, "declared", declared],
  ]),
)("%s objects with %s columns", (format, _, columns) => {
  test("are followed through every kind of change, and an idle run fetches nothing", async () => {
    const { dir, put, remove, keyOf, differences, relay } = await feed(format, columns);
    const first = await ingotOk(dir, "run");
    expect(first.stderr).toMatch(/fetched s3:\/\/ingot\/.* \d objects/);
    expect([await differences(), relay.fetched()]).toEqual([[], [1, 2, 3].map((day) => keyOf(day))]);

    // The new object has the size of the old one.
    await put(2, [3, 21]);
    await put(1, [5], "late");
    await remove(3);
    const changed = await ingotOk(dir, "run", "--json");
    expect(writtenBy(changed)).toEqual({ daily: [["2026-04-01", "2026-04-04"]] });
    expect([await differences(), relay.fetched()]).toEqual([[], [keyOf(1, "late"), keyOf(2)]]);
    // The copies of what was replaced and removed are gone too.
    expect(cachedFiles(dir)).toHaveLength(3);

    deleteCache(dir);
    expect(statuses(await ingotOk(dir, "run", "--json"))).toEqual({ daily: "fresh" });
    expect(relay.seen.map(({ kind }) => kind)).toEqual(["LIST"]);
  });
});

test("a new day fetches its own object alone, though the cache is gone", async () => {
  const { dir, put, keyOf, differences, relay } = await feed();
  await ingotOk(dir, "run");
  deleteCache(dir);
  relay.fetched();
  await put(4, [7]);
  await ingotOk(dir, "run");
  expect([await differences(), relay.fetched()]).toEqual([[], [keyOf(4)]]);
});

test("objects with other columns are united as files on a disk are, and a column goes with its last object", async () => {
  const [prefix, dir] = [newPrefix(), tempProject({ "ingot.yml": targets })];
  const files = {
    "a.parquet": await parquetOf("SELECT 1 AS id, {x: 1} AS s, 1.5::DECIMAL(4,1) AS d"),
    "b.parquet": await parquetOf(
      "SELECT 'x' AS extra, 2::BIGINT AS ID, {y: 'b', x: 2.5} AS s, 0.125::DECIMAL(9,3) AS d",
    ),
    "c.parquet": await parquetOf("SELECT 3 AS id, {x: 3} AS s, 2.5::DECIMAL(4,1) AS d"),
  };
  for (const [name, body] of Object.entries(files)) await putObject(`${prefix}/${name}`, body);
  writeFiles(dir, { ...files, "models/far.yml": `path: ${prefix}/*.parquet`, "models/near.yml": "path: '*.parquet'" });
  const both = (sql: string) => Promise.all(["far", "near"].map((name) => rowsBy(dir, sql.replace("$", name))));
  const [far, near] = await both("SELECT *, typeof(COLUMNS(*)) FROM $ ORDER BY id");
  expect(far).toEqual(near);
  await deleteObject(`${prefix}/b.parquet`);
  expect(await rowsBy(dir, "FROM far ORDER BY id")).toEqual([
    [1, { x: 1 }, "1.5"],
    [3, { x: 3 }, "2.5"],
  ]);
});

test("keys may hold any text, and what writers leave beside their data is passed over", async () => {
  const prefix = `${newPrefix()}/a b+c%20é`;
  const keys = ["x y+z%41.csv.gz", "it's [1]*?#&<.csv.gz", "k=a%2Fb?/😀.csv.gz", `${"l".repeat(240)}.csv.gz`];
  for (const [n, key] of keys.entries()) await putObject(`${prefix}/${key}`, gzipSync(`n\n${n}\n`));
  for (const key of ["_temporary/0/a.csv.gz", ".hidden.csv.gz", "notes.txt"])
    await putObject(`${prefix}/${key}`, "n\n9\n");
  await putObject(`${prefix}-beside/a.csv.gz`, gzipSync("n\n9\n"));
  const dir = tempProject({ "ingot.yml": targets, "models/s.yml": `path: "${prefix}/**/*.csv.gz"` });
  expect(await rowsBy(dir, "FROM s ORDER BY n")).toEqual([
    ["0", null],
    ["1", null],
    ["2", "a/b?"],
    ["3", null],
  ]);
});

test("a listing of several pages is whole, objects come several at once, and a page that fails loses nothing", async () => {
  const [prefix, count] = [newPrefix(), 2100];
  await severalAtOnce([...Array(count).keys()], (n) => putObject(`${prefix}/${n % 7}/${n}.json`, `{"n": ${n}}`));
  const dir = tempProject({
    "ingot.yml": targets,
    "models/s.yml": `path: ${prefix}/*/*.json\ncolumns: [{name: n, type: BIGINT}]`,
    "models/t.sql": tableModel("SELECT count(*)::INT AS n, sum(n)::INT AS total FROM s"),
  });
  const relay = await startS3Relay();
  await ingotOk(dir, "run");
  const whole = [{ n: count, total: (count * (count - 1)) / 2 }];
  expect(await duck(join(dir, "dev.duckdb"), "FROM t")).toEqual(whole);
  expect(relay.seen.filter(({ kind }) => kind === "LIST")).toHaveLength(3);
  expect(relay.mostAtOnce).toBeGreaterThan(4);

  for (const fault of [s3Error(403, "AccessDenied"), { status: 200, body: "" }, { status: 200, body: "<html/>" }]) {
    relay.spoil = ({ query }) => query.has("continuation-token") && fault;
    expect((await ingot(dir, "run")).code).toBe(1);
    expect(await duck(join(dir, "dev.duckdb"), "FROM t")).toEqual(whole);
  }
});

test.each(["heeds", "ignores"])(
  "an object that changes after the listing stops the run, where the store %s If-Match",
  async (way) => {
    const { dir, put, differences, relay } = await feed("parquet", declared);
    await ingotOk(dir, "run");
    const before = await duck(join(dir, "dev.duckdb"), "FROM daily ORDER BY day");
    await put(1, [100]);
    relay.spoil = async ({ kind }) => {
      if (kind !== "GET") return undefined;
      await put(1, [200]);
      return way === "heeds" ? undefined : { status: 200, body: await bodyOf.parquet([200]) };
    };
    const { code, json } = await ingot(dir, "run", "--json");
    expect([code, json.diagnostics[0].code]).toEqual([1, "file-changed"]);
    expect(await duck(join(dir, "dev.duckdb"), "FROM daily ORDER BY day")).toEqual(before);
    relay.spoil = () => undefined;
    await ingotOk(dir, "run");
    expect(await differences()).toEqual([]);
  },
);

test("a busy store and answers that break off are tried again", async () => {
  const { dir, differences, relay } = await feed();
  const faults = new Map();
  relay.spoil = ({ kind, key }) => {
    if (!faults.has(kind + key))
      faults.set(kind + key, [s3Error(503, "SlowDown"), "cut", s3Error(500, "InternalError"), "lose", "cut"]);
    return faults.get(kind + key).shift();
  };
  await ingotOk(dir, "run");
  expect([await differences(), [...faults.values()].flat()]).toEqual([[], []]);
});

describe.each([
  ["inferred", ""],
  ["declared", declared],
])("with %s columns", (_, columns) => {
  test.each([
    ["a store that is down", "unreachable", ({ relay }) => relay.die()],
    ["a wrong secret", "login-refused", () => vi.stubEnv("AWS_SECRET_ACCESS_KEY", "wr0ng9Secret7Key")],
    ["an unknown key", "login-refused", () => vi.stubEnv("AWS_ACCESS_KEY_ID", "WR0NG9KEY7")],
    ["a bucket that is gone", "missing-bucket", ({ relay }) => (relay.spoil = () => s3Error(404, "NoSuchBucket"))],
    [
      "a download that always breaks off",
      "unreachable",
      ({ relay }) => (relay.spoil = ({ kind }) => kind === "GET" && "cut"),
    ],
    ["a prefix without objects", "missing-source", ({ remove }) => Promise.all([1, 2, 3].map(remove))],
    ["an empty object", "empty-file", ({ prefix }) => putObject(`${prefix}/day=2026-04-01/a.parquet`, "")],
  ])("%s is an error without a secret, and changes nothing", async (_, expected, spoil) => {
    const source = await feed("parquet", columns);
    const { dir, put } = source;
    await ingotOk(dir, "run");
    const before = await duck(join(dir, "dev.duckdb"), "FROM daily ORDER BY day");
    await put(2, [9]);
    await spoil(source);
    const { code, json, stdout, stderr } = await ingot(dir, "run", "--json");
    expect([code, json.diagnostics.map((each) => each.code)]).toEqual([1, [expected]]);
    expect(stdout + stderr).not.toMatch(/wr0ng|t3st0nly|Signature=|\*\*\*/i);
    expect(await duck(join(dir, "dev.duckdb"), "FROM daily ORDER BY day")).toEqual(before);
  });
});

test("the real store's answer for a bucket that it lacks names the bucket", async () => {
  const dir = tempProject({
    "ingot.yml": targets,
    "models/s.yml": "path: s3://no-such-bucket/*.csv",
    "models/t.sql": "FROM s",
  });
  const { code, stderr } = await ingot(dir, "run");
  expect([code, stderr]).toEqual([1, expect.stringContaining("There is no bucket no-such-bucket")]);
});

test("the credentials and the endpoint may come from a profile, and there may be no region", async () => {
  const { dir, differences } = await feed();
  const { AWS_ACCESS_KEY_ID: key, AWS_SECRET_ACCESS_KEY: secret, AWS_ENDPOINT_URL: url } = process.env;
  const home = tempProject({
    config: `[profile etl]\nendpoint_url = ${url}\naws_access_key_id = ${key}\naws_secret_access_key = ${secret}\n`,
  });
  const unset = Object.fromEntries(
    ["ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "ENDPOINT_URL", "REGION"].map((name) => [`AWS_${name}`, undefined]),
  );
  const env = { ...unset, AWS_PROFILE: "etl", AWS_CONFIG_FILE: join(home, "config") };
  const { code, stderr } = await (await spawnIngot(dir, ["run"], { env })).done;
  expect([code, stderr, await differences()]).toEqual([0, expect.not.stringContaining("Warning"), []]);
});

test.each([
  ["csv", "n\n1\nabc\n", /Line 3 of s3:\/\/ingot\/.*\/day=2026-04-04\/a\.csv/],
  ["parquet", "This is no Parquet file.", /s3:\/\/ingot\/.*\/day=2026-04-04\/a\.parquet/],
])("a bad %s object is named by its URL", async (format, body, message) => {
  const { dir, prefix, keyOf } = await feed(format, declared);
  await putObject(`${prefix}/${keyOf(4)}`, body);
  for (const command of [["run"], ...(format === "parquet" ? [["query", "FROM sources.events"]] : [])]) {
    const { code, stderr } = await ingot(dir, ...command);
    expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
    expect(stderr).not.toContain(".ingot");
  }
});

test("the cache keeps to its limit, and a statement that needs more still gives every row", async () => {
  const sql = "SELECT median(n) AS middle FROM sources.events";
  const { dir, put, differences } = await feed("csv", "", { "models/whole.sql": tableModel(sql) });
  for (const day of [4, 5, 6, 7, 8]) await put(day, [...Array(500).keys()]);
  expect((await ingotWith({ env: { INGOT_CACHE_LIMIT: "4kB" } }, dir, "run")).code).toBe(0);
  expect([await differences(), await differences("whole", sql)]).toEqual([[], []]);
  expect(cachedBytes(dir)).toSatisfy((bytes) => bytes > 0 && bytes <= 4000);
});

test("a view of objects is stored as a table, which any program reads without the cache", async () => {
  const sql = "SELECT day, n + 1 AS m FROM sources.events";
  const { dir, put, differences, relay, keyOf } = await feed("parquet", "", {
    "models/staged.sql": sql,
    "models/above.sql": "FROM staged",
  });
  await ingotOk(dir, "run");
  await put(4, [8]);
  relay.fetched();
  await ingotOk(dir, "run");
  expect(relay.fetched()).toEqual([keyOf(4)]);
  deleteCache(dir);
  expect([await differences("staged", sql), await differences("above", sql)]).toEqual([[], []]);
  expect(readFileSync(join(dir, "dev.duckdb"), "latin1")).not.toContain(".ingot");
  expect((await ingot(dir, "verify")).code).toBe(0);
});

test("a delta target and a copy get the same rows", async () => {
  const { dir, put } = await feed();
  await ingotOk(dir, "copy", "--from", "dev", "--to", "lake");
  await put(2, [4]);
  const copied = await ingotOk(dir, "copy", "--from", "dev", "--to", "lake", "--json");
  expect(copied.json.models).toMatchObject([{ table: "main.sources_events", rows: 1 }]);
  for (const target of ["dev", "lake"]) await ingotOk(dir, "run", "--target", target);
  await ingotOk(dir, "compare", "dev", "lake");
});

test("a copy fetches only the objects of the partitions that changed, though the cache is gone", async () => {
  const { dir, put, remove, keyOf, relay } = await feed();
  const copy = async () => {
    await ingotOk(dir, "copy", "--from", "dev", "--to", "lake");
    deleteCache(dir);
    return relay.fetched();
  };
  await ingotOk(dir, "run");
  await copy();
  await put(2, [4], "late");
  await remove(3);
  expect(await copy()).toEqual([keyOf(2), keyOf(2, "late")]);
  const copied = await withDeltalake(
    `show(query("SELECT n FROM t ORDER BY n", "${join(dir, "lake/main/sources_events")}"))`,
  );
  expect(copied.flat()).toEqual([1, 2, 4, 10, 20]);
  await ingotOk(dir, "run");
  relay.fetched();
  deleteCache(dir);
  await ingotOk(dir, "copy", "--from", "dev", "--to", "lake");
  expect(relay.fetched()).toEqual([]);
});

test("an archived object is no refused login", async () => {
  const { dir, relay } = await feed();
  relay.spoil = ({ kind }) => kind === "GET" && s3Error(403, "InvalidObjectState");
  expect((await ingot(dir, "run")).stderr).toMatch(/InvalidObjectState.*Restore the object/s);
});

test("each call of the library lists the objects anew", async () => {
  const { dir, put } = await feed();
  const workspace = await openWorkspace({ access: "write", projectDir: dir });
  try {
    await run(workspace);
    await put(1, [1000]);
    await run(workspace);
    expect(await query(workspace, "SELECT max(total) AS most FROM daily")).toEqual([{ most: "1000" }]);
  } finally {
    await workspace.close();
  }
});

test("a Delta table that another program writes is followed by its log, over a checkpoint and a delete", async () => {
  const url = `${newPrefix()}/feed`;
  const append = (day, n) =>
    `write_deltalake("${url}", query("SELECT DATE '2026-04-0${day}' AS day, ${n} AS n"), mode="append", partition_by=["day"], storage_options=options)\n`;
  await withDeltalake(append(1, 1) + append(2, 2) + append(2, 3));
  const dir = tempProject({
    "ingot.yml": targets,
    "models/sources/events.yml": `path: ${url}/\n${byDay}`,
    "models/daily.sql": dailyModel(totals),
  });
  const relay = await startS3Relay();
  const theirs = () =>
    withDeltalake(`show(query("SELECT day, CAST(sum(n) AS VARCHAR) FROM t GROUP BY day ORDER BY day", "${url}"))`);
  await ingotOk(dir, "run");
  expect(await rowsBy(dir, "FROM daily ORDER BY day")).toEqual(await theirs());
  relay.fetched();
  await ingotOk(dir, "run");
  expect(relay.fetched()).toEqual([]);

  await withDeltalake(
    `table = DeltaTable("${url}", storage_options=options)\ntable.delete("n = 1")\ntable.create_checkpoint()\n${append(3, 4)}`,
  );
  deleteCache(dir);
  await ingotOk(dir, "run");
  expect(relay.fetched().map((key) => key.replace(/0{19}|part-.*/, ""))).toEqual([
    "feed/_delta_log/3.checkpoint.parquet",
    "feed/_delta_log/3.json",
    "feed/_delta_log/4.json",
    "feed/day=2026-04-03/",
  ]);
  expect(await rowsBy(dir, "FROM daily ORDER BY day")).toEqual(await theirs());
  relay.spoil = () => s3Error(403, "AccessDenied");
  expect(await rowsBy(dir, "FROM daily ORDER BY day")).toEqual(await theirs());
  expect(statuses(await ingot(dir, "run", "--json"))).toEqual({ daily: "failed" });
});
