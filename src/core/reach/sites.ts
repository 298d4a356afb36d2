/** Follows a time down to where it is read. */
import { type Definition, definitionsAt, dependsOnlyOn, type Lineage } from "../algebra/lineage.js";
import type { Expr, Query, Scan } from "../ir/nodes.js";
import { childrenOf, columnsAmong, subexpressions } from "../ir/walk.js";
import { memoized } from "../memo.js";
import { isTemporal } from "../types.js";
import type { ColumnRanges } from "./constants.js";
import { isClosed } from "./distance.js";
import { moveOf } from "./moves.js";

/** An expression over one row of a stored table. */
export interface Site {
  readonly scan: Scan;
  readonly expr: Expr;
}

/** Where a value is read, apart from casts, truncations, MIN and MAX on the way. */
export function sitesIn({ ownerOf, definitionsOf }: Lineage): (expr: Expr) => readonly Site[] {
  const sitesOf: (expr: Expr) => readonly Site[] = memoized((expr) => {
    const [owner] = columnsAmong(subexpressions(expr)).map(ownerOf);
    if (owner?.kind === "scan" && dependsOnlyOn(expr, owner.columns)) return [{ scan: owner, expr }];
    if (expr.kind === "cast") return sitesOf(expr.operand);
    const isExtreme =
      expr.kind === "aggregate" && (expr.name === "min" || expr.name === "max") && isTemporal(expr.type);
    if (isExtreme || (expr.kind === "call" && expr.name === "date_trunc")) return expr.args.flatMap(sitesOf);
    const definitions = expr.kind === "column" ? definitionsOf(expr.column) : [];
    return [...new Set(definitions?.flatMap((definition) => sitesOf(definition.expr)))];
  });
  return sitesOf;
}

/** The expression at which a column of the query stops following a time of this scan, if it is made from the scan. */
export function lastTimeIn(
  query: Query,
  position: number,
  scan: Scan,
  lineage: Lineage,
  ranges: ColumnRanges,
): Expr | undefined {
  const among = (definitions: readonly Definition[] = []): Expr | undefined =>
    definitions.map(({ expr }) => below(expr)).find(Boolean);
  const below: (expr: Expr) => Expr | undefined = memoized((expr) => {
    if (expr.kind === "column")
      return lineage.ownerOf(expr.column) === scan ? expr : among(lineage.definitionsOf(expr.column));
    const move = moveOf(expr, ranges);
    if (move && isClosed(move.band)) return below(move.operand);
    return childrenOf(expr).some(below) ? expr : undefined;
  });
  return among(definitionsAt(query, position));
}
