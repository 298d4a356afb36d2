import { readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { filesUnder } from "../../../src/backends/files/folders.js";
import { openWorkspace, query, run } from "../../../src/index.js";
import { duck, ingot, ingotOk, ingotWith, tempProject, writeFiles } from "../../support/cli.js";
import { writtenBy } from "../../support/delta.js";
import { connectTo, newDatabase } from "../../support/postgres.js";
import { byDay, cachedFiles, dailyModel, deleteCache, rowsBy, statuses, tableModel } from "../../support/remote.js";

const orders = (count: number) => `
  CREATE TABLE orders AS SELECT n AS id, DATE '2026-04-01' + (n * 10 / (${count} + 1)) AS day, n % 50 AS customer, md5(n::text) AS note
  FROM generate_series(1, ${count}) n;
  CREATE TABLE customers AS SELECT n AS customer, 'c' || n % 5 AS country FROM generate_series(0, 49) n`;

const perDay = "SELECT day, count(*) AS n, sum(id) AS total, max(note) AS note FROM orders GROUP BY day";
const joined = "SELECT id, country FROM orders JOIN customers USING (customer)";

async function shop(setUp: string, files = {}) {
  const database = await newDatabase(setUp);
  vi.stubEnv("SHOP_URL", database.url);
  const dir = tempProject({
    "ingot.yml": `targets:
  dev: {type: duckdb, database: dev.duckdb}
  lake: {type: delta, path: lake}
connections:
  shop: {type: postgres, url: "\${SHOP_URL}"}
`,
    "models/orders.yml": `connection: shop\nname: public.orders\n${byDay}`,
    "models/customers.yml": "connection: shop\nname: customers\n",
    "models/daily.sql": dailyModel(perDay),
    "models/sales.sql": tableModel(joined),
    ...files,
  });
  const texts = (rows) => rows.map(({ r }) => r).sort();
  /** The model's rows in plain DuckDB, and those of its query in PostgreSQL. */
  const stored = async (table) =>
    texts(await duck(join(dir, "dev.duckdb"), `SELECT concat_ws(',', *COLUMNS(*)) AS r FROM ${table}`));
  const oracle = async (sql) => texts(await database.sql(`SELECT trim(q::text, '()') AS r FROM (${sql}) q`));
  async function expectEqual() {
    expect(await stored("daily")).toEqual(await oracle(perDay));
    expect(await stored("sales")).toEqual(await oracle(joined));
  }
  let received = 0;
  database.relay.filters.down = (chunk) => {
    received += chunk.length;
    return chunk;
  };
  /** Runs, and gives the bytes that the server sent. */
  async function moved() {
    received = 0;
    await ingotOk(dir, "run");
    return received;
  }
  return { ...database, dir, stored, oracle, expectEqual, moved };
}

const asView = "ALTER TABLE orders RENAME TO base; CREATE VIEW orders AS SELECT * FROM base";
const kinds = {
  "a table": ["", "orders"],
  "a view": [asView, "base"],
  "a partitioned table": [
    `ALTER TABLE orders RENAME TO base; CREATE TABLE orders (LIKE base) PARTITION BY RANGE (day);
     CREATE TABLE early PARTITION OF orders FOR VALUES FROM (MINVALUE) TO ('2026-04-05'); CREATE TABLE rest PARTITION OF orders DEFAULT;
     INSERT INTO orders SELECT * FROM base`,
    "orders",
  ],
};

test.each(Object.keys(kinds))("of %s, an idle run moves no rows and a small change few", async (kind) => {
  const [reshape, table] = kinds[kind];
  const { dir, sql, moved, expectEqual } = await shop(`${orders(100_000)}; ${reshape}`);
  const all = await moved();
  await expectEqual();
  expect(await moved()).toBeLessThan(all / 1000);
  for (const change of [
    `UPDATE ${table} SET note = 'z' || note WHERE id IN (7, 45000, 99000)`,
    `DELETE FROM ${table} WHERE id IN (8, 70000)`,
    `INSERT INTO ${table} SELECT n, '2026-04-11', 1, 'new' FROM generate_series(200001, 200300) n`,
    `INSERT INTO ${table} SELECT * FROM ${table} WHERE id = 9`,
    `UPDATE ${table} SET day = '2026-04-09' WHERE id = 10`,
    "UPDATE customers SET country = 'se' WHERE customer = 3",
  ]) {
    await sql(change);
    expect(await moved(), change).toBeLessThan(all / 50);
    await expectEqual();
  }
  await sql(`UPDATE ${table} SET note = 'zzz' WHERE id = 20`);
  expect(writtenBy(await ingotOk(dir, "run", "--json"))).toEqual({ daily: [["2026-04-01", "2026-04-02"]] });
  deleteCache(dir);
  expect(await moved()).toBeLessThan(all / 1000);
});

test("a table that is rewritten with the same rows makes nothing stale, and one that is emptied empties its readers", async () => {
  const { dir, sql, expectEqual, stored } = await shop(orders(3000));
  await ingotOk(dir, "run");
  await sql("UPDATE orders SET id = id WHERE id % 3 = 0");
  await sql("VACUUM FULL orders");
  expect(statuses(await ingotOk(dir, "run", "--json"))).toEqual({ daily: "fresh", sales: "fresh" });
  await sql("DELETE FROM orders WHERE id % 7 = 0; ALTER TABLE orders ADD COLUMN more int DEFAULT 1");
  await ingotOk(dir, "run");
  await expectEqual();
  await sql("TRUNCATE orders");
  await ingotOk(dir, "run");
  expect([await stored("daily"), await stored("sales")]).toEqual([[], []]);
});

test("a row that is deleted leaves the cache in the same run", async () => {
  const { dir, sql } = await shop(`${orders(3000)}; UPDATE orders SET note = 'to be erased' WHERE id = 5`);
  const isCached = () => cachedFiles(dir).some((path) => readFileSync(path).includes("to be erased"));
  await ingotOk(dir, "run");
  expect(isCached()).toBe(true);
  await sql("DELETE FROM orders WHERE id = 5");
  await ingotOk(dir, "run");
  expect(isCached()).toBe(false);
});

test("a user who may read only some columns reads those that the source declares", async () => {
  const { dir, sql, name, expectEqual } = await shop(`${orders(500)}; ALTER TABLE orders ADD COLUMN card text`);
  await sql(`REVOKE ALL ON orders FROM ${name}; GRANT SELECT (id, day, customer, note) ON orders TO ${name}`);
  expect((await ingot(dir, "run")).stderr).toMatch(/permission denied.*Grant the user/s);
  const columns =
    "[{name: id, type: INTEGER}, {name: day, type: DATE}, {name: customer, type: BIGINT}, {name: note, type: VARCHAR}]";
  writeFiles(dir, { "models/orders.yml": `connection: shop\nname: orders\n${byDay}columns: ${columns}` });
  await ingotOk(dir, "run");
  await expectEqual();
});

/** Calls back once, as soon as ingot sends this text, and holds the text back until that is done. */
function whenSent(relay, text: string, act: () => Promise<unknown>) {
  relay.filters.up = (chunk) => {
    if (!chunk.includes(text)) return chunk;
    relay.filters.up = undefined;
    return act().then(() => chunk);
  };
}

describe("the snapshot", () => {
  const rename =
    "UPDATE orders SET customer = customer + 100; UPDATE customers SET customer = customer + 100, country = 'x'";

  test("is one for all tables, whatever is committed during the run", async () => {
    const { dir, sql, relay, stored, oracle, expectEqual } = await shop(orders(500));
    const then = await oracle(joined);
    whenSent(relay, "COPY", () => sql(rename));
    await ingotOk(dir, "run");
    expect(await stored("sales")).toEqual(then);
    await ingotOk(dir, "run");
    await expectEqual();
    expect(await stored("sales")).not.toEqual(then);
  });

  const load = (table: string) => `INSERT INTO ${table} VALUES (1, '2026-04-01', 1, 'a')`;
  const swap = "ALTER TABLE orders RENAME TO old; ALTER TABLE next RENAME TO orders";

  test.each([
    ["truncated and loaded", "", `TRUNCATE orders; ${load("orders")}`],
    ["truncated and loaded behind a view", asView, `TRUNCATE base; ${load("base")}`],
    ["swapped for a new one", "", "ALTER TABLE orders RENAME TO old; CREATE TABLE orders AS SELECT * FROM old LIMIT 1"],
    ["swapped for one that was empty", "CREATE TABLE next (LIKE orders)", `${load("next")}; ${swap}`],
    [
      "swapped behind a view",
      `${asView}; CREATE TABLE next (LIKE base)`,
      `${load("next")}; CREATE OR REPLACE VIEW orders AS TABLE next`,
    ],
    [
      "given a column anew",
      "DELETE FROM orders WHERE id > 1",
      "ALTER TABLE orders ADD c int; UPDATE orders SET c = customer; ALTER TABLE orders DROP customer; ALTER TABLE orders RENAME c TO customer",
    ],
    [
      "moved out of a partition",
      `DELETE FROM orders WHERE id > 1; ${kinds["a partitioned table"][0]}`,
      "ALTER TABLE orders DETACH PARTITION early; INSERT INTO orders TABLE early",
    ],
  ])("does not take a table for empty that is %s while the run waits for it", async (_, reshape, reload) => {
    const { dir, sql, owner, stored, expectEqual } = await shop(`${orders(500)}; ${reshape}`);
    const loader = await connectTo(owner);
    await loader.query(`BEGIN; ${reload}`);
    const running = ingotOk(dir, "run");
    while (
      (await sql("SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"))
        .length === 0
    )
      await sleep(20);
    await loader.query("COMMIT");
    await running;
    await expectEqual();
    expect(await stored("sales")).toHaveLength(1);
  });

  test("does not take a table for empty whose schema is swapped during the run", async () => {
    const { dir, sql, relay, name, stored } = await shop(orders(500));
    await ingotOk(dir, "run");
    await sql(`CREATE SCHEMA next; GRANT USAGE ON SCHEMA next TO ${name}`);
    await sql("CREATE TABLE next.orders (LIKE orders); CREATE TABLE next.customers AS TABLE customers");
    whenSent(relay, "hashtextextended", () =>
      sql(
        "INSERT INTO next.orders TABLE orders; ALTER SCHEMA public RENAME TO old; ALTER SCHEMA next RENAME TO public",
      ),
    );
    await ingot(dir, "run");
    expect([(await stored("daily")).length, (await stored("sales")).length]).toEqual([10, 500]);
  });

  test("is not taken again for a migration that is still open, or that was rolled back", async () => {
    const { dir, sql, owner, relay } = await shop(orders(100));
    await (await connectTo(owner)).query("BEGIN; ALTER TABLE orders ALTER id SET STATISTICS 10");
    await sql("BEGIN; ALTER TABLE customers RENAME TO other; ROLLBACK");
    await ingotOk(dir, "run");
    expect(relay.connections()).toBe(1);
  });

  /** Cuts the connection in the middle of the rows of a COPY, this many times. */
  function cutCopies(relay, times: number, then = () => {}) {
    let left = times;
    relay.filters.down = (chunk, cut) => {
      if (!/\t[\da-f]{32}\n/.test(chunk.toString("latin1")) || left-- <= 0) return chunk;
      then();
      cut();
      return chunk.subarray(0, chunk.length / 2);
    };
  }

  test("is taken again after a cut, where the tables are as they were", async () => {
    const { dir, relay, expectEqual } = await shop(orders(5000));
    cutCopies(relay, 2);
    await ingotOk(dir, "run");
    await expectEqual();
    expect(relay.connections()).toBe(3);
  });

  test.each([
    ["the tables have changed since", 1, "source-changed"],
    ["it is cut every time", 99, "unreachable"],
  ])("is given up after a cut, where %s", async (_, times, expected) => {
    const { dir, sql, relay, stored, expectEqual } = await shop(orders(5000));
    await ingotOk(dir, "run");
    const then = [await stored("daily"), await stored("sales")];
    await sql("DELETE FROM orders WHERE id % 2 = 0");
    cutCopies(relay, times, () => times === 1 && sql(rename));
    const { code, json } = await ingot(dir, "run", "--json");
    expect([code, json.diagnostics[0].code]).toEqual([1, expected]);
    expect([await stored("daily"), await stored("sales")]).toEqual(then);
    relay.filters.down = undefined;
    await ingotOk(dir, "run");
    await expectEqual();
  });

  test("is taken again after a connection has gone silent, but not while the server is at work", async () => {
    const slow = "CREATE VIEW slow AS SELECT 1 AS n FROM pg_sleep(45) WHERE random() < 0";
    const stalled = await shop(orders(5000));
    stalled.relay.filters.down = (chunk) => {
      if (!/\t[\da-f]{32}\n/.test(chunk.toString("latin1"))) return chunk;
      stalled.relay.filters.down = undefined;
      return new Promise(() => {});
    };
    const busy = await shop(slow, { "models/slow.yml": "connection: shop\nname: slow", "models/m.sql": "FROM slow" });
    const run = ({ dir, url }, ...more) => ingotWith({ env: { SHOP_URL: url } }, dir, "run", ...more);
    const ran = await Promise.all([run(stalled), run(busy, "-s", "m")]);
    expect(ran.map(({ code }) => code)).toEqual([0, 0]);
    await stalled.expectEqual();
  }, 120_000);

  test("ends with each call of the library", async () => {
    const { dir, sql } = await shop(orders(100));
    const workspace = await openWorkspace({ access: "write", projectDir: dir });
    try {
      await run(workspace);
      await sql("SET lock_timeout = '20s'; TRUNCATE orders");
      await run(workspace);
      expect(await query(workspace, "SELECT count(*) AS n FROM sales")).toEqual([{ n: "0" }]);
    } finally {
      await workspace.close();
    }
  });

  test("is left when the run is cancelled", async () => {
    const { dir, relay } = await shop(orders(100));
    const cancel = new AbortController();
    whenSent(relay, "COPY", () => new Promise(() => cancel.abort()));
    expect((await ingotWith({ signal: cancel.signal }, dir, "run")).stderr).toContain("Cancelled");
  });

  test("keeps no lock on the server when the run is cancelled during a scan", async () => {
    const { dir, sql } = await shop(`${orders(100)}; ${asView.replace("*", "base.*")}, pg_sleep(600)`);
    const cancel = new AbortController();
    const running = ingotWith({ signal: cancel.signal }, dir, "run");
    const asleep = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    while ((await sql(asleep)).length === 0) await sleep(20);
    cancel.abort();
    await running;
    await expect(sql("SET lock_timeout = '20s'; TRUNCATE base")).resolves.toEqual([]);
  });
});

test.each([
  ["a server that is down", "unreachable", ({ relay }) => relay.die()],
  ["a wrong password", "login-refused", ({ sql, name }) => sql(`ALTER USER ${name} PASSWORD 'other'`)],
  ["a database that is not there", "login-refused", ({ url }) => vi.stubEnv("SHOP_URL", url.replace("?", "x?"))],
  [
    "a server without TLS, where that is required",
    "unreachable",
    ({ url }) => vi.stubEnv("SHOP_URL", url.replace("disable", "require")),
  ],
  ...["w0rd#7Qx", "p@127.0.0.1:1/w0rd", "1/w0rd", "p@127.0.0.1:1?w0rd"].map((password) => [
    `a URL whose password is not encoded (${password.replace(/\w/g, "")})`,
    "bad-value",
    () => vi.stubEnv("SHOP_URL", `postgres://127.0.0.1:${password}@127.0.0.1:1/d`),
  ]),
  ["no password", "login-refused", ({ url }) => vi.stubEnv("SHOP_URL", url.replace(/:[^:]+@/, "@"))],
  ["a variable that is not set", "unset-variable", () => vi.stubEnv("SHOP_URL", undefined)],
  ["a table that is gone", "missing-source", ({ sql }) => sql("DROP TABLE orders")],
  ["a right that is gone", "query-failed", ({ sql, name }) => sql(`REVOKE ALL ON orders FROM ${name}`)],
  ["row security without a policy", "missing-source", ({ sql }) => sql("ALTER TABLE orders ENABLE ROW LEVEL SECURITY")],
  [
    "the same behind a view",
    "missing-source",
    ({ sql }) => sql(`${asView}; ALTER VIEW orders SET (security_invoker); ALTER TABLE base ENABLE ROW LEVEL SECURITY`),
  ],
  ["a view that is never the same", "source-changed", ({ sql }) => sql(asView.replace("*", "*, random()"))],
])("%s is an error without a secret, and changes nothing", async (_, expected, spoil) => {
  const source = await shop(orders(100));
  const { dir, stored } = source;
  await ingotOk(dir, "run");
  const then = [await stored("daily"), await stored("sales")];
  await spoil(source);
  const { code, json, stdout, stderr } = await ingot(dir, "run", "--json");
  expect([code > 0, json.diagnostics[0].code]).toEqual([true, expect.stringMatching(expected)]);
  const written = filesUnder(dir).map((path) => readFileSync(path, "latin1"));
  expect([stdout, stderr, ...written].join()).not.toMatch(/w0rd|7Qx/);
  expect([await stored("daily"), await stored("sales")]).toEqual(then);
});

test.each(["", "sslmode=prefer", "sslmode=allow&application_name=a%20b"])(
  "the URL's ?%s asks for TLS, and does without it",
  async (query) => {
    const { dir, url, relay, expectEqual } = await shop(orders(10));
    vi.stubEnv("SHOP_URL", url.replace(/\?.*/, `?${query}`));
    await ingotOk(dir, "run");
    await expectEqual();
    expect(relay.connections()).toBe(2);
  },
);

test("what was built can be queried and explained while the server is away", async () => {
  const { dir, relay } = await shop(orders(10));
  await ingotOk(dir, "run");
  relay.die();
  expect(await rowsBy(dir, "SELECT count(*) FROM sales")).toEqual([["10"]]);
  vi.stubEnv("SHOP_URL", undefined);
  await ingotOk(dir, "explain");
});

test("a copy in the cache that was cut short is fetched again", async () => {
  const { dir, expectEqual } = await shop(orders(500));
  await ingotOk(dir, "run");
  for (const path of cachedFiles(dir)) truncateSync(path, 100);
  await ingotOk(dir, "run", "--full-refresh");
  await expectEqual();
});

test("long values, which are stored outside a table's pages, are read within DuckDB's memory limit", async () => {
  const long = "UPDATE orders SET note = repeat(note, 1500 + id % 7)";
  const { dir, sql, url, expectEqual, stored, oracle } = await shop(`${orders(5000)}; ${long}`, {
    "models/lengths.sql": tableModel("SELECT sum(length(note)) AS n FROM orders"),
  });
  const dev = "{type: duckdb, database: dev.duckdb, settings: {memory_limit: 200MB, threads: 2}}";
  writeFiles(dir, { "ingot.yml": `targets: {dev: ${dev}}\nconnections: {shop: {type: postgres, url: "${url}"}}` });
  await ingotOk(dir, "run");
  await sql("DELETE FROM orders WHERE id = 7");
  await ingotOk(dir, "run");
  await expectEqual();
  expect(await stored("lengths")).toEqual(await oracle("SELECT sum(length(note)) FROM orders"));
});

test("a table that cannot be read fails only its own readers, and a server that is full is asked again", async () => {
  const { dir, sql, relay, name } = await shop(`${orders(100)}; DROP TABLE customers`);
  await sql(`ALTER USER ${name} CONNECTION LIMIT 0`);
  relay.filters.up = (chunk) =>
    relay.connections() === 2 ? sql(`ALTER USER ${name} CONNECTION LIMIT -1`).then(() => chunk) : chunk;
  expect(statuses(await ingot(dir, "run", "--json"))).toEqual({ daily: "ran", sales: "failed" });
});

test("a view, a delta target and a copy get the same rows", async () => {
  const { dir, sql, stored, oracle } = await shop(orders(2000), { "models/staged.sql": "SELECT id, note FROM orders" });
  await ingotOk(dir, "copy", "--from", "dev", "--to", "lake");
  await sql("DELETE FROM orders WHERE id = 1");
  const copied = await ingotOk(dir, "copy", "--from", "dev", "--to", "lake", "--json");
  expect(copied.json.models).toMatchObject([
    { status: "fresh" },
    { table: "main.orders", written: [["2026-04-01", "2026-04-02"]] },
  ]);
  for (const target of ["dev", "lake"]) await ingotOk(dir, "build", "--target", target);
  await ingotOk(dir, "compare", "dev", "lake");
  await ingotOk(dir, "verify");
  deleteCache(dir);
  expect(await stored("staged")).toEqual(await oracle("SELECT id, note FROM orders"));
  expect(await rowsBy(dir, "SELECT count(*) FROM orders")).toEqual([["1999"]]);
});

test.each(Object.keys(kinds))(
  "%s stays equal through random changes, with a cache that is small or gone",
  async (kind) => {
    const [reshape, table] = kinds[kind];
    // Few rows to a page, so that there are several pieces.
    const wide = orders(4000).replace("orders AS", "orders WITH (fillfactor = 10) AS");
    const { dir, sql, expectEqual } = await shop(`${wide}; ${reshape}`);
    const some = fc.tuple(fc.constantFrom(2, 17, 400, 3000), fc.nat(1)).map(([every, at]) => `id % ${every} = ${at}`);
    const change = fc.oneof(
      some.map((rows) => `UPDATE ${table} SET note = md5(note), customer = (customer + 1) % 50 WHERE ${rows}`),
      some.map((rows) => `UPDATE ${table} SET day = day + 3 WHERE ${rows}`),
      some.map((rows) => `DELETE FROM ${table} WHERE ${rows}`),
      some.map((rows) => `INSERT INTO ${table} SELECT * FROM ${table} WHERE ${rows}`),
      fc.constantFrom(`VACUUM ${table}`, `VACUUM FULL ${table}`),
    );
    const steps = fc.tuple(
      fc.array(change, { minLength: 1, maxLength: 3 }),
      fc.constantFrom("1GB", "1GB", "150kB", "0"),
    );
    for (const [changes, limit] of fc.sample(steps, { seed: 7, numRuns: 10 })) {
      for (const each of changes) await sql(each);
      expect(await ingotWith({ env: { INGOT_CACHE_LIMIT: limit } }, dir, "run")).toMatchObject({ code: 0 });
      await expectEqual();
    }
  },
);
