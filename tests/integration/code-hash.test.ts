/**
 * The code hashes that released versions stored. One that moves, as when a property of the IR is renamed, makes every
 * user's warehouse stale. So these values are never regenerated.
 */
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { partialsOf } from "../../src/compiler/partials.js";
import { codeHash } from "../../src/core/plan/code-hash.js";
import { openWorkspace } from "../../src/engine/commands/open.js";
import { writeFiles } from "../support/cli.js";
import { keyedProject, keyedQueries } from "../support/key-grain.js";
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

test.each([
  ["simple", "day", "day", "a1c3046cd615e6d6", "fc11573a7716f744"],
  ["compound", "seen_at", "day", "9a4ba47f249a8a1f", "62c5ccaa025506a7"],
  ["sets", "seen_at", "hour", "21c87e31ab23e67f", "57d8c665ee86b6b4"],
  ["filtered", "seen_at", "day", "968dcdb337f46a24", "a25943df4dbbda73"],
  ["more", "day", "day", "707d4255960ce1d4", "5fa139b4ac61e618"],
])("so do the fold and the partials of %s, over %s by %s", async (name, column, grain, fold, code) => {
  const { dir } = await keyedProject({ [name]: keyedQueries[name] });
  writeFiles(dir, { "models/events.yml": `timeseries: {partition_column: ${column}, granularity: ${grain}}` });
  const ws = await openWorkspace({ access: "read", projectDir: dir });
  const plan = await partialsOf(ws, ws.compiler.node(name)).finally(() => ws.close());
  expect([plan.fold, plan.unit.code]).toEqual([fold, code]);
});
