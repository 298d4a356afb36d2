/** What can be said of the lowering to Spark without a server. */
import { expect, test } from "vitest";
import { textOf } from "../../src/core/diagnostic.js";
import { clausesOf, nodesOf, subexpressions } from "../../src/core/ir/walk.js";
import { scalarKinds, types } from "../../src/core/types.js";
import { aggregates } from "../../src/dialects/spark/folds/table.js";
import { windows } from "../../src/dialects/spark/folds/window.js";
import { areas } from "../../src/dialects/spark/functions/index.js";
import { lacks } from "../../src/dialects/spark/needs.js";
import { sparkQuery } from "../../src/dialects/spark/print.js";
import { advice, byName } from "../../src/dialects/spark/rule.js";
import { sparkHolds, sparkType } from "../../src/dialects/spark/types.js";
import { blocks, databaseOfValues, fillRows, selecting } from "../support/expression-cases.js";
import { resolveSql } from "../support/sql.js";

const duckdb = await databaseOfValues();
const namesOf = ({ rules, nullAware }) => [...byName(rules), ...byName(nullAware)].map(([name]) => name);

test("every entry of the tables has a case that reads a column, and every case is translated", async () => {
  const seen = { call: new Set(), aggregate: new Set(), window: new Set() };
  for (const { from, groupBy, same, fails, stops } of blocks) {
    await fillRows(duckdb, from);
    const query = await resolveSql(duckdb, selecting([...same, ...fails, ...stops], groupBy));
    sparkQuery(query);
    const selects = nodesOf(query).queries.filter(({ kind }) => kind === "select");
    for (const node of selects.flatMap(clausesOf).flatMap(subexpressions)) {
      if (node.args?.length === 0 || subexpressions(node).some(({ kind }) => kind === "column"))
        seen[node.kind]?.add(node.name);
    }
  }
  // These have another name by the time a table is asked. They are listed for the manual.
  const renamed = {
    call: ["if", "ifnull", "current_timestamp", "localtimestamp"],
    aggregate: ["count_star"],
    window: ["first", "last"],
  };
  const missing = (tables, kind) =>
    tables.flatMap(namesOf).filter((name) => !seen[kind].has(name) && !renamed[kind].includes(name));
  expect([...missing(areas, "call"), ...missing([aggregates], "aggregate"), ...missing([windows], "window")]).toEqual(
    [],
  );
});

test("what cannot be kept is refused at its place", async () => {
  for (const { from, groupBy, refused } of blocks.filter(({ refused }) => refused.length > 0)) {
    await fillRows(duckdb, from);
    for (const expr of refused) {
      const query = await resolveSql(duckdb, selecting([expr], groupBy));
      const { diagnostics: [first] = [] } = await Promise.resolve(query)
        .then(sparkQuery)
        .catch((error) => error);
      expect(first?.code, expr).toBe("not-portable");
      expect(expr).toContain(textOf(first.span));
    }
  }
});

const code = (name) => `\`${name}\``;
const listed = (names) => names.toSorted().map(code).join(", ");
const table = (...rows) =>
  rows
    .toSpliced(
      1,
      0,
      rows[0].map(() => "---"),
    )
    .map((row) => `| ${row.join(" | ")} |`)
    .join("\n");

const introduction = `# Portability

<!-- Generated from the tables in src/dialects/spark: npx vitest run --project local spark-portability --update -->

Models are DuckDB SQL. For Spark, ingot writes SQL that gives the same values, column names and types, or refuses the
model and points at the expression. \`ingot check --portable spark\` lists every refusal in a project, without Java or a server,
and \`ingot transpile FILE\` prints the Spark SQL.

## What "the same" means

- Floats may differ by rounding, since sums run in another order and the two have their own \`exp\`, \`ln\` and \`sin\`.
- A NaN has no sign: as text it is \`nan\`, where plain DuckDB writes \`-nan\` for some. \`mode\` and map keys give 0.0 for -0.0.
- A \`CHAR(n)\` or \`VARCHAR(n)\` column is the text that is stored, with no padding, and a model's column takes no limit from it.
- A source column with one of Spark's collations, such as \`UTF8_LCASE\`, is plain text: \`'a'\` and \`'A'\` differ, as on DuckDB.
- What SQL leaves open stays open: ties, the order within \`list\` or \`string_agg\` without an ORDER BY, the order of
  \`list_distinct\`, and whether a part of an expression that the result does not need is worked out.
- A value that fails on DuckDB, such as an overflow or a bad cast, fails on Spark too, and \`TRY\` catches it on both.
- Time zones follow each engine's own copy of the zone database, and upper and lower case its own version of Unicode.

Spark has no answer for a few values that cannot be seen before the query runs. They stop the run, even in \`TRY\` or \`TRY_CAST\`:

- The text \`infinity\` as a date or a timestamp, a date with \`(BC)\`, a zone that Spark does not know, and \`epoch\` in \`strptime\`.
- A number from 2^63 up under the format \`f\`, and a backslash in a computed replacement of \`regexp_replace\`.
- Computed text cast to INTERVAL, unless it is spelled like \`1 day 2 hours\` or \`01:30:00\`.
- A computed JSON path with quotes or wildcards, or one that is a pointer, and \`$.*\` on an object with a key twice.

## Queries

QUALIFY, DISTINCT ON, \`GROUP BY ALL\`, grouping sets, star modifiers and \`COLUMNS\`, aliases in WHERE, UNION BY NAME, ASOF, semi
and anti joins, lateral joins, correlated subqueries, \`unnest\`, PIVOT with a list of values, UNPIVOT and recursive queries are
translated. All but the simplest correlated subqueries become joins, which read the outer tables twice. These are refused:

- A query that ingot keeps as text because it cannot analyse it, such as a PIVOT without a list, or one with COLLATE.
- Files that are read in place, as with \`read_parquet\`.
- A recursive query with UNION, or whose step reads the previous round twice, or in a subquery, an aggregate, a window, a
  LIMIT or the optional side of a join.
- An ASOF join with other conditions than equalities and one inequality.
- A subquery in the condition of an outer, semi or anti join that reads both sides.
- A correlated subquery that has to become a join, and refers to an outer MAP or to rows made with \`random()\`.
- DISTINCT, or a set operation other than UNION ALL, over a map.
- A schema or table name with anything but ASCII letters, digits and underscores.

## Versions

Every version from Spark 3.5 on is sent the same SQL. A run reads the server's version, and refuses these before it writes.
\`--portable spark\` allows them all, and \`--portable spark@3.5\` lists what that version lacks.`;

const typesAndCasts = `A HUGEINT holds 38 digits, and one more is an overflow. Enums, unions, fixed arrays, BIT, BIGNUM, VARIANT, TIMETZ and the
types in nanoseconds are refused. So is a source column of a type that only Spark has, in a model that reads it. A \`*\` in a
subquery or a CTE does not count unless its readers use that column.

CAST and TRY_CAST follow DuckDB: they round where Spark would cut, read the same spellings of numbers and times, and write
the same text. They are translated between numbers, booleans and text; between dates, timestamps and text; from any type to
text and JSON; from JSON to any type; and between lists, structs or maps of those. A cast from text to a list, a struct or a
map is refused: cast to JSON first. So is one from a list of JSON to JSON: use \`to_json\`.

## Functions

A function that is not listed is refused, never passed through. Operators go by DuckDB's names: \`~~\` is LIKE, \`~~*\` ILIKE,
\`~~~\` GLOB, and \`regexp_full_match\` SIMILAR TO.`;

/** The types that have another name on Spark, by that name, and then the rest. */
function typeTable(): string {
  const held = scalarKinds.filter((kind) => kind !== "NULL" && sparkHolds(types[kind]));
  const onSpark = (kind) => sparkType(types[kind]).replaceAll("`", "");
  const renamed = held.filter((kind) => onSpark(kind) !== kind);
  const rows = [...new Set(renamed.map(onSpark))].map((type) => [
    renamed.filter((kind) => onSpark(kind) === type).join(", "),
    code(type),
  ]);
  const same = held.filter((kind) => !renamed.includes(kind));
  return table(["Model", "On Spark"], ...rows, [`${same.join(", ")}, decimals, lists, structs, maps`, "The same"]);
}

test("docs/portability.md describes the tables", async () => {
  const all = [...areas, aggregates, windows];
  const page = [
    introduction,
    table(
      ["In a query", "Needs Spark", "Or"],
      ...lacks.map(({ what, since, instead }) => [what[0].toUpperCase() + what.slice(1), since, instead]),
    ),
    "## Types",
    typeTable(),
    typesAndCasts,
    table(
      ["Area", "Translated"],
      ...all.flatMap((area) => [
        [area.title, listed(namesOf(area)).replaceAll("|", "\\|")],
        ...(area.limits.length > 0 ? [["", `Limits: ${area.limits.join(" ")}`]] : []),
      ]),
    ),
    table(["Refused", "Instead"], ...Object.entries(advice).map(([names, help]) => [listed(names.split(" ")), help])),
  ];
  await expect(`${page.join("\n\n")}\n`).toMatchFileSnapshot("../../docs/portability.md");
});

test("twelve JSON keys take a third of what a Hive metastore on Derby holds of a view", async () => {
  await fillRows(duckdb, "FROM documents");
  const keys = Array.from({ length: 12 }, (_, i) => `j ->> 'k${i}'`);
  expect(sparkQuery(await resolveSql(duckdb, selecting(keys))).length).toBeLessThan(32_700 / 3);
});
