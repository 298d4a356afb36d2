import { lineageOf } from "../algebra/lineage.js";
import { digest } from "../fingerprint.js";
import type { Query } from "../ir/nodes.js";
import { mapScans } from "../ir/walk.js";
import type { Assumptions } from "../model/project.js";
import { type Clock, codingKey } from "../time.js";

/** Hints for people, and where an input happens to be stored. */
const irrelevant = new Set(["span", "alias", "relation", "reason", "materialized"]);

/** A column that an input gains, and that the query does not read, is no change to the query. */
function withUsedColumns(query: Query): Query {
  const { used } = lineageOf(query);
  return mapScans(query, (scan) => ({ ...scan, columns: scan.columns.filter((column) => used.has(column)) }));
}

/**
 * The IR as JSON that depends on nothing but its meaning: a column or a CTE is the number of its first appearance.
 * It does not go through a printer, whose layout may change between releases.
 */
function canonical(query: Query): string {
  const seen = new Map<object, number>();
  function visit(node: unknown, key: string): unknown {
    if (typeof node !== "object" || node === null) return node;
    if (Array.isArray(node)) return node.map((each) => visit(each, key));
    const hasIdentity = key === "column" || key === "columns" || key === "params" || key === "cte";
    const known = hasIdentity ? seen.get(node) : undefined;
    if (known !== undefined) return known;
    if (hasIdentity) seen.set(node, seen.size);
    return Object.entries(node)
      .filter(([name, value]) => value !== undefined && !irrelevant.has(name) && !(key === "cte" && name === "name"))
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .concat("relation" in node && isText(node.relation) ? [["text", node.relation.sql]] : [])
      .map(([name, value]) => [name, visit(value, name)]);
  }
  return JSON.stringify(visit(withUsedColumns(query), ""));
}

const isText = (relation: unknown): relation is { readonly sql: string } =>
  typeof relation === "object" && relation !== null && "sql" in relation;

/** Changes when the rows that a model gives may change. Comments and layout do not count. */
export function codeHash(query: Query, clock?: Clock, assumptions?: Assumptions): string {
  const assumed = assumptions && [
    assumptions.determines.map(({ key, column }) => [key, column]),
    assumptions.waivers,
    assumptions.plausibleColumns,
    assumptions.fullScan,
    assumptions.ignoreChanges,
  ];
  return digest([
    canonical(query),
    clock && [clock.column, clock.grain, clock.eventTime, ...codingKey(clock)],
    assumed,
  ]);
}
