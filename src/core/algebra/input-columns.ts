/** The lineage of one query, in terms of the columns of its inputs. Where it cannot be told exactly, it errs wide. */
import { closure } from "../graph.js";
import { outputsOf } from "../ir/build.js";
import type { Column, Expr, From, FromItem, Query } from "../ir/nodes.js";
import { clausesOf, columnsAmong, makesRows, queryOf, subexpressions } from "../ir/walk.js";
import { type ColumnName, columnKey } from "./column-graph.js";
import { isOnePiece, lineageOf, valuesOf } from "./lineage.js";

/** The input that a FROM item reads, if it is one. Besides a scan, that may be an inlined model. */
export type InputOf = (from: FromItem) => string | undefined;

export interface InputColumns {
  /** By position: those that an output column is computed from. */
  values(): (readonly ColumnName[])[];
  /** Those that decide which rows there are: in joins, filters, groups and the like. */
  rows(): ColumnName[];
  /** Those that these expressions of the query are computed from. */
  behind(exprs: readonly Expr[]): ColumnName[];
}

/** No expression gives the columns of text, so they rest on all that it reads. */
function valuesOrParts(query: Query, position?: number): Expr[] {
  if (query.kind === "set") return query.branches.flatMap((branch) => valuesOrParts(branch, position));
  if (query.kind !== "opaque") return valuesOf(query, position);
  return query.parts.flatMap((part) => (typeof part === "string" ? [] : valuesOrParts(part)));
}

function partsOf(node: Query | From, inputOf: InputOf): (Query | From)[] {
  if (node.kind === "select") return node.from ? [node.from] : [];
  if (node.kind === "set") return [...node.branches];
  if (node.kind === "recursive") return [node.anchor, node.step];
  if (node.kind === "join") return [node.left, node.right];
  const query = node.kind === "opaque" || inputOf(node) !== undefined ? undefined : queryOf(node);
  return query ? [query] : [];
}

function conditionsOf(node: Query | From): readonly Expr[] {
  if (node.kind === "join") return node.on ? [node.on] : [];
  if (node.kind === "generator") return node.args;
  if ("alias" in node) return [];
  const whole = isOnePiece(node) ? valuesOrParts(node) : [];
  if (node.kind !== "select") return whole;
  const orderBy = (node.limit ?? node.offset ?? node.distinct) ? node.orderBy : undefined;
  const multiplying = valuesOf(node).flatMap(subexpressions).filter(makesRows);
  return [...clausesOf({ ...node, items: [], orderBy }), ...multiplying, ...whole];
}

export function inputColumnsOf(root: Query, inputOf: InputOf): InputColumns {
  const { ownerOf, originsOf } = lineageOf(root);
  const deciding = (query: Query): Expr[] =>
    [...closure<Query | From>([query], (node) => partsOf(node, inputOf))].flatMap(conditionsOf);

  function operandsOf(expr: Expr, usual: Expr[]): readonly Expr[] {
    // The rows of a subquery make its value.
    if ("query" in expr) {
      const values = expr.kind === "exists" ? [] : valuesOrParts(expr.query);
      return [...usual, ...values, ...deciding(expr.query)];
    }
    const owner = expr.kind === "column" ? ownerOf(expr.column) : undefined;
    if (!owner || expr.kind !== "column") return usual;
    if (inputOf(owner) !== undefined) return [];
    const query = queryOf(owner);
    if (query) return valuesOrParts(query, owner.columns.indexOf(expr.column));
    return owner.kind === "generator" ? owner.args : usual;
  }

  function named(column: Column): ColumnName[] {
    const owner = ownerOf(column);
    const [node, query] = [owner && inputOf(owner), queryOf(owner)];
    // The reader of an inlined model may give its columns other names.
    const own = query && outputsOf(query)[owner?.columns.indexOf(column) ?? -1];
    return node === undefined ? [] : [{ node, column: (own ?? column).name }];
  }

  function behind(exprs: readonly Expr[]): ColumnName[] {
    const names = columnsAmong(originsOf(exprs, operandsOf)).flatMap(named);
    return [...new Map(names.map((name) => [columnKey(name), name])).values()];
  }

  return {
    behind,
    values: () => outputsOf(root).map((_, at) => behind(valuesOrParts(root, at))),
    rows: () => behind(deciding(root)),
  };
}
