import { present, type Span } from "../diagnostic.js";
import { outputsOf, ref } from "../ir/build.js";
import type { Expr, Query } from "../ir/nodes.js";
import type * as syntax from "../syntax/nodes.js";
import { unsupported } from "../syntax/parser.js";
import { type Field, types } from "../types.js";
import { elementOf, fieldOf } from "./apply.js";
import { followOn, isBroken, isOpen } from "./broken.js";
import { resolveCall } from "./calls.js";
import { asCondition, coerce, commonType, retype, unify } from "./coerce.js";
import { literalOf } from "./literals.js";
import { placed, resolveName } from "./names.js";
import { inOrder, mistake, resolveAll, resolveExpr, resolveQuery, type Scope } from "./scope.js";
import { currentColumn, resolveUnpacked } from "./stars.js";

function onlyColumn(query: Query, span: Span): Field {
  if (isOpen(outputsOf(query))) throw followOn();
  const [column, ...others] = outputsOf(query);
  if (column && others.length === 0) return column;
  throw mistake("column-count", `This subquery gives ${others.length + 1} columns.`, "Select exactly one.", span);
}

async function anySubquery(node: syntax.AnySubquery, scope: Scope): Promise<Expr> {
  const { op, span } = node;
  const written = await resolveExpr(node.operand, scope);
  const query = await resolveQuery(node.query, scope);
  const columns = outputsOf(query);
  if (isBroken(written.type)) throw followOn();
  const row =
    written.kind === "call" && written.name === "row" && written.args.length === columns.length && columns.length > 1;
  if (row) return { kind: "any", op, operand: written, query, type: types.BOOLEAN, span };
  const type = await commonType([written, ref(onlyColumn(query, span))], op, span, scope);
  return { kind: "any", op, operand: coerce(written, type), query: retype(query, [type]), type: types.BOOLEAN, span };
}

async function caseOf(node: syntax.Case, scope: Scope): Promise<Expr> {
  const written = await inOrder(node.branches, async ({ when, result }) => ({
    when: asCondition(await resolveExpr(when, scope)),
    result: await resolveExpr(result, scope),
  }));
  const last = await resolveExpr(node.otherwise, scope);
  const type = await commonType([last, ...written.map(({ result }) => result)], "result", node.span, scope);
  const branches = written.map(({ when, result }) => ({ when, result: coerce(result, type) }));
  return { kind: "case", branches, otherwise: coerce(last, type), type, span: node.span };
}

/** `#2` counts through the tables of the FROM clause. */
function byPosition(position: number, span: Span, { levels }: Scope): Expr {
  const all = levels.find(({ sources }) => sources.length > 0)?.sources.flatMap(({ entries }) => entries) ?? [];
  if (isOpen(all)) throw followOn();
  const entry = all[position - 1];
  if (!entry) throw mistake("unknown-column", `There is no column #${position}.`, "Name the column.", span);
  return placed(entry.expr, span);
}

export async function expressionOf(node: syntax.Expr, scope: Scope): Promise<Expr> {
  const { span } = node;
  const type = types.BOOLEAN;
  const inner = (child: syntax.Expr): Promise<Expr> => resolveExpr(child, scope);
  switch (node.kind) {
    case "null":
      return { kind: "literal", value: null, type: types.NULL, span };
    case "number":
    case "string":
    case "boolean": {
      const literal = literalOf(node);
      if (!literal) throw unsupported("a whole number this large", span);
      return literal;
    }
    case "name":
      return (await resolveName(node, scope)).expr;
    case "position":
      return byPosition(node.position, span, scope);
    case "star":
      return currentColumn(node, scope);
    case "field":
      if (node.key.kind !== "string") throw unsupported("this field access", span);
      return fieldOf(await inner(node.operand), node.key.text, span, scope);
    case "index":
      return elementOf(await inner(node.operand), await inner(node.key), span, scope);
    case "call":
      return resolveCall(node, scope);
    case "cast": {
      const operand = await inner(node.operand);
      return {
        kind: "cast",
        operand,
        mode: node.mode,
        type: await scope.resolver.oracle.parseType(node.type, span),
        span,
      };
    }
    case "compare": {
      const [left, right] = await unify([await inner(node.left), await inner(node.right)], node.op, span, scope);
      return { kind: "compare", op: node.op, left, right, type, span };
    }
    case "between": {
      const written = [await inner(node.operand), await inner(node.low), await inner(node.high)] as const;
      const [operand, low, high] = await unify(written, "<=", span, scope);
      return { kind: "between", operand, low, high, type, span };
    }
    case "in": {
      const written = await resolveUnpacked([node.operand, ...node.values], scope);
      const [operand, ...values] = await unify(written, "=", span, scope);
      return { kind: "in", operand: present(operand, "operand"), values, type, span };
    }
    case "and":
    case "or":
      return { kind: node.kind, operands: (await resolveAll(node.operands, scope)).map(asCondition), type, span };
    case "not":
      return { kind: "not", operand: asCondition(await inner(node.operand)), type, span };
    case "is-null":
      return { kind: "is-null", operand: await inner(node.operand), type, span };
    case "case":
      return caseOf(node, scope);
    case "scalar": {
      const query = await resolveQuery(node.query, scope);
      return { kind: "scalar", query, type: onlyColumn(query, span).type, span };
    }
    case "exists":
      return { kind: "exists", query: await resolveQuery(node.query, scope), type, span };
    case "any":
      return anySubquery(node, scope);
    case "lambda":
    case "unpack":
      throw mistake("misplaced-clause", "This can only be an argument of a function.", "Move it into a call.", span);
  }
}
