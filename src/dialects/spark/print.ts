/** The IR as Spark SQL that gives the same values and types, or one error that holds every reason why it cannot. */
import { type Diagnostic, IngotError } from "../../core/diagnostic.js";
import { bindColumns, derived, selectAll } from "../../core/ir/build.js";
import { scanFilter } from "../../core/ir/clock.js";
import type { Column, Expr, FromItem, Query, Scan } from "../../core/ir/nodes.js";
import { mapScans } from "../../core/ir/walk.js";
import { printExpression, printStatement } from "../printer/printer.js";
import { lowering } from "./lower.js";
import { outlined } from "./outline.js";
import { withoutCollations } from "./rewrites/collations.js";
import { lowerRelations } from "./rewrites/index.js";
import { withoutUnreadColumns } from "./rewrites/unread.js";
import { spelling } from "./spelling.js";

function unlessRefused<T>(lower: (refusals: Diagnostic[]) => T): T {
  const refusals: Diagnostic[] = [];
  const lowered = lower(refusals);
  if (refusals.length === 0) return lowered;
  const place = ({ span, message }: Diagnostic): string => `${span?.file.path}:${span?.start}:${message}`;
  const distinct = [...new Map(refusals.map((refusal) => [place(refusal), refusal])).values()];
  throw new IngotError(distinct.sort((a, b) => (a.span?.start ?? 0) - (b.span?.start ?? 0)));
}

/** A scan's windows as a condition of its own, so that it is lowered like any other. */
function filtered(scan: Scan): FromItem {
  if (!scan.within) return scan;
  const inner: Scan = { ...scan, columns: bindColumns(scan.columns) };
  return {
    ...derived(selectAll({ ...inner, within: undefined }, scanFilter(inner)), scan.alias),
    columns: scan.columns,
  };
}

const readScans = (query: Query): Query => [filtered, withoutCollations].reduce(mapScans, withoutUnreadColumns(query));

export const lowerQuery = (query: Query): Query =>
  unlessRefused((refusals) =>
    lowering(refusals).query(lowerRelations(readScans(query), (refusal) => refusals.push(refusal))),
  );

export const sparkQuery = (query: Query): string => printStatement(outlined(lowerQuery(query)), spelling);

/** For a view, whose readers may put a condition on any column. */
export const sparkViewQuery = (query: Query): string => printStatement(lowerQuery(query), spelling);

export const sparkExpr = (expr: Expr, named?: ReadonlyMap<Column, string>): string =>
  printExpression(
    unlessRefused((refusals) => lowering(refusals).expr(expr)),
    spelling,
    named,
  );
