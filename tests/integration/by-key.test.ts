import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { methodsOf, plainProject } from "../support/by-key.js";
import { ingot, ingotOk, writeFiles } from "../support/cli.js";

const prefer = "--prefer-increments";
const shop = `
  CREATE TABLE raw.customers AS FROM (VALUES (1, 'ann', 'no', 0), (2, 'bob', 'se', 0), (3, 'cy', 'no', 0)) t(customer_id, name, country, synced);
  CREATE TABLE raw.orders AS FROM (VALUES
    (10, 1, DATE '2026-03-01', 5, 'a'), (11, 1, DATE '2026-03-02', 7, 'b'), (12, 2, DATE '2026-03-02', 9, 'c'), (13, NULL, DATE '2026-03-03', 2, 'd')
  ) t(order_id, customer_id, day, amount, note)`;
const daily = "timeseries: {partition_column: day, granularity: day}";
const spend = "SELECT customer_id, sum(amount) AS total FROM raw.orders GROUP BY 1";
const named =
  "SELECT o.order_id, o.day, o.customer_id, c.name FROM raw.orders o LEFT JOIN raw.customers c USING (customer_id)";

describe("a plain table", () => {
  test("is explained input by input, and kept as that says", async () => {
    const project = await plainProject(shop, {
      spend,
      named,
      total: "SELECT count(*) AS n, avg(amount) AS mean, count(DISTINCT customer_id) AS buyers FROM raw.orders",
      latest:
        "SELECT order_id, amount FROM raw.orders QUALIFY row_number() OVER (PARTITION BY customer_id ORDER BY day DESC) = 1",
      ranked: "SELECT order_id,\n  rank() OVER (ORDER BY amount) AS place FROM raw.orders",
      sorted: "SELECT order_id FROM raw.orders ORDER BY amount DESC",
      always: ["materialization: table\nrefresh: full", spend],
    });
    const { models } = (await ingotOk(project.dir, "explain", "--json")).json;
    expect(models.spend.maintenance).toEqual({ "raw.orders": { by: "keys", columns: ["customer_id"] } });
    expect(models.named.maintenance["raw.customers"]).toEqual({ by: "keys", columns: ["customer_id"] });
    expect(models.latest.maintenance["raw.orders"]).toEqual({ by: "keys", columns: ["customer_id"] });
    expect(models.total.maintenance["raw.orders"]).toEqual({ by: "partials" });
    expect(models.ranked.maintenance["raw.orders"]).toMatchObject({
      by: "whole",
      why: expect.stringContaining("no PARTITION BY"),
      line: 5,
    });

    const outcomes = await project.follow(
      "UPDATE raw.orders SET customer_id = 3, amount = 20 WHERE order_id = 11",
      prefer,
    );
    expect(methodsOf(outcomes)).toEqual({
      spend: "keys",
      named: "keys",
      total: "partials",
      latest: "keys",
      ranked: "whole",
      sorted: "whole",
      always: "whole",
    });
    expect(outcomes.spend).toMatchObject({
      why: "the changes touch 2 values of customer_id",
      rows_deleted: 1,
      rows_inserted: 2,
    });
    expect(outcomes.sorted.why).toContain("ORDER BY");
    expect((await project.change("FROM sorted")).map(({ order_id }) => order_id)).toEqual([11, 12, 10, 13]);
    // The fingerprints that the patches gave are those of the tables.
    expect(new Set(Object.values(methodsOf(await project.run("--rescan"))))).toEqual(new Set(["fresh"]));
  });

  test("is refused under `refresh: incremental` only if no input has a link", async () => {
    const { dir, follow } = await plainProject(shop, { sorted: ["refresh: incremental", `${spend} ORDER BY 2`] });
    expect((await follow("DELETE FROM raw.orders WHERE order_id = 10", prefer)).sorted.method).toBe("keys");
    writeFiles(dir, {
      "models/top.sql": "---\nrefresh: incremental\n---\nSELECT * FROM raw.orders ORDER BY amount LIMIT 2",
    });
    const { code, stderr } = await ingot(dir, "run");
    expect([code, stderr]).toEqual([1, expect.stringMatching(/not-incremental.*LIMIT.*top\.sql:4/s)]);
  });

  test.each([[[]], [[prefer]]])(
    "stays fresh when only columns that it does not read change, with %j",
    async (flags) => {
      const { follow } = await plainProject(shop, {
        staged: "SELECT * FROM raw.customers",
        countries: "WITH c AS (SELECT * FROM staged) SELECT country, count(*) AS n FROM c GROUP BY 1",
        first: "SELECT name FROM raw.customers ORDER BY name LIMIT 1",
      });
      const outcomes = await follow("UPDATE raw.customers SET synced = 1", ...flags);
      expect(methodsOf(outcomes)).toMatchObject({ countries: "fresh", first: "fresh" });
      // Each column has the same values as before.
      const swapped = await follow(
        "UPDATE raw.customers SET name = CASE name WHEN 'ann' THEN 'bob' WHEN 'bob' THEN 'ann' ELSE name END",
        ...flags,
      );
      expect([swapped.staged.status, swapped.countries.status]).toEqual(["ran", "fresh"]);
    },
  );

  test("stays fresh when an input's columns move, but not when two that it reads swap names", async () => {
    const { follow } = await plainProject(shop, {
      spend,
      pairs: "SELECT order_id, amount, customer_id, day, note FROM raw.orders",
    });
    const moved = await follow("CREATE OR REPLACE TABLE raw.orders AS SELECT 1 AS extra, * FROM raw.orders");
    expect(methodsOf(moved)).toEqual({ spend: "fresh", pairs: "fresh" });
    const swapped = await follow(
      "CREATE OR REPLACE TABLE raw.orders AS SELECT * RENAME (amount AS order_id, order_id AS amount) FROM raw.orders",
    );
    expect(methodsOf(swapped)).toEqual({ spend: "whole", pairs: "whole" });
  });

  test("tells rows apart by representation and by count", async () => {
    const { follow } = await plainProject(
      `CREATE TABLE raw.t (k INT, name VARCHAR COLLATE NOCASE, x DOUBLE, span INTERVAL);
       INSERT INTO raw.t VALUES (1, 'ann', 0, '1 month'), (2, 'bob', 0, '1 month'), (3, 'cy', 0, '1 month'), (4, 'di', 1, NULL), (4, 'di', 1, NULL)`,
      {
        copied: "FROM raw.t",
        again: "FROM copied",
        counted: "SELECT name, count(*) AS n FROM raw.t WHERE k = 4 GROUP BY 1",
      },
    );
    const changed = await follow(
      "UPDATE raw.t SET name = 'Ann' WHERE k = 1; DELETE FROM raw.t WHERE k IN (2, 3); INSERT INTO raw.t VALUES (2, 'bob', '-0.0', '1 month'), (3, 'cy', 0, '30 days')",
      prefer,
    );
    expect(changed.again).toMatchObject({ method: "keys", rows_deleted: 3, rows_inserted: 3 });
    const more = await follow("INSERT INTO raw.t FROM raw.t WHERE k = 4", prefer);
    expect(more.again).toMatchObject({ rows_deleted: 0, rows_inserted: 2 });
    const fewer = await follow("DELETE FROM raw.t WHERE rowid = (SELECT max(rowid) FROM raw.t)", prefer);
    expect(fewer.again).toMatchObject({ rows_deleted: 1, rows_inserted: 0 });
  });

  test("is rebuilt for a subquery over all rows only when its value changes", async () => {
    const { follow } = await plainProject(shop, {
      recent:
        "SELECT customer_id, count(*) AS n FROM raw.orders WHERE day >= (SELECT max(day) FROM raw.orders) - 1 GROUP BY 1",
      largest: "SELECT arg_max(note, amount) AS note FROM raw.orders",
    });
    const late = await follow(
      "INSERT INTO raw.orders VALUES (14, 2, '2026-03-02', 8, 'e'), (900, 2, NULL, 99, NULL), (901, 2, NULL, 1, 'f')",
      prefer,
    );
    expect(methodsOf(late)).toEqual({ recent: "partials", largest: "partials" });
    expect((await follow("INSERT INTO raw.orders VALUES (15, 2, '2026-03-09', 1, 'f')", prefer)).recent.method).toBe(
      "whole",
    );
  });

  test("follows NOT IN by key until a NULL changes in the subquery", async () => {
    const { follow } = await plainProject(`${shop}; CREATE TABLE raw.barred (customer_id INT)`, {
      allowed: "SELECT order_id, customer_id FROM raw.orders WHERE customer_id NOT IN (FROM raw.barred)",
    });
    expect((await follow("INSERT INTO raw.barred VALUES (2)", prefer)).allowed).toMatchObject({
      method: "keys",
      rows_deleted: 2,
    });
    expect((await follow("INSERT INTO raw.barred VALUES (NULL)", prefer)).allowed).toMatchObject({
      method: "whole",
      why: expect.stringContaining("NULL"),
    });
  });

  test("with a window on the present is rebuilt in each run, and disturbs no reader", async () => {
    const { run, expectRebuilds } = await plainProject(shop, {
      recent: "FROM raw.orders WHERE day > current_date - 100000",
      reader: "SELECT customer_id, count(*) AS n FROM recent GROUP BY 1",
    });
    expect(methodsOf(await run(prefer))).toEqual({ recent: "whole", reader: "fresh" });
    await expectRebuilds();
  });

  test("computes keys without failing on rows that its filter leaves out, and is rebuilt if a helper fails", async () => {
    const { follow } = await plainProject(shop, {
      narrow: "SELECT CAST(amount AS TINYINT) AS small, count(*) AS n FROM raw.orders WHERE amount < 100 GROUP BY 1",
      parsed: "SELECT note::JSON ->> '$' AS code, count(*) AS n FROM raw.orders WHERE json_valid(note) GROUP BY 1",
      helped: `SELECT most, median(most) AS n FROM (SELECT customer_id, CAST(max(amount) AS TINYINT) AS most FROM raw.orders GROUP BY 1)
               WHERE customer_id = 2 GROUP BY 1`,
    });
    const outcomes = await follow(
      "INSERT INTO raw.orders VALUES (14, 1, NULL, 1000, 'x'), (15, 1, NULL, 1, '7')",
      prefer,
    );
    expect(methodsOf(outcomes)).toEqual({ narrow: "keys", parsed: "keys", helped: "whole" });
    expect(outcomes.helped.why).toContain("the increment failed");
  });

  test("keeps the order of a sorted table, and follows it where it relies on it", async () => {
    const { follow, change } = await plainProject(shop, {
      sorted: "WITH s AS (FROM raw.orders ORDER BY amount DESC) SELECT * FROM s",
      top: "SELECT order_id FROM sorted LIMIT 1",
      firsts: "SELECT customer_id, first(order_id) AS best FROM sorted GROUP BY 1",
    });
    await follow("UPDATE raw.orders SET amount = 99 WHERE order_id = 10", prefer);
    expect(await change("FROM top")).toEqual([{ order_id: 10 }]);
  });

  test("counts the rows that a macro makes, and keeps exact what an increment could round", async () => {
    const { follow } = await plainProject(
      `${shop}; CREATE TABLE raw.m AS SELECT range AS id, CAST(range * 37 % 1000 * 0.77 AS DECIMAL(10, 2)) AS m, [1.0::DOUBLE] AS l FROM range(400)`,
      {
        words:
          "SELECT customer_id, count(*) AS n FROM (SELECT customer_id, regexp_split_to_table(note, ' ') AS w FROM raw.orders) GROUP BY 1",
        means: `SELECT ${Array.from({ length: 30 }, (_, at) => `avg(m) FILTER (id % 30 = ${at}) AS a${at}`)} FROM raw.m`,
        lists: "SELECT id, l FROM raw.m",
      },
    );
    const outcomes = await follow(
      "UPDATE raw.orders SET note = 'a b c' WHERE order_id = 10; INSERT INTO raw.m VALUES (400, 1.01, ['-0.0'::DOUBLE])",
      prefer,
    );
    expect([outcomes.words.method, outcomes.means.method]).toEqual(["keys", "partials"]);
  });
});

describe("helper tables", () => {
  const chain = { staged: "FROM raw.orders", totals: "SELECT customer_id, max(note) AS note FROM staged GROUP BY 1" };

  test("keep a log for a reader that is left out, until it has caught up", async () => {
    const { change, run, expectRebuilds, helpers } = await plainProject(shop, chain);
    for (const note of ["x", "y"]) {
      await change(
        `UPDATE raw.orders SET note = '${note}' WHERE order_id = 10; INSERT INTO raw.orders VALUES (20, 3, NULL, 1, 'e')`,
      );
      await run("--select", "staged", prefer);
    }
    expect(await helpers()).toContain("staged__changes");
    expect((await run(prefer)).totals).toMatchObject({ method: "keys", rows_deleted: 1, rows_inserted: 2 });
    await expectRebuilds();
    expect(await helpers()).toEqual(["staged__seen_1"]);
  });

  test("hold no erased value, although a reader is behind", async () => {
    const { change, run, expectRebuilds, helpersHolding } = await plainProject(shop, chain);
    await change("INSERT INTO raw.orders VALUES (777001, 777002, NULL, 1, '777003')");
    await run("--select", "staged", prefer);
    expect(await helpersHolding("77700")).toEqual(["staged__changes", "staged__seen_1"]);
    await change("DELETE FROM raw.orders WHERE order_id = 777001; DELETE FROM raw.orders WHERE order_id = 12");
    await run("--select", "staged", prefer);
    expect(await helpersHolding("77700")).toEqual([]);
    expect((await run(prefer)).totals.method).toBe("whole");
    await expectRebuilds();
  });

  test("are not trusted once changed, go with their model, and replace no stranger's table", async () => {
    const { dir, change, follow, run, helpers } = await plainProject(shop, { spend });
    const tampered = await follow(
      "UPDATE main__ingot.spend__seen_1 SET customer_id = 9; UPDATE raw.orders SET customer_id = 3",
      prefer,
    );
    expect(tampered.spend.method).toBe("whole");
    rmSync(join(dir, "models/spend.sql"));
    writeFiles(dir, { "models/other.sql": "SELECT 1 AS one" });
    await run();
    expect(await helpers()).toEqual([]);

    await change("CREATE TABLE main__ingot.mine__seen_1 AS SELECT 'precious' AS v");
    writeFiles(dir, { "models/mine.sql": `---\nmaterialization: table\n---\n${spend}` });
    expect((await ingot(dir, "run")).stderr).toContain("not-ours");
    expect(await change("FROM main__ingot.mine__seen_1")).toEqual([{ v: "precious" }]);
  });
});

describe("a model with a grain", () => {
  const models = {
    named: [`refresh: incremental\ngrain: partition\n${daily}`, named],
    by_country: [
      "refresh: incremental\ngrain: key",
      "SELECT c.country, sum(o.amount) AS total FROM raw.orders o JOIN raw.customers c USING (customer_id) GROUP BY 1",
    ],
  } as const;

  test("follows a changed dimension row by key, beside a late row", async () => {
    const { follow, run } = await plainProject(shop, models, { orders: daily });
    const moved = await follow("UPDATE raw.customers SET name = 'bo', country = 'dk' WHERE customer_id = 2", prefer);
    expect(moved.named).toMatchObject({ method: "keys", partitions_computed: 0, rows_deleted: 1, rows_inserted: 1 });
    expect(moved.by_country).toMatchObject({ status: "ran", partitions_computed: 0 });
    const both = await follow(
      "UPDATE raw.customers SET name = 'an' WHERE customer_id = 1; UPDATE raw.orders SET customer_id = 1 WHERE order_id = 13",
      prefer,
    );
    expect([
      both.named.partitions_computed,
      both.named.partitions_changed,
      both.by_country.partitions_computed,
    ]).toEqual([1, 3, 1]);
    expect(methodsOf(await follow("UPDATE raw.customers SET synced = 1"))).toEqual({
      named: "fresh",
      by_country: "fresh",
    });
    expect(methodsOf(await run("--rescan"))).toEqual({ named: "fresh", by_country: "fresh" });
  });

  test("stays fresh when a column that it does not read changes within its reach", async () => {
    const { follow } = await plainProject(shop, models, { orders: daily });
    expect(methodsOf(await follow("UPDATE raw.orders SET note = 'x'"))).toEqual({
      named: "fresh",
      by_country: "fresh",
    });
    const mixed = await follow("UPDATE raw.orders SET note = 'y', amount = amount + (order_id = 13)::INT");
    expect([mixed.named.status, mixed.by_country.partitions_computed]).toEqual(["fresh", 1]);
  });

  test("writes no partition whose source rows have expired", async () => {
    const { change, run } = await plainProject(shop, { named: models.named }, { orders: `${daily}\nretention: 1 day` });
    await change(
      "DELETE FROM raw.orders WHERE day = '2026-03-01'; UPDATE raw.customers SET name = 'an' WHERE customer_id = 1",
    );
    expect((await run(prefer)).named.method).toBe("keys");
    expect(await change("SELECT name FROM named WHERE customer_id = 1 ORDER BY day")).toEqual([
      { name: "ann" },
      { name: "an" },
    ]);
  });
});

test("on larger tables, the cost rule takes increments for small changes and rebuilds for large ones", async () => {
  const { follow, run } = await plainProject(
    `CREATE TABLE raw.customers AS SELECT 'c' || range AS code, 'n' || range % 7 AS country FROM range(30000);
     CREATE TABLE raw.orders AS SELECT range AS order_id, 'c' || range * 7 % 30000 AS code, range % 97 AS amount FROM range(150000)`,
    {
      wide: "SELECT o.*, c.country, upper(c.country) AS a, o.amount * 2 AS b FROM raw.orders o JOIN raw.customers c USING (code)",
      middle: "SELECT code, median(amount) AS middle FROM wide GROUP BY 1",
      countries: "SELECT country, sum(amount) AS total FROM wide GROUP BY 1",
    },
  );
  const appended = await follow("INSERT INTO raw.orders SELECT 150000 + range, 'c' || range, 1000 FROM range(10)");
  expect(appended.wide).toMatchObject({ method: "keys", rows_deleted: 0, rows_inserted: 10 });
  expect(appended.middle.method).toBe("keys");
  // The new rows do not account for this change.
  const mixed = await follow(
    `INSERT INTO raw.orders VALUES (160000, 'c1', 1), (160001, 'c1', 1); DELETE FROM raw.orders WHERE order_id = 5;
     UPDATE raw.orders SET order_id = NULL WHERE order_id = 6; UPDATE raw.customers SET country = 'x' WHERE code = 'c20'`,
    prefer,
  );
  expect(methodsOf(mixed)).toEqual({ wide: "keys", middle: "keys", countries: "partials" });
  const large = await follow("UPDATE raw.orders SET amount = amount + 1 WHERE order_id % 3 = 0");
  expect(large.wide).toMatchObject({ method: "whole", why: expect.stringContaining("a rebuild costs less") });
  expect(methodsOf(await run("--rescan"))).toEqual({ wide: "fresh", middle: "fresh", countries: "fresh" });
});
