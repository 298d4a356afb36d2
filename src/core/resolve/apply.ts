/** Calls of scalar functions on arguments that are already resolved. */
import type { Span } from "../diagnostic.js";
import { text } from "../ir/build.js";
import type { Call, Expr } from "../ir/nodes.js";
import { didYouMean } from "../suggest.js";
import { findNamed, isInteger, types } from "../types.js";
import { mistake, type Scope } from "./scope.js";

export async function apply(
  name: string,
  args: readonly Expr[],
  span: Span,
  { resolver: { oracle } }: Scope,
  argNames?: Call["argNames"],
): Promise<Call> {
  const call: Call = {
    kind: "call",
    name,
    args,
    ...(argNames?.some((each) => each !== undefined) && { argNames }),
    ...(oracle.isVolatile(name, args.length) && { volatile: true }),
    type: types.NULL,
    span,
  };
  return { ...call, type: await oracle.resultType(call) };
}

/** `operand.name`. */
export async function fieldOf(operand: Expr, name: string, span: Span, scope: Scope): Promise<Expr> {
  const { type } = operand;
  if (type.kind === "JSON") return apply("json_extract", [operand, text(`$."${name}"`)], span, scope);
  if (type.kind === "MAP") return apply("map_extract_value", [operand, text(name)], span, scope);
  if (type.kind === "OTHER" && type.text.startsWith("UNION"))
    return apply("union_extract", [operand, text(name)], span, scope);
  if (type.kind !== "STRUCT") return apply("struct_extract", [operand, text(name)], span, scope);
  const field = findNamed(type.fields, name);
  if (field) return { kind: "call", name: "struct_extract", args: [operand, text(field.name)], type: field.type, span };
  const names = type.fields.map((each) => each.name);
  const help = `${didYouMean(name, names)}Its fields are ${names.join(", ")}.`;
  throw mistake("unknown-column", `The struct has no field ${name}.`, help, span);
}

/** `operand[key]`. */
export async function elementOf(operand: Expr, key: Expr, span: Span, scope: Scope): Promise<Expr> {
  const { kind } = operand.type;
  const constant = key.kind === "literal" ? key.value : null;
  if (kind === "MAP") return apply("map_extract_value", [operand, key], span, scope);
  if (constant !== null && key.type.kind === "VARCHAR" && (kind === "STRUCT" || kind === "JSON")) {
    return fieldOf(operand, constant, span, scope);
  }
  if (kind === "JSON") {
    const path = constant !== null && isInteger(key.type) ? text(`$[${constant}]`) : key;
    return apply("json_extract", [operand, path], span, scope);
  }
  return apply(kind === "STRUCT" ? "struct_extract" : "array_extract", [operand, key], span, scope);
}
