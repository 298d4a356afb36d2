import { expect, test } from "vitest";
import { cutShortSuite, model, namesSuite, type Place, project } from "../support/names-suite.js";

const onLake: Place = { target: (schema) => `{type: delta, path: lake, schema: ${schema}}`, prefix: () => "s" };

namesSuite(onLake);
cutShortSuite(onLake, [1, 2, 3, 5, 8, 11, 14, 16, 17, 19, 22, 30]);

test("a lake runs only queries as hooks, and says so before it writes", async () => {
  const hooked = (hook: string) => ({
    "models/m.sql": model(`materialization: table\npost_hook: ${hook}`, "SELECT 1 AS n"),
  });
  const p = await project(onLake, hooked("CREATE TABLE log (n INT)"));
  await p.refused(/post_hook of m is no query, and dev is a lake/, "run", "--dry-run");
  p.write(hooked("SELECT error('no ' || n) FROM {{ this }}"));
  await p.refused(/post_hook of m failed: .*no 1/, "run");
  p.write(hooked("{origin: CREATE TABLE log (n INT)}"));
  expect(await p.statuses()).toEqual({ m: "ran" });
});

test("prune leaves what the project still reads in a lake, through a view too", async () => {
  const table = model("materialization: table", "SELECT 1 AS n");
  const removed = {
    "models/read.sql": table,
    "models/behind.sql": table,
    "models/v.sql": "FROM behind",
    "models/gone.sql": table,
  };
  const p = await project(onLake, removed);
  await p.ok("run");
  p.remove(...Object.keys(removed));
  p.write({ "models/m.sql": "FROM s.read", "models/sources/v.yml": "name: s.v" });
  expect((await p.ok("prune", "--yes", "--json")).json.tables).toMatchObject([{ table: "s.gone" }]);
  expect(await p.column("FROM s.read UNION ALL FROM s.v")).toEqual([1, 1]);
});
