import { beforeAll, test } from "vitest";
import { checkEdit, edits, production } from "../support/review.js";

const env = { LAKE: "lake", SCHEMA: "analytics" };
let restored: () => string;
beforeAll(async () => {
  restored = await production(`{type: delta, path: "\${LAKE}", schema: "\${SCHEMA}"}`, env);
});

test.each(Object.entries(edits))("both diffs foresee the run after %s", (_, edit) => checkEdit(restored(), edit, env));
