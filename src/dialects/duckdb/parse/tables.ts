/** Finds the tables in a parse tree without adapting it, so that it also serves SQL that stays text. */
import type { TableMention } from "../../../core/syntax/parser.js";
import { sameName } from "../../../core/types.js";
import type { Ranges } from "./ranges.js";
import { partsOf, type RawQuery, type RawTable } from "./tree.js";

const fileEndings = [".csv", ".tsv", ".parquet", ".json", ".jsonl", ".ndjson", ".gz", ".zst"];

/** DuckDB reads `FROM 'x.csv'` as a table of that name, and looks for a file only when there is none. */
export const namesFile = ({ qualified_name: { path } }: RawTable): boolean =>
  path.length === 1 && fileEndings.some((ending) => path[0]?.toLowerCase().endsWith(ending));

const isQuery = (node: object): node is RawQuery => "cte_map" in node;
const isTable = (node: object): node is RawTable => "type" in node && node.type === "BASE_TABLE";

export const filesIn = (node: object): string[] =>
  isTable(node) && namesFile(node) ? [...node.qualified_name.path] : partsOf(node).flatMap(filesIn);

export const hasUnplacedTable = (node: object, ranges: Ranges): boolean =>
  (isTable(node) && !ranges.own(node)) || partsOf(node).some((part) => hasUnplacedTable(part, ranges));

export function tablesIn(root: RawQuery, text: string, ranges: Ranges): TableMention[] {
  // By position, because the parser copies some expressions, such as the operand of a simple CASE.
  const found = new Map<number, TableMention>();

  function mention(table: RawTable, ctes: readonly string[]): void {
    const { path } = table.qualified_name;
    const isCte =
      (path.length === 1 || sameName(path.slice(0, -1).join("."), "recurring")) &&
      ctes.some((name) => sameName(name, path.at(-1) ?? ""));
    const range = ranges.own(table);
    if (isCte || !range || namesFile(table)) return;
    const dotted = path.join(".");
    const start = text.startsWith(dotted, range.start) ? range.start : undefined;
    const name = start === undefined ? range : { start, end: start + dotted.length };
    found.set(range.start, { ...name, path, aliased: table.alias !== "" });
  }

  function visit(node: object, outer: readonly string[]): void {
    if (isTable(node)) mention(node, outer);
    let ctes = outer;
    if (!isQuery(node)) {
      for (const part of partsOf(node)) visit(part, ctes);
      return;
    }
    for (const { key, value } of node.cte_map.map) {
      visit(value, ctes);
      ctes = [...ctes, key];
    }
    for (const part of partsOf(node)) {
      const isStep = node.type === "RECURSIVE_CTE_NODE" && part === node.right;
      if (part !== node.cte_map) visit(part, isStep ? [...ctes, node.cte_name] : ctes);
    }
  }

  visit(root, []);
  return [...found.values()].sort((a, b) => a.start - b.start);
}
