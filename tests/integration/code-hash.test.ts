/**
 * The code hashes that released versions stored. One that moves, as when a property of the IR is renamed, makes every
 * user's warehouse stale. So these values are never regenerated.
 */
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { codeHash } from "../../src/core/plan/code-hash.js";
import { database, resolveSql } from "../support/sql.js";

const fixture = (name) => readFileSync(new URL(`../fixtures/${name}`, import.meta.url), "utf8");
const connection = await database(`SET lambda_syntax = 'ENABLE_SINGLE_ARROW'; ${fixture("duckdb-syntax.schema.sql")}`);

test("each query keeps its hash", async () => {
  const golden = fixture("code-hashes.txt").trimEnd().split("\n");
  const found = [];
  for (const sql of golden.map((line) => line.slice(line.indexOf(" ") + 1)))
    found.push(`${codeHash(await resolveSql(connection, sql))} ${sql}`);
  expect(found).toEqual(golden);
});

test("so does a query with a clock and assumptions", async () => {
  const query = await resolveSql(connection, "SELECT day, ts, id FROM events");
  const assumptions = {
    determines: [{ key: "id", column: "day" }],
    waivers: ["limit"],
    plausibleColumns: ["ts"],
    fullScan: ["users"],
    ignoreChanges: ["prices"],
  };
  expect(codeHash(query, { column: "day", grain: "day", eventTime: "ts" }, assumptions)).toBe("3d785802e8cb64a9");
});
