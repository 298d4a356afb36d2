/** Where aggregates may stand, and what must be grouped once they do. */
import { type Diagnostic, textOf } from "../diagnostic.js";
import type { Column, Expr, Select } from "../ir/nodes.js";
import { childrenOf, freeColumns, subexpressions } from "../ir/walk.js";
import { sameType } from "../types.js";
import { holdsBroken, isBroken } from "./broken.js";
import { refuse } from "./scope.js";

type Folding = "aggregate" | "window";

/** Throws for those of `parts` that are of these kinds. */
export function forbid(parts: readonly Expr[], kinds: readonly Folding[], place: string): void {
  const misplaced = ({ kind, span }: Expr): Diagnostic => {
    const [what, clause] = kind === "aggregate" ? ["An aggregate", "HAVING"] : ["A window function", "QUALIFY"];
    const help = `Compute it in a subquery or a CTE first, or filter on it with ${clause}.`;
    return {
      code: kind === "aggregate" ? "misplaced-aggregate" : "misplaced-window",
      message: `${what} cannot stand in ${place}.`,
      help,
      span,
    };
  };
  refuse(parts.filter((part) => kinds.some((kind) => kind === part.kind)).map(misplaced));
}

/** For a clause that sees single rows. */
export function rowWise(expr: Expr, place: string): Expr {
  forbid(subexpressions(expr), ["aggregate", "window"], place);
  return expr;
}

export const holdsAggregate = (expr: Expr): boolean =>
  subexpressions(expr).some((part) => part.kind === "aggregate" || (part.kind === "call" && part.name === "grouping"));

/** The columns that an expression takes from outside itself, in its subqueries too. */
export const columnsOf = (expr: Expr): Set<Column> =>
  freeColumns({ kind: "select", items: [{ name: "", expr }], span: expr.span });

/** What tells apart two nodes of one kind that have equal operands. */
function traits(expr: Expr): string {
  const shallow = (key: string, value: unknown): unknown => {
    if (key === "span" || key === "type" || key === "params") return undefined;
    if (key === "query" && "query" in expr) return textOf(expr.query.span);
    return value !== expr && typeof value === "object" && value !== null && "type" in value ? 0 : value;
  };
  return JSON.stringify(expr, shallow);
}

/** Whether two expressions are written alike, whatever their lambdas call their parameters. */
export function sameExpr(a: Expr, b: Expr, params: ReadonlyMap<Column, Column | undefined> = new Map()): boolean {
  if (a === b) return true;
  if (a.kind === "column" && b.kind === "column") return (params.get(a.column) ?? a.column) === b.column;
  if (a.kind !== b.kind || !sameType(a.type, b.type) || traits(a) !== traits(b)) return false;
  const inner =
    a.kind === "lambda" && b.kind === "lambda"
      ? new Map([...params, ...a.params.map((param, at) => [param, b.params[at]] as const)])
      : params;
  const others = childrenOf(b);
  return childrenOf(a).every((child, at) => others[at] !== undefined && sameExpr(child, others[at], inner));
}

/** The expressions that are computed after grouping. */
export const groupedClauses = ({ items, having, qualify, distinct, orderBy = [] }: Select): Expr[] => [
  ...[...items, ...orderBy].map(({ expr }) => expr),
  ...[having, qualify].filter((each) => each !== undefined),
  ...(distinct?.on ?? []),
];

/** Each loose column is reported once, since one more key mends all its uses. */
export function checkGrouped(select: Select, own: ReadonlySet<Column>): void {
  const { group } = select;
  if (!group || group.keys.some(holdsBroken)) return;
  const loose = new Map<Column, Diagnostic>();
  const isKey = (column: Column): boolean => group.keys.some((key) => key.kind === "column" && key.column === column);
  const visit = (expr: Expr): void => {
    if (expr.kind === "aggregate" || group.keys.some((key) => sameExpr(key, expr))) return;
    const used = expr.kind === "column" ? [expr.column] : "query" in expr ? [...freeColumns(expr.query)] : [];
    for (const column of used) {
      if (!own.has(column) || isKey(column) || isBroken(column.type) || loose.has(column)) continue;
      const message = `The column ${column.name} is neither grouped nor aggregated.`;
      const help = `Add it to GROUP BY, or put it in an aggregate such as any_value(${column.name}).`;
      loose.set(column, { code: "ungrouped-column", message, help, span: expr.span });
    }
    childrenOf(expr).forEach(visit);
  };
  // Once it is mended, a broken expression may turn out to be a computed key.
  const hasComputedKey = group.keys.some(({ kind }) => kind !== "column");
  for (const expr of groupedClauses(select)) if (!hasComputedKey || !holdsBroken(expr)) visit(expr);
  refuse([...loose.values()]);
}
