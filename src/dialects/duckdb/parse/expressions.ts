/** DuckDB's expressions as ours. */
import { present } from "../../../core/diagnostic.js";
import type { CompareOp, Frame, FrameEdge } from "../../../core/ir/nodes.js";
import { quoteName, quoteText } from "../../../core/quote.js";
import type { Call, Expr, Item, Ordering, Star } from "../../../core/syntax/nodes.js";
import { unsupported } from "../../../core/syntax/parser.js";
import { type Adapter, enter } from "./adapter.js";
import type {
  RawColumnName,
  RawConstant,
  RawExpr,
  RawFunction,
  RawLambda,
  RawOperator,
  RawOrder,
  RawStar,
  RawSubquery,
  RawWindow,
} from "./tree.js";

const comparisons: Readonly<Record<string, CompareOp>> = {
  COMPARE_EQUAL: "=",
  COMPARE_NOTEQUAL: "<>",
  COMPARE_LESSTHAN: "<",
  COMPARE_LESSTHANOREQUALTO: "<=",
  COMPARE_GREATERTHAN: ">",
  COMPARE_GREATERTHANOREQUALTO: ">=",
  COMPARE_DISTINCT_FROM: "IS DISTINCT FROM",
  COMPARE_NOT_DISTINCT_FROM: "IS NOT DISTINCT FROM",
};

const operatorCalls: Readonly<Record<string, string>> = {
  OPERATOR_COALESCE: "coalesce",
  OPERATOR_TRY: "try",
  GROUPING_FUNCTION: "grouping",
  ARRAY_CONSTRUCTOR: "list_value",
  ARRAY_SLICE: "array_slice",
};

const exclusions: Readonly<Record<string, Frame["exclude"]>> = {
  CURRENT_ROW: "current row",
  GROUP: "group",
  TIES: "ties",
};

const takingLambdas = new Set(
  `list_transform array_transform list_apply array_apply apply list_filter array_filter filter list_reduce array_reduce
  reduce`.split(/\s+/),
);

const intervalUnits = new Set(
  "years quarters months weeks days hours minutes seconds milliseconds microseconds"
    .split(" ")
    .map((unit) => `to_${unit}`),
);

/** The operators that turn `* LIKE 'a%'` into a choice of columns. */
const starFilters = new Set(["~~", "!~~", "~~*", "!~~*", "~~~", "regexp_full_match", "like_escape", "ilike_escape"]);

const call = (name: string, args: readonly Expr[], { span }: Adapter): Call => ({
  kind: "call",
  name,
  args: args.map((value) => ({ value })),
  span,
});

export const adaptAll = (nodes: readonly RawExpr[], at: Adapter): Expr[] => nodes.map((node) => adaptExpr(node, at));

export const adaptOptional = (node: RawExpr | null, at: Adapter): Expr | undefined =>
  node ? adaptExpr(node, at) : undefined;

export const adaptOrderings = (orders: readonly RawOrder[], at: Adapter): Ordering[] =>
  orders.map(({ type, null_order, expression }) => ({
    expr: adaptExpr(expression, at),
    descending: type === "DESCENDING",
    nullsFirst: null_order === "NULLS FIRST",
  }));

export const adaptItem = (node: RawExpr, at: Adapter): Item => ({
  expr: adaptExpr(node, at),
  alias: node.alias || undefined,
  spelling: () => at.spellExpression({ ...node, alias: "" }),
});

function constant({ literal: { kind, text = "" } }: RawConstant, { span }: Adapter): Expr {
  const typed = (value: string, type: string): Expr => ({
    kind: "cast",
    operand: { kind: "string", text: value, span },
    type,
    mode: "strict",
    span,
  });
  switch (kind) {
    case "NULL_LITERAL":
      return { kind: "null", span };
    case "INTEGER":
    case "NUMERIC":
      return { kind: "number", text: text.replaceAll("_", ""), span };
    case "STRING":
      return { kind: "string", text, span };
    case "BOOLEAN":
      return { kind: "boolean", text, span };
    case "HEX":
      return typed(text.replaceAll(/../g, "\\x$&"), "BLOB");
    case "BIT":
      return typed(text, "BIT");
    default:
      throw unsupported("this literal", span);
  }
}

function spellType(node: RawExpr, at: Adapter): string {
  if (node.class === "CONSTANT") {
    const { kind, text = "" } = node.literal;
    return kind === "STRING" ? quoteText(text) : text;
  }
  if (node.class !== "TYPE" || node.qualified_name.path.length > 1) throw unsupported("this type", at.span);
  const parts = node.children.map((child) => `${child.alias && `${quoteName(child.alias)} `}${spellType(child, at)}`);
  const name = node.type_name.toUpperCase();
  if (name === "LIST" || name === "ARRAY") return `${parts[0]}[${parts[1] ?? ""}]`;
  if (parts.length > 0) return `${name}(${parts.join(", ")})`;
  return /^[A-Z_][\w ]*$/.test(name) && name !== "NULL" ? name : quoteName(node.type_name);
}

/** The number under the casts that the parser puts around the 7 of `INTERVAL 7 DAY`, if it is a small whole one. */
function intervalCount(node: RawExpr | undefined, at: Adapter): string | undefined {
  if (node?.class === "CONSTANT") {
    const { text = "" } = node.literal;
    return /^-?\d{1,8}$/.test(text) ? text : undefined;
  }
  if (node?.class === "CAST") {
    return ["DOUBLE", "INTEGER", "BIGINT"].includes(spellType(node.type_expr, at))
      ? intervalCount(node.child, at)
      : undefined;
  }
  const truncated = node?.class === "FUNCTION" && node.function_name === "trunc" && node.arguments.length === 1;
  return truncated ? intervalCount(node.arguments[0]?.expression, at) : undefined;
}

function paramsOf({ lhs }: RawLambda): string[] | undefined {
  const nodes =
    lhs.class === "FUNCTION" && lhs.function_name === "row" ? lhs.arguments.map((each) => each.expression) : [lhs];
  const names = nodes.flatMap((node) =>
    node.class === "COLUMN_REF" && node.column_names.length === 1 ? node.column_names : [],
  );
  return names.length === nodes.length ? names : undefined;
}

/** `p -> 'a' ->> 'b'` is parsed as `p -> ('a' ->> 'b')` and yet evaluated from left to right. */
function jsonPath(document: Expr, path: RawExpr, at: Adapter): Expr {
  const [first, second] = path.class === "FUNCTION" && path.function_name === "->>" ? path.arguments : [];
  if (!first || !second) return call("->", [document, adaptExpr(path, at)], at);
  return call("->>", [jsonPath(document, first.expression, at), adaptExpr(second.expression, at)], at);
}

function arrow(node: RawLambda, at: Adapter, lambdaIsDue: boolean): Expr {
  const params = lambdaIsDue || node.syntax_type === "LAMBDA_KEYWORD" ? paramsOf(node) : undefined;
  if (!params) return jsonPath(adaptExpr(node.lhs, at), node.expr, at);
  return { kind: "lambda", params, body: adaptExpr(node.expr, at), span: at.span };
}

function called(node: RawFunction | RawWindow, at: Adapter): Call {
  const name = node.function_name.toLowerCase();
  const qualifier = node.qualified_name.path.slice(0, -1);
  const args = node.arguments.map(({ name: key, expression }, position) => ({
    name: key || undefined,
    value:
      expression.class === "LAMBDA"
        ? arrow(expression, enter(expression, at), takingLambdas.has(name) && position + qualifier.length > 0)
        : adaptExpr(expression, at),
  }));
  return {
    kind: "call",
    name: name === "count_star" ? "count" : name,
    qualifier,
    args,
    distinct: node.distinct,
    span: at.span,
  };
}

function functionCall(node: RawFunction, at: Adapter): Expr {
  const { span } = at;
  const name = node.function_name;
  const first = node.arguments[0]?.expression;
  if (node.export_state) throw unsupported("EXPORT_STATE", span);
  const count =
    intervalUnits.has(name) && first?.class === "CAST" && node.arguments.length === 1 && intervalCount(first, at);
  if (count) {
    const text = `${count} ${name.slice("to_".length, count === "1" ? -1 : undefined)}`;
    return { kind: "cast", operand: { kind: "string", text, span }, type: "INTERVAL", mode: "strict", span };
  }
  if (first?.class === "STAR" && !first.columns && starFilters.has(name)) {
    const [, ...rest] = node.arguments;
    const plain = { ...node, alias: "", arguments: [{ expression: plainStar(first) }, ...rest] };
    return { ...star(first, at), pattern: () => at.spellExpression(plain) };
  }
  return {
    ...called(node, at),
    filter: adaptOptional(node.filter, at),
    orderBy: adaptOrderings(node.order_bys.orders, at),
  };
}

function edge(boundary: string, offset: RawExpr | null, at: Adapter): FrameEdge<Expr> {
  if (offset)
    return { kind: boundary.includes("PRECEDING") ? "preceding" : "following", offset: adaptExpr(offset, at) };
  return { kind: boundary.startsWith("UNBOUNDED") ? "unbounded" : "current" };
}

function frameOf(node: RawWindow, at: Adapter): Frame<Expr> | undefined {
  const { start, end } = node;
  const exclude = exclusions[node.exclude_clause];
  if (start === "UNBOUNDED_PRECEDING" && end === "CURRENT_ROW_RANGE" && !exclude) return undefined;
  const has = (unit: string): boolean => start.endsWith(unit) || end.endsWith(unit);
  const unit = has("RANGE") ? "range" : has("GROUPS") ? "groups" : "rows";
  return { unit, start: edge(start, node.start_expr, at), end: edge(end, node.end_expr, at), exclude };
}

const windowCall = (node: RawWindow, at: Adapter): Call => ({
  ...called(node, at),
  filter: adaptOptional(node.filter_expr, at),
  orderBy: adaptOrderings(node.arg_orders, at),
  over: {
    partitionBy: adaptAll(node.partitions, at),
    orderBy: adaptOrderings(node.orders, at),
    frame: frameOf(node, at),
    ignoreNulls: node.ignore_nulls,
  },
});

const plainStar = (node: RawStar): RawStar => ({
  ...node,
  alias: "",
  relation_name: "",
  exclude_list: [],
  qualified_exclude_list: [],
  replace_list: [],
  rename_list: [],
});

function star(node: RawStar, at: Adapter): Star {
  const columnName = ({ table, column }: RawColumnName) => ({ table: table || undefined, name: column });
  return {
    kind: "star",
    qualifier: node.relation_name || undefined,
    repeats: node.columns,
    exclude: [...node.exclude_list.map((name) => ({ name })), ...node.qualified_exclude_list.map(columnName)],
    replace: node.replace_list.map(({ key, value }) => ({ name: key, expr: adaptExpr(value, at) })),
    rename: node.rename_list.map(({ key, value }) => ({ from: columnName(key), to: value })),
    pattern: node.expr ? () => at.spellExpression(plainStar(node)) : undefined,
    span: at.span,
  };
}

function operator(node: RawOperator, at: Adapter): Expr {
  const { span } = at;
  const operands = adaptAll(node.children, at);
  const name = operatorCalls[node.type];
  if (name) return call(name, operands, at);
  const operand = present(operands[0], "operand");
  switch (node.type) {
    case "OPERATOR_NOT":
      // `* NOT SIMILAR TO 'x'`.
      if (operand.kind === "star" && !operand.repeats) throw unsupported("a negated choice of columns", span);
      return { kind: "not", operand, span };
    case "OPERATOR_IS_NULL":
      return { kind: "is-null", operand, span };
    case "OPERATOR_IS_NOT_NULL":
      return { kind: "not", operand: { kind: "is-null", operand, span }, span };
    case "OPERATOR_UNPACK":
      return { kind: "unpack", operand, span };
    case "COMPARE_IN":
      return { kind: "in", operand, values: operands.slice(1), span };
    case "COMPARE_NOT_IN":
      return { kind: "not", operand: { kind: "in", operand, values: operands.slice(1), span }, span };
    case "STRUCT_EXTRACT":
    case "ARRAY_EXTRACT":
      return {
        kind: node.type === "STRUCT_EXTRACT" ? "field" : "index",
        operand,
        key: present(operands[1], "key"),
        span,
      };
    default:
      throw unsupported("this operator", span);
  }
}

function comparison(type: string, { span }: Adapter): CompareOp {
  const op = comparisons[type];
  if (!op) throw unsupported("this comparison", span);
  return op;
}

function subquery(node: RawSubquery, at: Adapter): Expr {
  const { span } = at;
  const query = at.query(node.subquery.node, at);
  if (node.child)
    return { kind: "any", op: comparison(node.comparison_type, at), operand: adaptExpr(node.child, at), query, span };
  if (node.subquery_type === "NOT_EXISTS") return { kind: "not", operand: { kind: "exists", query, span }, span };
  return { kind: node.subquery_type === "EXISTS" ? "exists" : "scalar", query, span };
}

export function adaptExpr(node: RawExpr, parent: Adapter): Expr {
  const at = enter(node, parent);
  const { span } = at;
  const adapt = (child: RawExpr): Expr => adaptExpr(child, at);
  switch (node.class) {
    case "CONSTANT":
      return constant(node, at);
    case "COLUMN_REF":
      return { kind: "name", path: node.column_names, span };
    case "POSITIONAL_REFERENCE":
      return { kind: "position", position: node.index, span };
    case "STAR":
      return star(node, at);
    case "FUNCTION":
      return functionCall(node, at);
    case "WINDOW":
      return windowCall(node, at);
    case "LAMBDA":
      return arrow(node, at, false);
    case "OPERATOR":
      return operator(node, at);
    case "SUBQUERY":
      return subquery(node, at);
    case "CAST": {
      const type = spellType(node.type_expr, at);
      return { kind: "cast", operand: adapt(node.child), type, mode: node.try_cast ? "try" : "strict", span };
    }
    case "COMPARISON":
      return { kind: "compare", op: comparison(node.type, at), left: adapt(node.left), right: adapt(node.right), span };
    case "BETWEEN":
      return { kind: "between", operand: adapt(node.input), low: adapt(node.lower), high: adapt(node.upper), span };
    case "CONJUNCTION":
      return { kind: node.type === "CONJUNCTION_AND" ? "and" : "or", operands: adaptAll(node.children, at), span };
    case "CASE": {
      const branches = node.case_checks.map((check) => ({
        when: adapt(check.when_expr),
        result: adapt(check.then_expr),
      }));
      return { kind: "case", branches, otherwise: adapt(node.else_expr), span };
    }
    default:
      throw unsupported(node.class === "COLLATE" ? "COLLATE" : "this expression", span);
  }
}
