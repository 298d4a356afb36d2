/** Lowers every expression of a query to Spark's terms, and gathers all that cannot be lowered. */
import { type Diagnostic, failure, IngotError, type Span } from "../../core/diagnostic.js";
import { outputsOf } from "../../core/ir/build.js";
import type { ColumnRef, Expr, From, Ordering, Query } from "../../core/ir/nodes.js";
import { childrenOf, type Mapper, mapChildren, rewriter } from "../../core/ir/walk.js";
import { isInteger, typeText } from "../../core/types.js";
import { convert, toBoolean } from "./casts/convert.js";
import { lowerAggregate } from "./folds/aggregate.js";
import { lowerWindow } from "./folds/window.js";
import { lowerCall } from "./functions/index.js";
import { as, share } from "./native.js";
import { holds, isRandom } from "./rewrites/inspect.js";
import { refuse } from "./rule.js";
import { containsType, integerRange, sparkHolds, unheldType } from "./types.js";
import { equalityKey, equatesAlike, sortKey } from "./values/keys.js";

const isEquality = (op: string): boolean => !["<", "<=", ">", ">="].includes(op);

/** Spark 3.5 works the operand out once for each bound, so a random one is bound to a name first. */
function lowerBetween(node: Extract<Expr, { kind: "between" }>): Expr {
  const test = (operand: Expr): Expr => mapChildren({ ...node, operand }, sortKey);
  return holds([node.operand], isRandom) ? share([node.operand], test) : mapChildren(node, sortKey);
}

function lowerNode(node: Expr): Expr {
  switch (node.kind) {
    case "literal": {
      const [min, max] = integerRange(node.type);
      const value = isInteger(node.type) ? BigInt(node.value ?? 0) : 0n;
      return value < min || value > max ? refuse("an integer of 39 digits") : node;
    }
    case "call":
      return lowerCall(node);
    case "cast":
      return convert(node.operand, node.type, node.mode === "try" ? "try" : "strict");
    case "compare":
      return mapChildren(node, isEquality(node.op) ? equalityKey : sortKey);
    case "between":
      return lowerBetween(node);
    case "in":
      return mapChildren(node, equalityKey);
    case "and":
    case "or":
    case "not":
      return mapChildren(node, toBoolean);
    case "case":
      return {
        ...node,
        branches: node.branches.map(({ when, result }) => ({
          when: toBoolean(when),
          result: convert(result, node.type),
        })),
        otherwise: convert(node.otherwise, node.type),
      };
    case "aggregate":
      return as(lowerAggregate(node), node.type);
    case "window":
      return as(lowerWindow(node), node.type);
    case "any":
      return equatesAlike(node.operand.type) ? node : refuse("a subquery that compares intervals or maps");
    default:
      return node;
  }
}

const unheldColumn = ({ column, type, span }: ColumnRef): Diagnostic => ({
  code: "not-portable",
  message: `The column ${column.name} has the type ${typeText(type)}, which a model on Spark cannot read.`,
  help: "Leave it out of the query, or read a view or a copy that holds it as text.",
  span,
});

const byKey = (ordering: Ordering): Ordering => ({ ...ordering, expr: sortKey(ordering.expr) });

const comparesRows = (query: Query): boolean =>
  query.kind === "set" ? query.op !== "union" || !query.all : query.kind === "select" && query.distinct !== undefined;

function lowerClauses(query: Query): Query {
  if (query.kind === "opaque")
    throw failure({
      ...query.reason,
      code: "not-portable",
      severity: "error",
      message: `Only DuckDB can run this query. ${query.reason.message}`,
      help: "Write it another way, or keep this model on DuckDB.",
    });
  if (comparesRows(query) && outputsOf(query).some(({ type }) => containsType(type, ({ kind }) => kind === "MAP")))
    refuse("DISTINCT or a set operation over a map", "Compare map_entries() of it, or use DISTINCT ON or UNION ALL.");
  if (query.kind !== "select") return query;
  const { where, having, orderBy } = query;
  return {
    ...query,
    where: where && toBoolean(where),
    having: having && toBoolean(having),
    orderBy: orderBy?.map(byKey),
  };
}

function lowerFrom(from: From): From {
  if (from.kind === "scan" && from.relation.kind !== "table") {
    refuse("files that are read in place", "Load them into a table on Spark with `ingot copy`, or make them a seed.");
  }
  return from.kind === "join" && from.on ? { ...from, on: toBoolean(from.on) } : from;
}

/** Each refusal is added to `refusals`, and leaves its node as it was. */
export function lowering(refusals: Diagnostic[]): Mapper {
  function attempt<T extends { readonly span: Span }>(node: T, lower: (node: T) => T): T {
    try {
      return lower(node);
    } catch (error) {
      if (!(error instanceof IngotError)) throw error;
      refusals.push(...error.diagnostics.map((diagnostic) => ({ ...diagnostic, span: diagnostic.span ?? node.span })));
      return node;
    }
  }

  function expr(node: Expr): Expr {
    // A type that Spark lacks is reported once, where it first appears.
    if (childrenOf(node).some((child) => !sparkHolds(child.type))) return node;
    if (sparkHolds(node.type)) return attempt(node, lowerNode);
    refusals.push(node.kind === "column" ? unheldColumn(node) : unheldType(node.type, node.span));
    return node;
  }

  return rewriter({ expr, from: (from) => attempt(from, lowerFrom), query: (query) => attempt(query, lowerClauses) });
}
