/** Calls as they are written: scalar functions, aggregates and window functions. */
import { present } from "../diagnostic.js";
import { cast, integer, ref } from "../ir/build.js";
import type { Aggregate, Expr, FrameEdge, Lambda, Ordering, WindowCall } from "../ir/nodes.js";
import { subexpressions } from "../ir/walk.js";
import type * as syntax from "../syntax/nodes.js";
import { unsupported } from "../syntax/parser.js";
import { type SqlType, sameName, sameType, types } from "../types.js";
import { apply } from "./apply.js";
import { isBroken } from "./broken.js";
import { asCondition, commonType, unify } from "./coerce.js";
import { forbid } from "./grouping.js";
import { findColumn, resolveName } from "./names.js";
import { inOrder, mistake, resolveAll, resolveExpr, type Scope, within } from "./scope.js";
import { resolveRepeated } from "./stars.js";

interface Argument {
  readonly name?: string | undefined;
  readonly expr: Expr;
}

/** These name a field after the column that is passed for it. */
const namingFields = new Set(["struct_pack", "union_value"]);

/** With WITHIN GROUP the parser leaves out their first argument. This is how many they take. */
const orderedSetArity = new Map([
  ["quantile_cont", 2],
  ["quantile_disc", 2],
  ["mode", 1],
]);

const builtInSchemas = ["main", "system", "system.main", "pg_catalog"];

/** `a.b.f(x)` is `f(a.b, x)`, unless `a.b` is the schema of the built-in functions. */
function withoutQualifier(node: syntax.Call, scope: Scope): syntax.Call {
  const { qualifier: path = [], span } = node;
  if (path.length === 0) return node;
  const value: syntax.Name = { kind: "name", path, span };
  const isSchema = builtInSchemas.some((schema) => sameName(schema, path.join("."))) && !findColumn(value, scope);
  return isSchema ? node : { ...node, args: [{ value }, ...node.args] };
}

async function resolveLambda(node: syntax.Lambda, paramTypes: readonly SqlType[], scope: Scope): Promise<Lambda> {
  // The parameter after those that stand for elements is the position.
  const params = node.params.map((name, at) => ({ name, type: paramTypes[at] ?? types.BIGINT }));
  const visible = params.map((param) => ({ name: param.name, expr: ref(param) }));
  const body = await resolveExpr(node.body, within({ ...scope, intercept: undefined }, { sources: [], visible }));
  return { kind: "lambda", params, body, type: body.type, span: node.span };
}

async function resolveListLambda(
  lambda: syntax.Lambda,
  node: syntax.Call,
  list: Expr | undefined,
  scope: Scope,
): Promise<Lambda> {
  if (!list) throw unsupported("a lambda before its list", node.span);
  const { type } = await apply("array_extract", [list, integer(1)], node.span, scope);
  if (!node.name.endsWith("reduce")) return resolveLambda(lambda, [type], scope);
  const initial = node.args[2] && (await resolveExpr(node.args[2].value, scope));
  if (!initial) return resolveLambda(lambda, [type, type], scope);
  // The running value starts with the type of the initial one, and is widened to hold what the lambda gives.
  const total = ref({ name: "total", type: initial.type.kind === "NULL" ? type : initial.type });
  const first = await resolveLambda(lambda, [total.type, type], scope);
  const widest = await commonType([total, first.body], "result", node.span, scope);
  const step = sameType(widest, total.type) ? first : await resolveLambda(lambda, [widest, type], scope);
  return sameType(step.type, widest) ? step : { ...step, body: cast(step.body, widest), type: widest };
}

async function resolveArguments(node: syntax.Call, scope: Scope): Promise<Argument[]> {
  const args: Argument[] = [];
  const namesField = namingFields.has(node.name);
  for (const { name, value } of node.args) {
    if (value.kind === "unpack") {
      const { exprs, entries } = await resolveRepeated(value.operand, scope);
      args.push(...exprs.map((expr, at) => ({ expr, name: namesField ? entries?.[at]?.name : undefined })));
    } else if (value.kind === "lambda") {
      args.push({ expr: await resolveListLambda(value, node, args[0]?.expr, scope) });
    } else {
      const expr = await resolveExpr(value, scope);
      const isImplied = namesField && !name && value.kind === "name" && !isBroken(expr.type);
      args.push({ expr, name: isImplied ? (await resolveName(value, scope)).name : name });
    }
  }
  return args;
}

const resolveOrderings = (nodes: readonly syntax.Ordering[], scope: Scope): Promise<Ordering[]> =>
  inOrder(nodes, async (node) => ({ ...node, expr: await resolveExpr(node.expr, scope) }));

async function folding(node: syntax.Call, scope: Scope): Promise<Omit<Aggregate, "kind">> {
  const { name, span } = node;
  const written = await resolveArguments(node, scope);
  if (written.some((arg) => arg.name)) throw unsupported("a named argument of an aggregate", span);
  let args = written.map(({ expr }) => expr);
  let orderBy = await resolveOrderings(node.orderBy ?? [], scope);
  const [order] = orderBy;
  if (order && args.length < (orderedSetArity.get(name) ?? 0)) {
    args = [order.expr, ...args];
    if (!order.descending && name !== "mode") orderBy = [];
  }
  const filter = node.filter && asCondition(await resolveExpr(node.filter, scope));
  return { name, args, distinct: node.distinct ?? false, filter, orderBy, type: types.NULL, span };
}

async function aggregate(node: syntax.Call, scope: Scope): Promise<Aggregate> {
  const call: Aggregate = { kind: "aggregate", ...(await folding(node, { ...scope, intercept: undefined })) };
  const inside = subexpressions(call).slice(1);
  forbid(inside, ["aggregate", "window"], "another aggregate");
  const columns = inside.filter((part) => part.kind === "column");
  if (columns.length > 0 && !columns.some(({ column }) => scope.own?.has(column))) {
    throw unsupported("an aggregate of the outer query's columns inside a subquery", node.span);
  }
  return { ...call, type: await scope.resolver.oracle.resultType(call) };
}

async function windowCall(node: syntax.Call, over: syntax.Over, scope: Scope): Promise<WindowCall> {
  const edge = async (written: FrameEdge<syntax.Expr>): Promise<FrameEdge> =>
    "offset" in written ? { kind: written.kind, offset: await resolveExpr(written.offset, scope) } : written;
  const { frame } = over;
  const call: WindowCall = {
    kind: "window",
    ...(await folding(node, scope)),
    ignoreNulls: over.ignoreNulls,
    partitionBy: await resolveAll(over.partitionBy, scope),
    windowOrder: await resolveOrderings(over.orderBy, scope),
    frame: frame && { ...frame, start: await edge(frame.start), end: await edge(frame.end) },
  };
  forbid(subexpressions(call).slice(1), ["window"], "another window function");
  return { ...call, type: await scope.resolver.oracle.resultType(call) };
}

/** SQL from other engines writes CURRENT_TIMESTAMP with parentheses. */
const otherNames = new Map([
  ["unlist", "unnest"],
  ["current_timestamp", "get_current_timestamp"],
]);

async function scalar(node: syntax.Call, scope: Scope): Promise<Expr> {
  const { span } = node;
  const name = otherNames.get(node.name) ?? node.name;
  const written = await resolveArguments(node, scope);
  const args = written.map(({ expr }) => expr);
  const [first, second, third] = args;
  if (name === "grouping") return { kind: "call", name, args, type: types.BIGINT, span };
  if (name === "coalesce") {
    const operands = await unify(args, "result", span, scope);
    return { kind: "call", name, args: operands, type: present(operands[0], "operand").type, span };
  }
  if (name === "if" && first && second && third && args.length === 3 && !written.some((arg) => arg.name)) {
    const [result, otherwise] = await unify([second, third], "result", span, scope);
    return { kind: "case", branches: [{ when: asCondition(first), result }], otherwise, type: result.type, span };
  }
  const call = await apply(
    name,
    args,
    span,
    scope,
    written.map((arg) => arg.name),
  );
  if (!node.distinct && !node.filter && !node.orderBy?.length) return call;
  throw mistake(
    "misplaced-clause",
    `${name} is not an aggregate.`,
    "Remove DISTINCT, FILTER and ORDER BY from the call.",
    span,
  );
}

export async function resolveCall(written: syntax.Call, scope: Scope): Promise<Expr> {
  const node = withoutQualifier(written, scope);
  if (node.over) return windowCall(node, node.over, scope);
  const isAggregate = await scope.resolver.oracle.isAggregate(node.name, node.args.length);
  return isAggregate ? aggregate(node, scope) : scalar(node, scope);
}
