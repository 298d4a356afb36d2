/** Most rewrites split one SELECT in two: an inner one computes some expressions, and the outer one reads them. */
import { present } from "../../../core/diagnostic.js";
import { bindColumns, boolean, integer, ref } from "../../../core/ir/build.js";
import type {
  Column,
  ColumnRef,
  Derived,
  Expr,
  From,
  Item,
  Ordering,
  Select,
  WindowCall,
} from "../../../core/ir/nodes.js";
import { mapClauses } from "../../../core/ir/walk.js";
import { types } from "../../../core/types.js";
import { boundBy, columnsOf, signature } from "./inspect.js";
import { replacer, type Substitutes } from "./replace.js";

type Rows = Omit<Select, "kind" | "items">;

const nameFor = (expr: Expr): string =>
  expr.kind === "column" ? expr.column.name : "name" in expr && /^\w+$/.test(expr.name) ? `_${expr.name}` : "_value";

/** The select list of the inner query, which grows as the outer one asks. */
export class Layer {
  private readonly items: Item[] = [];
  private readonly columns: Column[] = [];
  private readonly known = new Map<string, Column>();

  constructor(private readonly alias: string) {}

  /** Equal expressions are computed once, unless they can give different values. */
  expose(expr: Expr, name = nameFor(expr)): ColumnRef {
    const key = signature(expr);
    const known = key.includes('"volatile":true')
      ? this.columns[this.items.findIndex((item) => item.expr === expr)]
      : this.known.get(key);
    if (known) return ref(known, expr.span);
    const column = present(bindColumns([...this.columns, { name, type: expr.type }]).at(-1));
    this.known.set(key, column);
    this.columns.push(column);
    this.items.push({ name: column.name, expr });
    return ref(column, expr.span);
  }

  /** What to write outside for each column of a FROM clause. */
  exposeAll(from: From | undefined): Substitutes {
    return new Map(columnsOf(from).map((column) => [column, this.expose(ref(column))]));
  }

  /** Turns expressions over `from` into expressions over this layer, which computes the parts that `test` picks. */
  raising(from: From | undefined, test: (expr: Expr) => boolean = () => false): (expr: Expr) => Expr {
    const local = boundBy(from);
    return replacer({
      expr: (expr, inSubquery) =>
        (expr.kind === "column" ? local.has(expr.column) : !inSubquery && test(expr)) ? this.expose(expr) : undefined,
    }).expr;
  }

  /** Call it last. */
  over(rows: Rows): Derived {
    if (this.items.length === 0) this.expose(boolean(true));
    const query: Select = { ...rows, kind: "select", items: this.items };
    return { kind: "derived", query, alias: this.alias, columns: this.columns, span: rows.span };
  }
}

/** FROM and WHERE go into an inner query, which also computes the parts of the other clauses that `test` picks. */
export function computeFirst(select: Select, alias: string, test: (expr: Expr) => boolean): Select {
  const { from, where, span } = select;
  const layer = new Layer(alias);
  const outer = mapClauses({ ...select, where: undefined }, layer.raising(from, test));
  return { ...outer, from: layer.over({ from, where, span }) };
}

/** ORDER BY and LIMIT go into an outer query, where the keys are plain columns. */
export function orderLast(select: Select): Select {
  const { orderBy, limit, offset, span } = select;
  const layer = new Layer("_unordered");
  const items = select.items.map(({ name, expr }) => ({ name, expr: layer.expose(expr, name) }));
  const keys = orderBy?.map((ordering) => ({ ...ordering, expr: layer.expose(ordering.expr) }));
  const from = layer.over({ ...select, orderBy: undefined, limit: undefined, offset: undefined });
  return { kind: "select", items, from, orderBy: keys, limit, offset, span };
}

export const windowCall = (
  name: string,
  args: readonly Expr[],
  partitionBy: readonly Expr[],
  windowOrder: readonly Ordering[],
): WindowCall => ({
  kind: "window",
  name,
  args,
  distinct: false,
  orderBy: [],
  ignoreNulls: false,
  partitionBy,
  windowOrder,
  type: args[0]?.type ?? types.BIGINT,
  span: (args[0] ?? partitionBy[0] ?? windowOrder[0]?.expr ?? integer(0)).span,
});
