import { beforeAll, test } from "vitest";
import { checkEdit, edits, production } from "../support/review.js";

const env = { WAREHOUSE: "prod.duckdb", SCHEMA: "analytics" };
let restored: () => string;
beforeAll(async () => {
  restored = await production(`{type: duckdb, database: "\${WAREHOUSE}", schema: "\${SCHEMA}"}`, env);
});

test.each(Object.entries(edits))("both diffs foresee the run after %s", (_, edit) => checkEdit(restored(), edit, env));
