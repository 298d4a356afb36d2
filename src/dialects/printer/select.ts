/** The clauses of one SELECT. */
import type { Expr, Grouping, Item, Select } from "../../core/ir/nodes.js";
import { subexpressions } from "../../core/ir/walk.js";
import type { Printer } from "./dialect.js";
import { direction } from "./expressions.js";
import { clause, lines } from "./layout.js";

/** A bare constant there would be taken for a position, so it is cast. */
const printKey = (expr: Expr, printer: Printer): string =>
  printer.expr(
    expr.kind === "literal" ? { kind: "cast", operand: expr, mode: "strict", type: expr.type, span: expr.span } : expr,
  ).text;

/** A position says that the key is that very item, which matters when it is volatile or holds a subquery. */
function printKeyAmong(items: readonly Item[], expr: Expr, printer: Printer): string {
  const position = expr.kind === "column" ? -1 : items.findIndex((item) => item.expr === expr);
  return position < 0 ? printKey(expr, printer) : String(position + 1);
}

function printGrouping({ keys, sets }: Grouping, items: readonly Item[], printer: Printer): string | undefined {
  if (sets) {
    const printed = keys.map((key) =>
      key.kind === "literal" || "query" in key ? printKeyAmong(items, key, printer) : printKey(key, printer),
    );
    return `GROUP BY GROUPING SETS (${sets.map((set) => `(${set.map((at) => printed[at]).join(", ")})`).join(", ")})`;
  }
  return keys.length === 0
    ? undefined
    : clause(
        "GROUP BY",
        keys.map((key) => printKeyAmong(items, key, printer)),
      );
}

const aggregates = ({ items }: Select): boolean =>
  items.some(({ expr }) => subexpressions(expr).some(({ kind }) => kind === "aggregate"));

function printItem({ name, expr }: Item, printer: Printer): string {
  const { text } = printer.expr(expr);
  return expr.kind === "column" && expr.column.name === name ? text : `${text} AS ${printer.dialect.name(name)}`;
}

/** `from` is printed first, because it names the columns. */
export function printSelect(select: Select, from: string | undefined, printer: Printer): string {
  const { items, group, distinct, orderBy } = select;
  const key = (expr: Expr): string => printKeyAmong(items, expr, printer);
  const single = (keyword: string, expr: Expr | undefined): string | undefined =>
    expr && `${keyword} ${printer.expr(expr).text}`;
  const head = !distinct
    ? "SELECT"
    : distinct.on.length === 0
      ? "SELECT DISTINCT"
      : `SELECT DISTINCT ON (${distinct.on.map(key).join(", ")})`;
  const ordered = orderBy?.map((each) => `${key(each.expr)} ${direction(each)}`) ?? [];
  return lines([
    clause(
      head,
      items.map((item) => printItem(item, printer)),
    ),
    from && `FROM ${from}`,
    single("WHERE", select.where),
    group && (printGrouping(group, items, printer) ?? (!aggregates(select) && "GROUP BY ()")),
    single("HAVING", select.having),
    single("QUALIFY", select.qualify),
    ordered.length > 0 && clause("ORDER BY", ordered),
    single("LIMIT", select.limit),
    single("OFFSET", select.offset),
  ]);
}
