import { expect, test } from "vitest";
import { brokenContracts, selectByState } from "./state.js";

const column = { name: "id", data_type: "varchar(5)", description: "", constraints: [{ type: "not_null" }] };
const model = {
  ...{ resource_type: "model", raw_code: "select 1", fqn: ["p", "m"], unrendered_config: { materialized: "table" } },
  ...{ config: { materialized: "table", persist_docs: { columns: true } }, columns: { id: column } },
  ...{ contract: { enforced: true, checksum: "a" }, depends_on: { macros: ["macro.p.outer", "macro.dbt.cast"] } },
};
const manifest = (change = {}, texts = {}) => ({
  nodes: { m: { ...model, ...change } },
  macros: {
    "macro.p.outer": { macro_sql: "a", depends_on: { macros: ["macro.p.inner"] } },
    "macro.p.inner": { macro_sql: "b", depends_on: { macros: ["macro.p.outer"] } },
    ...texts,
  },
});
const parts = ["body", "configs", "relation", "persisted_descriptions", "macros", "contract"];

test.each([
  ["body", manifest({ raw_code: "select 2" })],
  ["configs", manifest({ unrendered_config: { materialized: "table", unique_key: null } })],
  ["relation", manifest({ unrendered_config: { materialized: "table", alias: "n" } })],
  ["persisted_descriptions", manifest({ columns: { id: { ...column, description: "Its key" } } })],
  ["macros", manifest({}, { "macro.p.inner": { macro_sql: "c" } })],
  ["contract", manifest({ contract: { enforced: true, checksum: "b" } })],
  [undefined, manifest({ unrendered_config: { materialized: "table", tags: ["x"] }, description: "Not kept" })],
  [undefined, manifest({}, { "macro.dbt.cast": { macro_sql: "dbt's own" } })],
])("an edit is seen by state:modified.%s alone", (part, current) => {
  const picks = (selector: string) => selectByState(current, manifest(), selector)?.has("m");
  expect(parts.filter((each) => picks(`modified.${each}`))).toEqual(part ? [part] : []);
  expect(["modified", "unmodified", "new", "old"].filter(picks)).toEqual([part ? "modified" : "unmodified", "old"]);
});

test("a contract breaks by what its readers lose", () => {
  const changes = (current) => brokenContracts(current, manifest(), "2026-03-01").flatMap((each) => each.changes);
  expect(changes(manifest({ columns: { id: { ...column, data_type: "VARCHAR(9)" }, more: column } }))).toEqual([]);
  expect(changes(manifest({ columns: { id: { ...column, data_type: "int", constraints: [] } } }))).toEqual([
    "id was varchar(5) and is int",
    "the not_null constraint of id is gone",
  ]);
  expect(changes({})).toEqual(["it was removed or disabled"]);
});
