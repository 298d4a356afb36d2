import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ingot, spawnIngot, tempProject } from "../../support/cli.js";

const project = (path: string) =>
  tempProject({
    "ingot.yml": `name: p\ntargets:\n  dev: {type: duckdb, database: dev.duckdb}\n  lake: {type: delta, path: "${path}"}\n`,
    "models/one.sql": "SELECT 1 AS n",
  });

test("a command that needs the addon names a script that builds it, and other commands do without", async () => {
  const dir = project("lake");
  const run = async (...args: string[]) =>
    (await spawnIngot(dir, args, { env: { INGOT_DELTA_ADDON: join(dir, "absent.node") } })).done;
  const { code, json } = await run("run", "--target", "lake", "--json");
  expect([code, json.diagnostics[0].code]).toEqual([1, "addon-missing"]);
  expect(existsSync(/node "(.*)"/.exec(json.diagnostics[0].help)?.[1] ?? "")).toBe(true);
  expect(existsSync(join(dir, "lake"))).toBe(false);
  expect((await run("run", "--target", "dev")).code).toBe(0);
});

test("a lake in another store than S3 is refused, and so is vacuuming a DuckDB file", async () => {
  const remote = await ingot(project("gs://bucket/lake"), "vacuum", "--target", "lake");
  expect([remote.code, remote.stderr]).toEqual([2, expect.stringContaining("local or in S3")]);
  const wrong = await ingot(project("lake"), "vacuum", "--target", "dev");
  expect([wrong.code, wrong.stderr]).toEqual([2, expect.stringContaining("Only a delta target")]);
});
