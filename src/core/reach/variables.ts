import type { Column, Expr } from "../ir/nodes.js";
import { childrenOf } from "../ir/walk.js";
import { typeText } from "../types.js";
import type { Variable } from "./formula.js";

/** Numbers expressions, so that two which must have one value in a row are one variable. */
export class Variables {
  private readonly numbers = new Map<object | string, Variable>();
  private count = 0;

  /** For a column, or any other thing that is known by its identity or by its name. */
  named(key: object | string): Variable {
    const variable = this.numbers.get(key) ?? this.count++;
    this.numbers.set(key, variable);
    return variable;
  }

  readonly ofColumns = (columns: readonly Column[]): Variable[] => columns.map((column) => this.named(column));

  of(expr: Expr): Variable {
    if (expr.kind === "column") return this.named(expr.column);
    let variable = this.numbers.get(expr);
    if (variable === undefined) {
      const head = headOf(expr);
      const operands = childrenOf(expr).map((child) => this.of(child));
      variable = this.named(head === undefined ? expr : `${operands}:${expr.kind}:${typeText(expr.type)}:${head}`);
      this.numbers.set(expr, variable);
    }
    return variable;
  }
}

/** All that tells a node from another of its kind, type and operands. Undefined for one that equals only itself. */
function headOf(expr: Expr): string | undefined {
  switch (expr.kind) {
    case "literal":
      return JSON.stringify(expr.value);
    case "call":
      return expr.volatile ? undefined : JSON.stringify([expr.name, expr.argNames]);
    case "cast":
      return String(expr.mode === "try");
    case "compare":
      return expr.op;
    case "between":
    case "in":
    case "and":
    case "or":
    case "not":
    case "is-null":
    case "case":
      return "";
    case "aggregate":
      return !expr.filter && (expr.name === "min" || expr.name === "max")
        ? `${expr.name}:${expr.args.length}`
        : undefined;
    default:
      return undefined;
  }
}
