/** Queries that ask the binder about one call or one meeting of values, and hold no more than can sway its answer. */
import { literal, ref } from "../../core/ir/build.js";
import type { Aggregate, Call, Column, Expr, WindowCall } from "../../core/ir/nodes.js";
import { mapChildren, subexpressions } from "../../core/ir/walk.js";
import type { Meeting } from "../../core/resolve/oracle.js";
import { types, typeText } from "../../core/types.js";
import { printExpr } from "./print.js";

const varying = new Set<Expr["kind"]>(["column", "aggregate", "window", "scalar", "exists", "any"]);

const isConstant = (expr: Expr): boolean =>
  subexpressions(expr).every((part) => !varying.has(part.kind) && !(part.kind === "call" && part.name === "unnest"));

export const isOperator = (name: string): boolean => !/[\p{L}\d_]/u.test(name);

/** The largest value of each of the narrow integer types. */
const bounds = [2 ** 7, 2 ** 8, 2 ** 15, 2 ** 16, 2 ** 31].map((size) => size - 1);

/** A text or an integer literal adapts to its neighbours. Gives one that adapts in the same way, if it is such a literal. */
function representative(expr: Expr): Expr | undefined {
  if (expr.kind !== "literal" || expr.value === null) return undefined;
  if (expr.type.kind === "VARCHAR") return literal("", types.VARCHAR);
  if (expr.type.kind !== "INTEGER")
    return expr.type.kind === "BIGINT" || expr.type.kind === "HUGEINT" ? expr : undefined;
  const value = Number(expr.value);
  return value < 0 ? expr : literal(String(bounds.find((bound) => value <= bound)), types.INTEGER);
}

const nullOfType = ({ type }: Pick<Expr, "type">): string => `CAST(NULL AS ${typeText(type)})`;

export function callSignature(call: Call | Aggregate | WindowCall): string {
  const columns: Column[] = [];
  const placeholder = ({ type }: Expr): Expr => {
    const column = { name: `_${columns.length}`, type };
    columns.push(column);
    return ref(column);
  };
  // A function may look at the value of a constant, as `round` does. Of the operators only JSON's arrows do.
  const readsValues = !isOperator(call.name) || call.name.startsWith("->");
  const operand = (expr: Expr): Expr => {
    if (expr.kind === "lambda") return { ...expr, body: placeholder(expr.body) };
    if (!isConstant(expr)) return placeholder(expr);
    const holdsNull = subexpressions(expr).some((part) => part.kind === "literal" && part.value === null);
    return readsValues || holdsNull ? expr : (representative(expr) ?? placeholder(expr));
  };
  const bare =
    call.kind === "call"
      ? call
      : { ...call, distinct: false, filter: undefined, ...(call.kind === "window" && { partitionBy: [] }) };
  const text = printExpr(mapChildren(bare, operand));
  const row = columns.map((column) => `${nullOfType(column)} AS ${column.name}`).join(", ");
  return `SELECT ${text}${row && ` FROM (SELECT ${row})`}`;
}

/** Two literals that meet no longer adapt, so a second of each sort can matter. A third cannot. */
function sampleOperands(operands: readonly Expr[]): string[] {
  const counts = new Map<string, number>();
  return operands.flatMap((operand) => {
    const adapting = representative(operand);
    const text = adapting ? printExpr(adapting) : nullOfType(operand);
    const count = counts.get(text) ?? 0;
    counts.set(text, count + 1);
    return count < (adapting ? 2 : 1) ? [text] : [];
  });
}

/** Its first column has the common type. */
export function meetingSignature(operands: readonly Expr[], meeting: Meeting): string {
  const texts = sampleOperands(operands);
  if (meeting === "union") return texts.map((text) => `SELECT ${text}`).join(" UNION ALL ");
  if (meeting === "values") {
    // Binding converts a text literal to the type of the rows before it, and the sample is no valid value.
    const first = operands.find(({ type }) => type.kind !== "NULL");
    const typed = first?.type.kind === "VARCHAR" ? texts : texts.filter((text) => text !== "''");
    return `SELECT * FROM (VALUES ${typed.map((text) => `(${text})`).join(", ")})`;
  }
  return `SELECT coalesce(${texts.join(", ")})`;
}

/** It binds when the first operand can be compared with each of the others. */
export function comparisonSignature(operands: readonly Expr[], op: string): string {
  const [first, ...others] = sampleOperands(operands);
  return `SELECT ${others.map((other) => `${first} ${op} ${other}`).join(", ")}`;
}
