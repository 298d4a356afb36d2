import { beforeAll, test } from "vitest";
import { checkEdit, edits, production } from "../support/review.js";

const env = { LAKE: "lake", SCHEMA: "analytics" };
let restored: () => string;
beforeAll(async () => {
  restored = await production(`{type: delta, path: "\${LAKE}", schema: "\${SCHEMA}"}`, env);
});

// Those that read the lake in another way than the rest.
const chosen = /added|wider|over kept partitions|seed|view to|removed models|type of a merge|schema for/;

test.each(Object.entries(edits).filter(([name]) => chosen.test(name)))(
  "both diffs foresee the run after %s",
  (_, edit) => checkEdit(restored(), edit, env),
);
