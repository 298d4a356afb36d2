/** A project's functions and variables give what the same SQL, written out by hand, gives. */
import { describe, expect, test } from "vitest";
import { placeOf, textOf, wholeFile } from "../../src/core/diagnostic.js";
import { isOpaque, nodesOf } from "../../src/core/ir/walk.js";
import { expectSameResult } from "../support/round-trip.js";
import { database, frontEnd, resolveSql } from "../support/sql.js";

/** Each parameter is `name`, `name: Type` or `name: Type = default`. */
function define(name, params, body) {
  const file = (text) => wholeFile(`${name}.sql`, text);
  const param = (text) => {
    const [head, fallback] = text.split(" = ");
    const [paramName, type] = head.split(/: (.*)/);
    return { name: paramName, type, default: fallback === undefined ? undefined : file(fallback) };
  };
  return { name: `functions.${name}`, span: file(body), params: params.map(param), body: file(body) };
}

const functions = [
  define("net", ["gross: Expr<Numeric>", "rate: Expr<Numeric> = 0.2"], "gross * (1 - rate) -- after tax\n"),
  define("twice_net", ["gross"], "2 * smelt.functions.net(gross, rate => gross / 100)"),
  define("above", ["rows_in: TableExpr", "amt: Expr<Numeric>"], "SELECT rows_in.* FROM rows_in WHERE amt > 20"),
  define("both", ["a: TableExpr", "b: TableExpr"], "SELECT a.n AS first, b.n AS second FROM a, b"),
  define("counted", ["t"], "WITH base AS (SELECT 1 AS one) SELECT count(*) + max(one) AS n FROM t, base"),
  define("relay", ["source: TableExpr"], "SELECT * FROM smelt.functions.above(source, total)"),
  define("line", ["o"], "{o + 1 AS sku, [o, 2] AS parts, total}"),
  define("city", ["place: Expr<Struct<{city: Text}>>"], "place.city || place.city.upper()"),
  define("shift", ["day: Expr<Integer>", "date"], "{day: date::date + INTERVAL day DAY, d: extract(day FROM date)}"),
  define(
    "rollup",
    ["t: TableExpr", "key", "metrics: SelectItems<Agg> = ()"],
    "SELECT key, metrics FROM t GROUP BY key",
  ),
  define("top", ["t: TableExpr", "by_: OrderSpec", "n"], "SELECT id AS n FROM t ORDER BY by_ LIMIT n"),
  define(
    "joined",
    ["key"],
    "SELECT key, count(*) AS n FROM smelt.orders JOIN smelt.shop.days USING (key) GROUP BY key",
  ),
  define("tax.vat", [], "smelt.config.var('rate')::DOUBLE"),
  define("ping", ["x"], "smelt.functions.pong(x)"),
  define("pong", ["x"], "1 +\n  smelt.functions.ping(x)"),
  define("odd", ["a", "b: Expr<Numeric> = a + 1"], "a + b"),
  define("typo", ["x"], "x +\n  totl"),
  define("broken", ["x"], "x + FROM"),
];
const options = { functions, vars: { rate: "0.25", owner: "O'Neil -- x" } };

const connection = await database(`
  CREATE TABLE orders AS SELECT i::INT AS id, (i * 10)::INT AS total, DATE '2030-01-01' + (i % 2)::INT AS day,
    {city: 'c' || i} AS place FROM range(1, 6) t(i);
  CREATE SCHEMA shop; CREATE TABLE shop.days AS SELECT DATE '2030-01-01' AS day;
  CREATE MACRO plus_one(x) AS x + 1;`);

describe("inlining", () => {
  test.for([
    ["a default", "SELECT smelt.functions.net(total) n FROM orders", "SELECT total * 0.8::DECIMAL(12,1) n FROM orders"],
    [
      "named arguments",
      "SELECT ingot.functions.net(rate => 1 - 3, gross := id + 1,) n FROM orders",
      "SELECT (id + 1) * 3 n FROM orders",
    ],
    [
      "an address without a prefix",
      "SELECT functions.net(functions.net(id, 2), 3) n FROM orders",
      "SELECT id * 2 n FROM orders",
    ],
    [
      "a call in a body",
      "SELECT smelt.functions.twice_net(total) n FROM orders",
      "SELECT 2 * (total * (1 - total / 100)) n FROM orders",
    ],
    ["a table", "FROM smelt.functions.above(rows_in => smelt.orders, amt => total)", "FROM orders WHERE total > 20"],
    [
      "a subquery",
      "SELECT x.n FROM smelt.functions.above((SELECT id AS n FROM orders), n * 6) AS x",
      "SELECT id n FROM orders WHERE id > 3",
    ],
    [
      "a table passed on",
      "WITH source AS (FROM orders WHERE id < 5) FROM smelt.functions.relay(source)",
      "FROM orders WHERE id IN (3, 4)",
    ],
    [
      "tables named like each other's parameters",
      "WITH a AS (SELECT 1 n), b AS (SELECT 2 n) FROM smelt.functions.both(b, a)",
      "SELECT 2 AS first, 1 AS second",
    ],
    [
      "a CTE named like one of the body",
      "WITH base AS (FROM orders) FROM smelt.functions.counted(base)",
      "SELECT 6::BIGINT n",
    ],
    [
      "a spread struct",
      "SELECT id, smelt.functions.line(id).* FROM orders",
      "SELECT id, id + 1 sku, [id, 2] parts, total FROM orders",
    ],
    ["a field of a result", "SELECT smelt.functions.line(id).sku AS s FROM orders", "SELECT id + 1 s FROM orders"],
    [
      "a field of an argument",
      "SELECT smelt.functions.city(place) a, smelt.functions.city({city: 'x'}) b FROM orders",
      "SELECT 'c' || id || 'C' || id a, 'xX' b FROM orders",
    ],
    [
      "parameters named like keywords",
      "SELECT smelt.functions.shift(id, day) s FROM orders",
      "SELECT {day: day + to_days(id), d: day(day)} s FROM orders",
    ],
    [
      "PASSING",
      "FROM smelt.functions.rollup(orders, day) PASSING metrics AS (sum(total) AS s, count(*) n) r",
      "SELECT day, sum(total) s, count(*) n FROM orders GROUP BY day",
    ],
    ["an empty fragment", "FROM smelt.functions.rollup(orders, day)", "SELECT DISTINCT day FROM orders"],
    ["an ordering", "FROM smelt.functions.top(orders, (day DESC, id DESC), 1 + 1)", "SELECT unnest([5, 3]) n"],
    ["a column for USING", "FROM smelt.functions.joined(day)", "SELECT DATE '2030-01-01' AS day, 2::BIGINT n"],
    [
      "variables",
      "SELECT smelt.functions.tax.vat() v, smelt.config.var('owner') o;",
      "SELECT 0.25::DOUBLE v, 'O''Neil -- x' o",
    ],
    [
      "as_struct",
      "SELECT smelt.as_struct(o EXCEPT day, place) s FROM orders o",
      "SELECT {id: id, total: total} s FROM orders",
    ],
    [
      "calls in comments and strings",
      "SELECT 'smelt.functions.x(' a, functions.net(1, 0) b /* smelt.functions.y( */",
      "SELECT 'smelt.functions.x(' a, 1 b",
    ],
  ])("%s", async ([, sql, plain]) => {
    const query = await resolveSql(connection, sql, options);
    expect(isOpaque(query)).toBe(false);
    await expectSameResult(connection, query, plain);
  });

  test.for([
    ["SELECT plus_one(smelt.functions.net(id, 0)) n FROM smelt.orders; -- é", "SELECT id + 1 n FROM orders"],
    [
      "PIVOT smelt.functions.above(smelt.orders, total) ON day USING count(*) GROUP BY id",
      "PIVOT (FROM orders WHERE id > 2) ON day USING count(*) GROUP BY id",
    ],
    [
      "SELECT smelt.functions.line(orders.id).* FROM smelt.orders LIMIT 100%",
      "SELECT id + 1 sku, [id, 2] parts, total FROM orders",
    ],
  ])("also in SQL that stays text: %s", async ([sql, plain]) => {
    const query = await resolveSql(connection, sql, options);
    expect(query.kind).toBe("opaque");
    await expectSameResult(connection, query, plain);
  });

  test("a node of a body has its place in the function's file, and an argument in the caller's", async () => {
    const { exprs } = nodesOf(
      await resolveSql(connection, "FROM smelt.functions.above(orders, (id + 1) * 9)", options),
    );
    const [{ span, left }] = exprs.filter(({ kind }) => kind === "compare");
    expect([placeOf(span), textOf(span)]).toEqual(["above.sql:1:37", "amt > 20"]);
    expect([placeOf(left.span), textOf(left.span)]).toEqual(["model.sql:1:36", "(id + 1) * 9"]);
  });
});

test("references go through calls and leave out CTEs and files", async () => {
  const sql = `WITH orders AS (FROM orders), b AS (FROM smelt.shop.daily#cleaned c)
    PIVOT (FROM smelt.functions.joined(day), orders, b, 'x.csv', smelt.functions.relay(smelt.sources.raw.events) r) ON day`;
  const found = await (await frontEnd()).references(wholeFile("model.sql", sql), options);
  expect(found.map(({ path, cte, span }) => [path.join("."), cte, placeOf(span)])).toEqual([
    ["orders", undefined, "model.sql:1:22"],
    ["smelt.shop.daily", "cleaned", "model.sql:1:42"],
    ["smelt.orders", undefined, "joined.sql:1:32"],
    ["smelt.shop.days", undefined, "joined.sql:1:50"],
    ["smelt.sources.raw.events", undefined, "model.sql:2:88"],
  ]);
});

describe("mistakes", () => {
  const diagnose = (sql, extra = {}) =>
    resolveSql(connection, sql, { ...options, ...extra }).then(
      () => [],
      (error) => error.diagnostics.map(({ code, span }) => `${code} ${placeOf(span)}`),
    );

  test.for([
    ["SELECT smelt.functions.nett(1)", "unknown-function model.sql:1:8"],
    ["SELECT smelt.functions.net()", "missing-argument model.sql:1:8"],
    ["SELECT smelt.functions.net(1, 2, 3)", "unknown-argument model.sql:1:34"],
    ["SELECT smelt.functions.net(1, rat => 2)", "unknown-argument model.sql:1:31"],
    ["SELECT smelt.functions.net(1, gross => 2)", "duplicate-argument model.sql:1:31"],
    ["SELECT smelt.functions.net(place.city) FROM orders", "argument-type model.sql:1:28"],
    ["SELECT smelt.functions.net(totl) FROM orders", "unknown-column model.sql:1:28"],
    ["SELECT smelt.functions.net(1", "syntax-error model.sql:1:27"],
    ["SELECT smelt.functions.typo(id) FROM orders", "unknown-column typo.sql:2:3"],
    ["SELECT smelt.functions.broken(1)", "syntax-error broken.sql:1:5"],
    ["SELECT smelt.functions.ping(1)", "recursive-function pong.sql:2:3"],
    ["SELECT smelt.functions.odd(1)", "bad-default odd.sql:1:1"],
    ["SELECT smelt.config.var('constructor')", "unknown-variable model.sql:1:25"],
    ["SELECT smelt.config.var('a' || 'b')", "bad-variable model.sql:1:8"],
  ])("%s", async ([sql, expected]) => expect(await diagnose(sql)).toEqual([expected]));

  const chain = (length, body) =>
    Array.from({ length }, (_, at) => define(`f${at}`, ["x"], at === length - 1 ? "x" : body(`functions.f${at + 1}`)));

  test.for([
    ["nested too deep", chain(600, (next) => `${next}(x)`)],
    ["doubling its calls", chain(40, (next) => `${next}(x) + ${next}(x)`)],
    ["doubling its argument", chain(40, (next) => `${next}(x + x)`)],
  ])("a chain of functions %s", async ([, chained]) => {
    expect(await diagnose("SELECT functions.f0(1)", { functions: chained })).toEqual([
      expect.stringMatching(/^too-large/),
    ]);
  });
});
