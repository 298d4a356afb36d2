import { beforeAll, expect, test } from "vitest";
import { ingot, ingotWith } from "../support/cli.js";
import { apply, checkEdit, checkout, edits, production, shop } from "../support/review.js";

const env = { WAREHOUSE: "prod.duckdb", SCHEMA: "analytics" };
let restored: () => string;
beforeAll(async () => {
  restored = await production(`{type: duckdb, database: "\${WAREHOUSE}", schema: "\${SCHEMA}"}`, env);
});

test.each(Object.entries(edits))("both diffs foresee the run after %s", (_, edit) => checkEdit(restored(), edit, env));

const markdown = async (dir) =>
  (await ingot(checkout(dir), "diff", "--against", "production.json", "--format", "markdown")).stdout;

test.each([
  ["events", "granularity: day", "granularity: month"],
  ["stamps", "Asia/Tokyo", "America/New_York"],
])("each refusal after a new clock for %s is foreseen, or named as a risk", async (source, from, to) => {
  const dir = restored();
  apply(dir, { [`sources/${source}.yml`]: [from, to] });
  const { models } = (await ingotWith({ env }, dir, "diff", "--json")).json;
  const [flags, [caution]] = [models.flatMap(({ needs }) => needs), (await markdown(dir)).split("###")];
  expect(flags).not.toEqual([]);
  expect(flags.filter((flag) => !caution.includes(flag))).toEqual([]);
});

test("the comment says how to carry on the history that a rename leaves behind", async () => {
  const dir = restored();
  apply(dir, { "models/local.sql": null, "models/tokyo.sql": shop("")["models/local.sql"] });
  expect(await markdown(dir)).toContain("renamed_from: local");
});
