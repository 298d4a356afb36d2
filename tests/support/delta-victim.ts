/** A process that replaces one partition and records it, and is killed just before or just after the commit. */

import { openDelta } from "../../src/backends/delta/backend.js";
import { loadAddon } from "../../src/backends/delta-files/addon.js";
import { nowhere } from "../../src/core/diagnostic.js";
import { cast, text } from "../../src/core/ir/build.js";
import { tableName } from "../../src/core/relation.js";
import { DAY } from "../../src/core/time.js";
import { types } from "../../src/core/types.js";

const [path = "", moment] = process.argv.slice(2);
const addon = loadAddon();
const { commit } = addon;
addon.commit = async (...args) => {
  if (moment === "after") await commit(...args);
  return process.kill(process.pid, "SIGKILL");
};

const backend = await openDelta(
  { type: "delta", name: "lake", schema: "main", path },
  { root: path, access: "write", holder: "the victim", lockTimeoutSeconds: 0, onWait() {} },
);
const table = tableName("main", "t");
const start = Date.UTC(2026, 3, 1);
const items = [
  { name: "day", expr: cast(text("2026-04-01"), types.DATE) },
  { name: "note", expr: text("victim") },
];
await backend.transaction(async (transaction) => {
  await transaction.write({
    kind: "replace-windows",
    table,
    clock: { name: "day", type: types.DATE },
    windows: [{ start, end: start + DAY }],
    query: { kind: "select", items, span: nowhere },
  });
  await transaction.putState("t", { document: "new", table });
});
