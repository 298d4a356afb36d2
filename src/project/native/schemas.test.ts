import { expect, test } from "vitest";
import * as z from "zod";
import { modelSchema, projectSchema, seedSchema, sourceSchema } from "./schemas.js";

// After changing a validator, rewrite the files with `npx vitest run --project local schemas --update`.
test.each([
  ["ingot", "ingot.yml", projectSchema],
  ["model", "The frontmatter of an ingot model", modelSchema],
  ["source", "An ingot source", sourceSchema],
  ["seed", "The YAML beside an ingot seed", seedSchema],
])("schemas/%s.schema.json is what the validator accepts", async (name, title, schema) => {
  const json = { title, ...z.toJSONSchema(schema, { io: "input", target: "draft-7" }) };
  await expect(`${JSON.stringify(json, null, 2)}\n`).toMatchFileSnapshot(`../../../schemas/${name}.schema.json`);
});
