/** What is said about Spark without a server. */
import { expect, test } from "vitest";
import { copyExample, ingot, ingotOk, ingotWith, tempProject } from "../support/cli.js";

const project = {
  "ingot.yml": "name: p\ntargets: {dev: {type: duckdb, database: dev.duckdb}}",
  "models/fine.sql": "---\nmaterialization: table\n---\nSELECT 1 AS id, 'a' AS g",
  "models/hashed.sql": "SELECT hash(id) AS h,\n  hash(g) AS k FROM fine",
  "models/paired.sql": "FROM fine POSITIONAL JOIN hashed",
  "models/odd-name.sql": "FROM fine",
};

test.each(["web_analytics", "flights"])("the example %s is portable before anything is built", async (name) => {
  expect((await ingotOk(copyExample(name), "check", "--portable", "spark", "--json")).json.portable).toBe(true);
});

test("check --portable gives every finding at once, each with its place", async () => {
  const { code, json, stderr } = await ingot(tempProject(project), "check", "--portable", "spark", "--json");
  expect(code).toBe(1);
  expect(json.models.filter(({ portable }) => portable).map(({ name }) => name)).toEqual(["fine"]);
  expect(json.diagnostics.map((each) => each.code)).toEqual(Array(4).fill("not-portable"));
  for (const place of ["hashed.sql:1:8", "hashed.sql:2:3", "paired.sql:1:6", "odd-name.sql:1:1"])
    expect(stderr).toContain(place);
});

test("transpile knows the project's tables, and reads a model's file or stdin", async () => {
  const dir = tempProject(project);
  const stdin = "FROM fine QUALIFY row_number() OVER (PARTITION BY g ORDER BY id) = 1";
  const { stdout } = await ingotWith({ stdin }, dir, "transpile", "--to", "spark");
  expect(stdout).toContain("`main`.`fine`");
  expect(stdout).not.toContain("QUALIFY");
  expect((await ingotOk(dir, "transpile", "--to", "spark", "models/fine.sql")).stdout).toMatch(/^SELECT/);
  const refused = await ingot(dir, "transpile", "--to", "spark", "models/hashed.sql");
  expect([refused.code, refused.stdout]).toEqual([1, ""]);
});

test("transpile needs no project", async () => {
  const { json } = await ingotWith(
    { stdin: "SELECT 'a' AS \"b c\"" },
    tempProject(),
    "transpile",
    "--to",
    "spark",
    "--json",
  );
  expect(json.sql).toBe("SELECT 'a' AS `b c`");
});
