import { textOf } from "../diagnostic.js";
import type { Expr } from "../ir/nodes.js";

/** An expression as a message calls it. */
export const nameOf = (expr: Expr): string =>
  expr.kind === "column" ? expr.column.name : textOf(expr.span).replaceAll(/\s+/g, " ");
