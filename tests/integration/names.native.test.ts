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
