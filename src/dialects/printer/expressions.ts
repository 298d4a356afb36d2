/** The expressions that every dialect spells alike. */
import type { Case, Expr, FrameEdge, Logical, Ordering, Query, WindowCall } from "../../core/ir/nodes.js";
import type { Printer } from "./dialect.js";
import { atLeast, atom, BREAK, binds, block, fits, indent, lines, type Printed, words } from "./layout.js";

export const printList = (exprs: readonly Expr[], printer: Printer): string =>
  exprs.map((expr) => printer.expr(expr).text).join(", ");

/** An operand that the engine coerces in the way that the IR records. */
export const coerced = (expr: Expr, printer: Printer): Printed =>
  printer.expr(
    printer.dialect.castsImplicitly && expr.kind === "cast" && expr.mode === "implicit" ? expr.operand : expr,
  );

export const direction = ({ descending, nullsFirst }: Ordering): string =>
  `${descending ? "DESC " : ""}NULLS ${nullsFirst ? "FIRST" : "LAST"}`;

/** `ORDER BY ...` inside a call or a window, or nothing. */
export const printOrderings = (orderings: readonly Ordering[], printer: Printer): string | undefined =>
  orderings.length === 0
    ? undefined
    : `ORDER BY ${orderings.map((each) => `${printer.expr(each.expr).text} ${direction(each)}`).join(", ")}`;

function printEdge(edge: FrameEdge, side: "PRECEDING" | "FOLLOWING", printer: Printer): string {
  if ("offset" in edge) return `${atLeast(printer.expr(edge.offset), binds.atom)} ${edge.kind.toUpperCase()}`;
  return edge.kind === "current" ? "CURRENT ROW" : `UNBOUNDED ${side}`;
}

function printOver({ partitionBy, windowOrder, frame }: WindowCall, printer: Printer): string {
  const edges = frame && [printEdge(frame.start, "PRECEDING", printer), printEdge(frame.end, "FOLLOWING", printer)];
  return words([
    partitionBy.length > 0 && `PARTITION BY ${printList(partitionBy, printer)}`,
    printOrderings(windowOrder, printer),
    frame && `${frame.unit.toUpperCase()} BETWEEN ${edges?.join(" AND ")}`,
    frame?.exclude && `EXCLUDE ${frame.exclude.toUpperCase()}`,
  ]);
}

function printLogical({ kind, operands }: Logical, printer: Printer): Printed {
  const parts = operands.map((operand) => atLeast(printer.expr(operand), kind === "and" ? binds.and : binds.not));
  const keyword = kind.toUpperCase();
  const flat = parts.join(` ${keyword} `);
  return { text: fits(flat) ? flat : parts.join(`${BREAK}  ${keyword} `), binds: binds[kind] };
}

function printCase({ branches, otherwise }: Case, printer: Printer): Printed {
  const parts = [
    ...branches.map(({ when, result }) => `WHEN ${printer.expr(when).text} THEN ${coerced(result, printer).text}`),
    `ELSE ${coerced(otherwise, printer).text}`,
  ];
  const flat = `CASE ${parts.join(" ")} END`;
  return atom(fits(flat) ? flat : lines(["CASE", indent(lines(parts)), "END"]));
}

export function printCommon(expr: Expr, printer: Printer): Printed {
  const { dialect } = printer;
  const operand = (each: Expr): string => atLeast(coerced(each, printer), binds.sum);
  const tested = (each: Expr): string => atLeast(printer.expr(each), binds.sum);
  const comparison = (text: string): Printed => ({ text, binds: binds.comparison });
  const subquery = (query: Query): string => block(printer.query(query));

  switch (expr.kind) {
    case "literal":
      return dialect.literal(expr);
    case "column":
      return atom(printer.column(expr.column));
    case "call":
      return dialect.call(expr, printer);
    case "cast":
      return dialect.cast(expr, printer);
    case "compare":
      return comparison(`${operand(expr.left)} ${expr.op} ${operand(expr.right)}`);
    case "between":
      return comparison(`${operand(expr.operand)} BETWEEN ${operand(expr.low)} AND ${operand(expr.high)}`);
    case "in":
      return comparison(`${operand(expr.operand)} IN (${expr.values.map(operand).join(", ")})`);
    case "and":
    case "or":
      return printLogical(expr, printer);
    case "not":
      if (expr.operand.kind === "is-null") return comparison(`${tested(expr.operand.operand)} IS NOT NULL`);
      return { text: `NOT ${atLeast(printer.expr(expr.operand), binds.atom)}`, binds: binds.not };
    case "is-null":
      return comparison(`${tested(expr.operand)} IS NULL`);
    case "case":
      return printCase(expr, printer);
    case "lambda": {
      const { params, body } = printer.lambda(expr);
      return atom(dialect.lambda(params, body));
    }
    case "aggregate":
      return atom(dialect.folding(expr, printer));
    case "window":
      return atom(`${dialect.folding(expr, printer)} OVER (${printOver(expr, printer)})`);
    case "scalar":
      return atom(subquery(expr.query));
    case "exists":
      return atom(`EXISTS ${subquery(expr.query)}`);
    case "any":
      return comparison(
        `${operand(expr.operand)} ${expr.op === "=" ? "IN" : `${expr.op} ANY`} ${subquery(expr.query)}`,
      );
  }
}
