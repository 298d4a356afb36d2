/** What stands in for the parts of a query that hold a mistake, while the rest is searched for more. */
import { IngotError, type Span } from "../diagnostic.js";
import { literal } from "../ir/build.js";
import type { Expr, Item, Select } from "../ir/nodes.js";
import { subexpressions } from "../ir/walk.js";
import type { Field, SqlType } from "../types.js";

export const brokenType: SqlType = { kind: "OTHER", text: "<broken>" };

/** Of a column that stands for any number of columns of any names. A star passes it on like any other. */
const restType: SqlType = { kind: "OTHER", text: "<unknown columns>" };

export const isBroken = (type: SqlType): boolean => type === brokenType || type === restType;
export const holdsBroken = (expr: Expr): boolean => subexpressions(expr).some(({ type }) => isBroken(type));

/** Whether there may be more columns than these. */
export const isOpen = (columns: readonly (Field | Item)[]): boolean =>
  columns.some((column) => ("expr" in column ? column.expr : column).type === restType);

export const brokenExpr = (): Expr => literal(null, brokenType);
export const unknownItems = (): Item[] => [{ name: "*", expr: literal(null, restType) }];
export const brokenQuery = (span: Span): Select => ({ kind: "select", items: unknownItems(), span });

/** Gives up on a part of the query because of a mistake that is reported elsewhere. */
export const followOn = (): IngotError => new IngotError([]);
