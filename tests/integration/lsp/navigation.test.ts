import { beforeAll, describe, expect, test } from "vitest";
import { tempProject } from "../../support/cli.js";
import { openEditor } from "../../support/editor.js";
import { dbt, native } from "./projects.js";

const [sales, revenue, ranks] = ["models/sales.sql", "models/revenue.sql", "models/ranks.sql"];
const [orders, customers] = ["models/sources/orders.yml", "models/sources/customers.yml"];

describe("a native project", () => {
  let editor: Awaited<ReturnType<typeof openEditor>>;
  beforeAll(async () => {
    editor = await openEditor(tempProject(native));
  });

  test("a column shows its type and its origin", async () => {
    expect(await editor.hover(sales, "p.amo‸unt")).toBe(
      "```sql\namount DECIMAL(10,2)\n```\n\nBefore \\<b\\>tax\\</b\\>\n\nFrom `sources.orders.amount`.",
    );
    expect(await editor.hover(sales, "AS t‸otal")).toContain("Computed from `sources.orders.amount`.");
    expect(await editor.hover(ranks, "BY ‸total")).toContain(
      "From `everything.total`.\n\nOriginally from `sources.orders.amount`.",
    );
    expect(await editor.hovered(sales, "c.grö‸ße")).toBe("größe");
    expect(await editor.hover(sales, "'😀‸é'")).toBeUndefined();
  });

  test("a model shows its columns and how it is maintained", async () => {
    const shown = await editor.hover(revenue, "FROM sa‸les");
    expect(shown).toMatch(/^`sales`: table\n/);
    expect(shown).toMatch(/- `sources.customers`: by key \(customer_id/);
    expect(shown).toMatch(/\nday +DATE\n/);
    expect(await editor.hover(ranks, "‸SELECT")).toMatch(/- `sales`: whole \(models\/ranks.sql:1:12: /);
    expect(await editor.hover(sales, "FROM pa‸id")).toMatch(/^`paid`\n\n```sql\nid +INTEGER/);
    expect(await editor.hover(sales, "functions.gr‸oss")).toContain("functions.gross(net: Expr<Numeric>, rate = 1.25)");
  });

  test.each([
    [revenue, "FROM sa‸les", `${sales}:1`],
    ["models/everything.sql", "ingot.‸sales", `${sales}:1`],
    ["checks/positive.sql", "FROM ‸sales", `${sales}:1`],
    ["tests/sums.sql", "FROM ‸revenue", `${revenue}:1`],
    [sales, "sources.ord‸ers", `${orders}:1`],
    [sales, "‸c.größe", `${customers}:1`],
    [sales, "functions.gr‸oss", "functions/money.sql:2 gross"],
    [sales, "FROM pa‸id", `${sales}:1 paid`],
    [sales, "c.größe‸", `${customers}:4 größe`],
    [sales, "p.‸amount", `${orders}:5 amount`],
    [revenue, "sum(to‸tal)", `${sales}:4 total`],
    [revenue, "BY ‸customer_id", `${sales}:4 customer_id`],
    [ranks, "BY ‸total", `${sales}:4 total`],
  ])("the definition in %s of %s", async (path, around, place) => {
    expect(await editor.definition(path, around)).toBe(place);
  });

  test("references", async () => {
    const ofSales = [
      "checks/positive.sql:1 sales",
      "models/everything.sql:4 ingot.sales",
      `${revenue}:2 sales`,
      "tests/sums.sql:2 sales",
    ];
    expect(await editor.references(revenue, "FROM ‸sales")).toEqual(ofSales);
    expect(await editor.references(sales, "JO‸IN")).toEqual(ofSales);
    expect(await editor.references(orders, "raw.‸orders")).toEqual([`${sales}:2 sources.orders`]);
    expect(await editor.references("functions/money.sql", "gr‸oss")).toEqual([`${sales}:4 functions.gross`]);
    expect(await editor.references(sales, "WITH ‸paid", true)).toEqual([`${sales}:1 paid`, `${sales}:5 paid`]);
    expect(await editor.references(sales, "AS ‸total")).toEqual([
      "checks/positive.sql:1 total",
      `${ranks}:1 total`,
      `${revenue}:1 total`,
    ]);
    expect(await editor.references(orders, "am‸ount")).toEqual([`${sales}:2 amount`, `${sales}:4 amount`]);
    // The model's own customer_id is that of the orders.
    expect(await editor.references(customers, "customer‸_id")).toEqual([`${sales}:6 customer_id`]);
  });

  test("names are found beside mistakes, in unfinished SQL, and in a CTE that nothing reads", async () => {
    await editor.type(
      revenue,
      "WITH idle AS (SELECT day AS d FROM sales ORDER BY d)\nSELECT nope, sum(s.total FROM sales s WHERE",
    );
    expect(await editor.definition(revenue, "s.to‸tal")).toBe(`${sales}:4 total`);
    expect(await editor.definition(revenue, "BY ‸d")).toBe(`${revenue}:1 d`);
    expect(await editor.hover(revenue, "‸day")).toContain("day DATE");
    expect(await editor.definition(revenue, "no‸pe")).toBeNull();
    await editor.close(revenue);
  });

  test("a column in EXCLUDE is a reference, and a recursion names its own CTE", async () => {
    await editor.type(
      revenue,
      "WITH RECURSIVE r AS (SELECT 1 n UNION FROM r)\nSELECT s.* EXCLUDE (mark) FROM sales s, r",
    );
    expect(await editor.references(sales, "AS ‸mark")).toEqual([`${revenue}:2 mark`]);
    expect(await editor.references(revenue, "RECURSIVE ‸r")).toEqual([`${revenue}:1 r`, `${revenue}:2 r`]);
    await editor.close(revenue);
  });

  test("a generator stands for the SQL that it gives", async () => {
    const generator = "models/more.model.mjs";
    const files = {
      [generator]: "export const made = 'SELECT day FROM sales';",
      "models/last.sql": "SELECT day FROM made",
    };
    const other = await openEditor(tempProject({ ...native, ...files }));
    expect(await other.definition("models/last.sql", "‸day")).toBe(`${generator}:1`);
  });

  const ofOrders = ["id", "customer_id", "amount", "day"];
  test.each([
    ["SELECT o.‸ FROM sources.orders o", ofOrders],
    ["SELECT '😀', o.am‸ FROM sources.orders o", ofOrders],
    ["SELECT ‸ FROM sources.orders o", [...ofOrders, "o", "functions.gross"]],
    ["SELECT sum(o.‸ FROM sources.orders o GROUP", ofOrders],
    ["SELECT CASE WHEN o.‸\n  id AS x FROM sources.orders o WHERE id BETWEEN 1", ofOrders],
    ["SELECT * FROM sales s LEFT JOIN sources.orders o ON s.id = o.‸", ofOrders],
    ["SELECT * FROM sources.orders o WHERE EXISTS (SELECT 1 FROM sales s WHERE s.id = o.‸", ofOrders],
    ["SELECT o.‸ FROM sources.orders o USING SAMPLE 5", ofOrders],
    ["WITH a AS (SELECT o.‸ FROM sources.orders o", ofOrders],
    ["WITH a AS (SELECT id AS x, day + AS y FROM sales WHERE), b AS (SELECT a.‸ FROM a JOIN", ["x", "y"]],
    [
      "SELECT * FROM sources.orders JOIN (SELECT 1 AS x) t USING (‸)",
      [...ofOrders, "x", "orders", "t", "functions.gross"],
    ],
    ["SELECT * EXCLUDE (id, ‸) FROM sources.orders o", [...ofOrders, "o", "functions.gross"]],
    ["PIVOT sources.orders ON ‸", [...ofOrders, "orders", "functions.gross"]],
    [`SELECT '5"' AS inch, o.am‸ FROM sources.orders o`, ofOrders],
    ["SELECT u.‸ FROM sources.orders, unnest([id]) u(n) WHERE", ["n"]],
    ["SELECT t.‸ FROM (VALUES (1, 2)) t(p, q) WHERE", ["p", "q"]],
    ["WITH x AS (SELECT id, amount * 2 twice, 1 + FROM sources.orders WHERE) SELECT x.‸ FROM x", ["id", "twice"]],
    ["SELECT c.home.‸ FROM sources.customers c", ["city", "zip"]],
    ["SELECT nope, t.‸ FROM missing, (SELECT 1 AS one) t", ["one"]],
    ["---\ntags: [\n---\nSELECT o.‸ FROM sources.orders o", ofOrders],
    ["SELECT * FROM sources.‸", ["customers", "orders"]],
    ["SELECT * FROM sales JOIN ingot.sources.o‸", ["customers", "orders"]],
    [
      "WITH a AS (SELECT 1) SELECT * FROM ‸",
      ["a", "sources.customers", "sources.orders", "everything", "ranks", "sales", "functions.gross"],
    ],
    ["SELECT smelt.functions.‸ FROM sales", ["gross"]],
    ["SELECT id -- ‸\nFROM sales", []],
    ["SELECT 'a ‸' FROM sales", []],
    ["SELECT id AS ‸ FROM sales", []],
  ])("completion of %j", async (text, labels) => {
    expect(await editor.labels(revenue, text)).toEqual(labels);
  });

  test("a suggestion takes the place of the word, in quotes where it needs them", async () => {
    const done = `SELECT '😀', c."first name" FROM sources.customers c`;
    for (const word of ["fi‸", "‸", '"fi‸"', '"first n‸'])
      expect(await editor.accept(revenue, `SELECT '😀', c.${word} FROM sources.customers c`, "first name")).toBe(done);
    expect(await editor.accept(revenue, "SELECT grö‸x FROM sales", "größe")).toBe("SELECT größe FROM sales");
  });

  test("a broken input has the columns that it last had", async () => {
    await editor.type(sales, "SELECT (");
    expect(await editor.labels(revenue, "SELECT s.‸ FROM sales s")).toContain("total");
    expect(editor.complaints).toEqual([]);
  });
});

describe("a dbt project", () => {
  let editor: Awaited<ReturnType<typeof openEditor>>;
  beforeAll(async () => {
    editor = await openEditor(tempProject(dbt));
  });

  test("hover", async () => {
    expect(await editor.hover(revenue, "sum(to‸tal)")).toBe(
      "```sql\ntotal DOUBLE\n```\n\nFrom `sales.total`.\n\nOriginally from `raw.orders.cents`.",
    );
    expect(await editor.hover(revenue, "ref('sa‸les')")).toMatch(/- `raw.orders`: by key.*\n\n```sql\nmark +VARCHAR/);
    expect(await editor.hover(sales, "doll‸ars")).toContain("dollars(column, scale=100)");
    expect(await editor.hovered(sales, "p.cust‸omer_id")).toBe("customer_id");
  });

  test.each([
    [revenue, "‸ref('sales')", `${sales}:1`],
    ["models/paid.sql", "'ord‸ers'", "models/sources.yml:4"],
    [sales, "doll‸ars", "macros/money.sql:1 dollars"],
    [sales, "'ce‸nts'", "models/sources.yml:8 cents"],
    [sales, "from fi‸nal", `${sales}:2 final`],
    [revenue, "sum(‸total)", `${sales}:3 total`],
    ["models/latest.sql", "where ‸id", `${sales}:3 id`],
  ])("the definition in %s of %s", async (path, around, place) => {
    expect(await editor.definition(path, around)).toBe(place);
  });

  test("references", async () => {
    expect(await editor.references(sales, "{{ ref('pa‸id')")).toEqual([`${sales}:4 ref('paid')`]);
    expect(await editor.references(revenue, "'sa‸les'")).toEqual([
      "models/latest.sql:2 ref('sales')",
      `${revenue}:1 ref('sales')`,
      "tests/positive.sql:1 ref('sales')",
    ]);
    expect(await editor.references("macros/money.sql", "doll‸ars")).toEqual([`${sales}:3 dollars`]);
    expect(await editor.references("models/sources.yml", "ce‸nts")).toEqual([
      "models/paid.sql:2 cents",
      `${sales}:3 cents`,
    ]);
    expect(await editor.references(sales, "as ‸total")).toEqual([
      "models/latest.sql:2 total",
      `${revenue}:1 total`,
      "tests/positive.sql:1 total",
    ]);
  });

  const ofPaid = ["id", "customer_id", "cents"];
  test.each([
    ["select '😀', p.‸ from {{ ref('paid') }} p", ofPaid],
    ["select {{ dollars('cents') }}, max(p.c‸ from {{ source('raw', 'orders') }} as p where", ofPaid],
    ["select * from {{ ref('paid') }} p where p.‸", ofPaid],
    [
      "{{ config(materialized='incremental') }} select * from {{ ref('paid') }} p {% if is_incremental() %} where p.‸ {% endif %}",
      ofPaid,
    ],
    ["select p.‸ from {{ ref('paid') }} p join {{ ref('') }} n on true", ofPaid],
    ["select\n  ‸\n{%- if true %} {% endif %} from {{ source('raw', 'orders') }} o", [...ofPaid, "o"]],
    ["select * from {{ ref('‸", ["latest", "paid", "revenue", "sales"]],
    ["select * from {{ source('‸') }}", ["raw"]],
    ['select * from {{ source("raw", "o‸") }}', ["orders"]],
    ["select {{ shop.‸ }}", ["dollars"]],
  ])("completion of %j", async (text, labels) => {
    expect(await editor.labels(revenue, text)).toEqual(labels);
  });

  test("a source that is read by SQL has the columns of that, and forces a rebuild", async () => {
    const source = '      - {name: days, meta: {external_location: "(select 1 as n from range(3))"}}\n';
    await editor.type("models/sources.yml", dbt["models/sources.yml"] + source);
    expect(await editor.type(revenue, "select n from {{ source('raw', 'days') }}")).toEqual([]);
    expect(await editor.hover(revenue, "‸n from")).toContain("From `raw.days.n`.");
    expect(await editor.hover(revenue, "‸select")).toContain("whole (it reads files by their path)");
    expect(editor.codes("models/sources.yml")).toEqual([]);
  });

  test("a table is completed as a ref", async () => {
    expect(await editor.accept(revenue, "select * from sa‸", "sales")).toBe("select * from {{ ref('sales') }}");
    expect(await editor.accept(revenue, "select * from {{ ref('s‸') }}", "sales")).toBe(
      "select * from {{ ref('sales') }}",
    );
    expect(editor.complaints).toEqual([]);
  });
});
