import { expect, test } from "vitest";
import { wholeFile } from "./diagnostic.js";
import { graphOf } from "./graph.js";
import { selectNodes } from "./selectors.js";

function selector(format, rows) {
  const nodes = rows.map(([name, path, , tags = [], strategy = "view"]) => {
    const kind = path.endsWith(".yml") ? "source" : "model";
    return { kind, name, tags, span: wholeFile(path, ""), strategy: { kind: strategy } };
  });
  const project = { format, name: "shop", nodes, checks: [{ name: "a_check" }], tests: [] };
  const graph = graphOf(new Map(rows.map(([name, , inputs]) => [name, inputs])));
  return (select, more = {}) => selectNodes(project, graph, { select, ...more }).join(" ");
}

const native = selector("native", [
  ["sources.raw.e", "models/sources/raw/e.yml", []],
  ["dim", "models/dim.sql", []],
  ["silver.a", "models/silver/a.sql", ["sources.raw.e"], ["daily"], "partition"],
  ["silver.b", "models/silver/b.sql", ["silver.a", "dim"]],
  ["gold.c d", "models/gold/c d.sql", ["silver.b"], ["daily"]],
]);

test.each([
  [[], "dim sources.raw.e silver.a silver.b gold.c d"],
  [["smelt.Silver.A"], "silver.a"],
  [["+silver.a"], "sources.raw.e silver.a"],
  [["silver.a+"], "silver.a silver.b gold.c d"],
  [["1+silver.b"], "dim silver.a silver.b"],
  [["sources.raw.e+1"], "sources.raw.e silver.a"],
  [["@silver.a"], "dim sources.raw.e silver.a silver.b gold.c d"],
  [["gold.c d", "dim silver.a"], "dim silver.a gold.c d"],
  [["tag:daily,silver.*"], "silver.a"],
  [["silver"], "silver.a silver.b"],
  [["./models/silver/", "dim.sql"], "dim silver.a silver.b"],
  [["source:raw+1"], "sources.raw.e silver.a"],
  [["config.materialized:incremental"], "silver.a"],
  [["tag:none", "x*", "a_check"], ""],
])("%j", (select, expected) => {
  expect(native(select)).toBe(expected);
});

test("exclusions come last, and a scope completes short names", () => {
  expect(native(["+b"], { exclude: ["+a"], scope: "silver" })).toBe("dim silver.b");
});

test.each([
  ["b", "unknown-model", "Did you mean silver.b?"],
  ["tags:x", "bad-selector", "Did you mean tag?"],
  ["tag:", "bad-selector", "value"],
  ["++dim", "bad-selector", "Write a name"],
  ["", "bad-selector", "Write a name"],
])("%j is a mistake", (text, code, help) => {
  const diagnostics = [expect.objectContaining({ code, help: expect.stringContaining(help) })];
  expect(() => native([text])).toThrow(expect.objectContaining({ kind: "usage", diagnostics }));
});
