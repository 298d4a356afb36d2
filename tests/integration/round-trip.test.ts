/** Queries give the same rows, names and types after they are parsed, resolved and printed. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, parse } from "node:path";
import { describe, expect, test } from "vitest";
import { isOpaque } from "../../src/core/ir/walk.js";
import { quoteName, quoteText } from "../../src/core/quote.js";
import { expectSameResult } from "../support/round-trip.js";
import { database, resolveSql } from "../support/sql.js";

const fixture = (name) => readFileSync(new URL(`../fixtures/${name}`, import.meta.url), "utf8");
const lines = (name) => fixture(name).split("\n").filter(Boolean);

async function roundTrip(connection, sql, { opaque = false, plain = sql, ordered = false } = {}) {
  const query = await resolveSql(connection, sql);
  expect(query.kind === "opaque" && !opaque ? query.reason.message : undefined).toBeUndefined();
  expect(isOpaque(query)).toBe(opaque);
  await expectSameResult(connection, query, plain, ordered);
}

describe("DuckDB's dialect", async () => {
  const connection = await database(
    `SET lambda_syntax = 'ENABLE_SINGLE_ARROW'; SET threads = 1; ${fixture("duckdb-syntax.schema.sql")}`,
  );

  const named = lines("duckdb-syntax.jsonl").map((line) => JSON.parse(line));
  test.each(named.filter(({ runnable }) => runnable))("$id", ({ id, sql }) =>
    roundTrip(connection, sql, { opaque: id === "pivot_dynamic" }),
  );

  const queries = (name) =>
    lines(name)
      .filter((line) => !line.startsWith("--"))
      .map((sql) => [sql]);
  test.for(queries("round-trip/resolved.sql"))("%s", ([sql]) => roundTrip(connection, sql));
  test.for(queries("round-trip/ordered.sql"))("in order: %s", ([sql]) => roundTrip(connection, sql, { ordered: true }));
  test.for(queries("round-trip/opaque.sql"))("as text: %s", ([sql]) => roundTrip(connection, sql, { opaque: true }));
});

// Each folder in INGOT_TPC_DIR holds queries/*.sql and, in data/, a Parquet or CSV file for each table.
const root = process.env.INGOT_TPC_DIR;
const suites = root ? readdirSync(root).filter((name) => existsSync(join(root, name, "queries"))) : [];

for (const suite of suites) {
  describe(suite, async () => {
    const files = (folder) => readdirSync(join(root, suite, folder)).map((name) => join(root, suite, folder, name));
    const tables = files("data").map(
      (path) => `CREATE TABLE ${quoteName(parse(path).name)} AS FROM ${quoteText(path)};`,
    );
    const connection = await database(`SET threads = 1; ${tables.join("\n")}`);
    for (const path of files("queries"))
      test(parse(path).name, () => roundTrip(connection, readFileSync(path, "utf8")));
  });
}
