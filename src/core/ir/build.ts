/** Constructors for nodes whose type needs no binder. */
import { nowhere, present, type Span } from "../diagnostic.js";
import type { Relation } from "../relation.js";
import { type Field, findNamed, type SqlType, sameType, types } from "../types.js";
import type {
  Call,
  Cast,
  Column,
  ColumnRef,
  CompareOp,
  Derived,
  Expr,
  FromItem,
  Query,
  Scan,
  Select,
} from "./nodes.js";

export const literal = (value: string | null, type: SqlType): Expr => ({ kind: "literal", value, type, span: nowhere });
export const text = (value: string): Expr => literal(value, types.VARCHAR);
export const integer = (value: number): Expr =>
  literal(String(value), Math.abs(value) < 2 ** 31 ? types.INTEGER : types.BIGINT);
export const boolean = (value: boolean): Expr => literal(String(value), types.BOOLEAN);
export const nullOf = (type: SqlType): Expr => cast(literal(null, types.NULL), type);

export const ref = (column: Column, span: Span = nowhere): ColumnRef => ({
  kind: "column",
  column,
  type: column.type,
  span,
});

export const call = (name: string, args: readonly Expr[], type: SqlType): Call => ({
  kind: "call",
  name,
  args,
  type,
  span: args[0]?.span ?? nowhere,
});

/** The operand itself when it has that type already. */
export const cast = (operand: Expr, type: SqlType, mode: Cast["mode"] = "strict"): Expr =>
  sameType(operand.type, type) ? operand : { kind: "cast", operand, type, mode, span: operand.span };

/** The operands must have one type. */
export const compare = (op: CompareOp, left: Expr, right: Expr): Expr => ({
  kind: "compare",
  op,
  left,
  right,
  type: types.BOOLEAN,
  span: left.span,
});

function logical(kind: "and" | "or", operands: readonly Expr[]): Expr {
  const [first] = operands;
  if (!first) return boolean(kind === "and");
  return operands.length === 1 ? first : { kind, operands, type: types.BOOLEAN, span: first.span };
}

export const and = (operands: readonly Expr[]): Expr => logical("and", operands);
export const or = (operands: readonly Expr[]): Expr => logical("or", operands);
export const not = (operand: Expr): Expr => ({ kind: "not", operand, type: types.BOOLEAN, span: operand.span });
export const isNull = (operand: Expr): Expr => ({ kind: "is-null", operand, type: types.BOOLEAN, span: operand.span });

export const ifElse = (when: Expr, result: Expr, otherwise: Expr): Expr => ({
  kind: "case",
  branches: [{ when, result }],
  otherwise,
  type: result.type,
  span: result.span,
});

export const conjuncts = (expr: Expr | undefined): readonly Expr[] =>
  expr === undefined ? [] : expr.kind === "and" ? expr.operands.flatMap(conjuncts) : [expr];

export const outputsOf = (query: Query): readonly Field[] =>
  query.kind === "select" ? query.items.map(({ name, expr }) => ({ name, type: expr.type })) : query.columns;

/** Fresh columns for a FROM item. A repeated name becomes `name_1`, as in the model dialect. */
export function bindColumns(fields: readonly Field[]): Column[] {
  const taken = new Set<string>();
  return fields.map(({ name, type }) => {
    let unique = name;
    for (let n = 1; taken.has(unique.toLowerCase()); n++) unique = `${name}_${n}`;
    taken.add(unique.toLowerCase());
    return { name: unique, type };
  });
}

export const derived = (query: Query, alias: string): Derived => ({
  kind: "derived",
  query,
  alias,
  columns: bindColumns(outputsOf(query)),
  span: query.span,
});

export const scan = (relation: Relation, fields: readonly Field[], extra: Partial<Scan> = {}): Scan => {
  const alias = relation.kind === "table" ? relation.name : relation.kind === "foreign" ? relation.table.name : "files";
  return { kind: "scan", relation, input: alias, alias, columns: bindColumns(fields), span: nowhere, ...extra };
};

export const selectAll = (from: FromItem, where?: Expr): Select => ({
  kind: "select",
  items: from.columns.map((column) => ({ name: column.name, expr: ref(column, from.span) })),
  from,
  where,
  span: from.span,
});

export const columnNamed = (from: FromItem, name: string): ColumnRef =>
  ref(present(findNamed(from.columns, name), `column ${name}`), from.span);

/** The query with exactly these columns, by name, each cast to its type. One that it lacks is NULL. */
export function conform(
  query: Query,
  fields: readonly Field[],
  mode: Cast["mode"] = "strict",
): Select & { readonly from: Derived } {
  const from = derived(query, "_ingot_typed");
  const items = fields.map(({ name, type }) => {
    const column = findNamed(from.columns, name);
    const expr: Expr = column ? { kind: "cast", operand: ref(column), type, mode, span: query.span } : nullOf(type);
    return { name, expr };
  });
  return { kind: "select", items, from, span: query.span };
}

const never = boolean(false);

/** No rows, with these columns. */
export const emptyQuery = (fields: readonly Field[]): Select => ({
  kind: "select",
  items: fields.map(({ name, type }) => ({ name, expr: nullOf(type) })),
  where: never,
  span: nowhere,
});

export const unionAll = (branches: readonly Query[], columns: readonly Field[], span = nowhere): Query => ({
  kind: "set",
  op: "union",
  all: true,
  branches,
  columns,
  span,
});

export const isEmptyQuery = (query: Query): boolean => query.kind === "select" && !query.from && query.where === never;
