/** DuckDB writes more rows than a row group holds in another way than a few. */
import { join } from "node:path";
import { expect, test } from "vitest";
import { duck, ingotOk } from "../support/cli.js";
import { dbtProject } from "../support/dbt.js";
import { incremental, shop } from "../support/shop.js";

const manyOrders = "SELECT i::INT AS id, DATE '2026-03-02' AS d, 1 AS amount FROM range(300_000) AS r(i)";

test("a large first build reaches its readers, and verifies", async () => {
  const carried = "SELECT id, d FROM orders UNION ALL SELECT id, d + 1 FROM carried WHERE id = 0";
  const { dir, sql } = await shop(
    {
      "models/copied.sql": incremental("FROM orders"),
      "models/counted.sql": incremental("SELECT d, count(*)::INT AS n FROM copied GROUP BY d"),
      "models/carried.sql": incremental(`FROM (${carried}) WHERE d > DATE '2026-03-01'`),
      "models/by_id.sql":
        "---\nrefresh: incremental\ngrain: key\n---\nSELECT id, count(*) AS n FROM copied GROUP BY id",
    },
    1,
  );
  await sql(`INSERT INTO orders ${manyOrders}`);
  await ingotOk(dir, "run");
  expect(await sql("SELECT list(n ORDER BY d) AS n FROM counted")).toEqual([{ n: [3, 300_000] }]);
  await ingotOk(dir, "verify", "--repeat");
});

test("a large batch after an empty one reaches its readers", async () => {
  const settings = "incremental_strategy='microbatch', event_time='d', batch_size='day', begin='2026-03-01'";
  const dir = dbtProject({
    "models/orders.sql": `{{ config(event_time='d') }} ${manyOrders}`,
    "models/batched.sql": `{{ config(materialized='incremental', ${settings}) }} SELECT * FROM {{ ref('orders') }}`,
    "models/total.sql": "{{ config(materialized='table') }} SELECT sum(amount)::INT AS n FROM {{ ref('batched') }}",
  });
  for (const _ of ["created", "extended"]) {
    await ingotOk(dir, "run", "--start", "2026-03-01", "--end", "2026-03-03");
    expect(await duck(join(dir, "shop.duckdb"), "FROM total")).toEqual([{ n: 300_000 }]);
  }
});

test("a hook's large insert after an empty one reaches its readers", async () => {
  const hooks = ["insert into {{ this }} from main.many where hash(id) = 7", "insert into {{ this }} from main.many"];
  const dir = dbtProject({
    "models/hooked.sql": `{{ config(materialized='table', post_hook=${JSON.stringify(hooks)}) }} FROM main.many LIMIT 0`,
    "models/total.sql": "{{ config(materialized='table') }} SELECT sum(amount)::INT AS n FROM {{ ref('hooked') }}",
  });
  await duck(join(dir, "shop.duckdb"), `CREATE TABLE many AS ${manyOrders}`);
  await ingotOk(dir, "run");
  expect(await duck(join(dir, "shop.duckdb"), "FROM total")).toEqual([{ n: 300_000 }]);
});
