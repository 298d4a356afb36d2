/**
 * Builds expressions that mean what Spark makes of them. The type of each is the one that Spark gives it, or
 * `unknown`, so `as` adds a cast only where one is needed.
 */

import { nowhere } from "../../core/diagnostic.js";
import { heldType, listOf, structOf } from "../../core/held-types.js";
import { and, boolean, call, compare, integer, isNull, literal, not, or, ref, text } from "../../core/ir/build.js";
import type { Column, CompareOp, Expr, Lambda } from "../../core/ir/nodes.js";
import { childrenOf } from "../../core/ir/walk.js";
import { fieldName, isInteger, type SqlType, sameType, types } from "../../core/types.js";
import { integerRange } from "./types.js";

/** Marks the name of a call as Spark's own. */
export const NATIVE = "spark:";

/** An expression, or a constant to be written as one. */
export type Arg = Expr | number | string | boolean;

export const unknown: SqlType = { kind: "OTHER", text: "unknown" };
export const none: Expr = literal(null, types.NULL);
export const real = (value: number): Expr => literal(String(value), types.DOUBLE);
export const big = (value: bigint | number): Expr => literal(String(value), types.BIGINT);

export function lift(arg: Arg): Expr {
  if (typeof arg === "number") return Number.isSafeInteger(arg) ? integer(arg) : real(arg);
  if (typeof arg === "string") return text(arg);
  return typeof arg === "boolean" ? boolean(arg) : arg;
}

export const spark = (name: string, type: SqlType, ...args: readonly Arg[]): Expr =>
  call(NATIVE + name, args.map(lift), type);

const returning =
  (type: SqlType) =>
  (name: string, ...args: readonly Arg[]): Expr =>
    spark(name, type, ...args);

export const str = returning(types.VARCHAR);
export const int = returning(types.INTEGER);
export const long = returning(types.BIGINT);
export const dbl = returning(types.DOUBLE);
export const bool = returning(types.BOOLEAN);
export const bytes = returning(types.BLOB);
export const texts = returning(listOf(types.VARCHAR));
/** A function that gives the type of its first argument. */
export const alike = (name: string, first: Expr, ...rest: readonly Arg[]): Expr =>
  spark(name, first.type, first, ...rest);
/** Syntax that is no value, such as the unit of `timestampadd`. Never a user's text. */
export const keyword = (words: string): Expr => spark("keyword", unknown, words);

export const nativeArgs = (expr: Expr, name: string): readonly Expr[] | undefined =>
  expr.kind === "call" && expr.name === NATIVE + name ? expr.args : undefined;

export const textValue = (expr: Expr): string | undefined =>
  expr.kind === "literal" ? (expr.value ?? undefined) : undefined;

export function integerValue(expr: Expr): bigint | undefined {
  const value = textValue(expr);
  return value !== undefined && isInteger(expr.type) ? BigInt(value) : undefined;
}

export const isZero = (expr: Expr): boolean => integerValue(expr) === 0n;

function integerLiteral(value: bigint | undefined, type: SqlType): Expr | undefined {
  if (value === undefined || !isInteger(type)) return undefined;
  const [min, max] = integerRange(type);
  return value >= min && value <= max ? literal(String(value), type) : undefined;
}

/** Spark's own CAST. */
export function as(operand: Expr, type: SqlType, mode: "strict" | "try" = "strict"): Expr {
  if (sameType(operand.type, type)) return operand;
  if (sameType(heldType(operand.type), heldType(type))) return { ...operand, type };
  if (operand.kind === "literal" && operand.value === null) return literal(null, type);
  const whole = integerValue(operand);
  if (whole !== undefined && type.kind === "DOUBLE") return real(Number(whole));
  return integerLiteral(whole, type) ?? { kind: "cast", operand, type, mode, span: operand.span };
}

const widening = ["TINYINT", "SMALLINT", "INTEGER", "BIGINT", "DOUBLE"];

/** The type in which Spark brings values together, where that is plain. */
function commonType(exprs: readonly Expr[]): SqlType {
  const given = exprs.map(({ type }) => type).filter(({ kind }) => kind !== "NULL");
  const [first = types.NULL] = given;
  if (given.every((type) => sameType(heldType(type), heldType(first)))) return first;
  if (!given.every(({ kind }) => widening.includes(kind))) return unknown;
  return given.reduce((a, b) => (widening.indexOf(a.kind) < widening.indexOf(b.kind) ? b : a));
}

const operator =
  (name: string, fold: (a: bigint, b: bigint) => bigint | undefined) =>
  (left: Arg, right: Arg): Expr => {
    const [a, b] = [lift(left), lift(right)];
    const common = heldType(commonType([a, b]));
    const type = name === "div" ? types.BIGINT : common.kind === "DECIMAL" ? unknown : common;
    const [x, y] = [integerValue(a), integerValue(b)];
    const folded = x === undefined || y === undefined ? undefined : integerLiteral(fold(x, y), type);
    if (folded) return folded;
    const isNeutral = name === "*" ? y === 1n : y === 0n && "+-".includes(name);
    if (isNeutral && isInteger(type)) return as(a, type);
    return name === "+" && x === 0n && isInteger(type) ? as(b, type) : spark(name, type, a, b);
  };

export const plus = operator("+", (a, b) => a + b);
export const minus = operator("-", (a, b) => a - b);
export const times = operator("*", (a, b) => a * b);
export const remainder = operator("%", (a, b) => (b === 0n ? undefined : a % b));
/** Rounds toward zero. */
export const quotient = operator("div", (a, b) => (b === 0n ? undefined : a / b));
/** Fails on a zero divisor. */
export const over = (a: Arg, b: Arg): Expr => dbl("/", as(lift(a), types.DOUBLE), b);
export const negate = (value: Expr): Expr =>
  isInteger(value.type) ? minus(as(integer(0), value.type), value) : alike("negative", value);
export const floorQuotient = (a: Expr, b: Arg): Expr => share([a], (x) => quotient(minus(x, long("pmod", x, b)), b));

const merging =
  (name: string) =>
  (...args: readonly Arg[]): Expr =>
    spark(name, commonType(args.map(lift)), ...args);

export const coalesce = merging("coalesce");
export const greatest = merging("greatest");
export const least = merging("least");

export const is = (left: Arg, op: CompareOp, right: Arg): Expr => compare(op, lift(left), lift(right));
export const notNull = (value: Expr): Expr => not(isNull(value));
export const all = (...tests: readonly Expr[]): Expr => and(tests);
export const any = (...tests: readonly Expr[]): Expr => or(tests);
export const matches = (value: Expr, javaPattern: Arg): Expr => bool("regexp_like", value, javaPattern);

/** Constants are joined here, so that a pattern or a format may be written in pieces. */
export function concat(...parts: readonly Arg[]): Expr {
  const constants = parts.map((part) => textValue(lift(part)));
  if (!constants.includes(undefined)) return text(constants.join(""));
  return parts.length > 1 ? str("concat", ...parts) : lift(parts[0] ?? "");
}

export function choose(cases: readonly (readonly [Expr, Arg])[], fallback: Arg = none): Expr {
  const otherwise = lift(fallback);
  const branches = cases.map(([when, result]) => ({ when, result: lift(result) }));
  if (branches.length === 0) return otherwise;
  const type = commonType([...branches.map(({ result }) => result), otherwise]);
  return { kind: "case", branches, otherwise, type, span: nowhere };
}

export const when = (test: Expr, result: Arg, otherwise: Arg = none): Expr => choose([[test, result]], otherwise);

const canBeNull = (value: Expr): boolean =>
  value.kind === "literal" ? value.value === null : !nativeArgs(value, "array") && !nativeArgs(value, "named_struct");

/** NULL when any of the values is. */
export function given(values: readonly Expr[], result: Expr): Expr {
  const open = values.filter(canBeNull);
  return open.length === 0 ? result : when(and(open.map(notNull)), result);
}

export const raise = (...message: readonly Arg[]): Expr => spark("raise_error", types.NULL, concat(...message));

/** Stops at a value that DuckDB has an answer for and Spark has not. `try` sees the stand-in, so it hides nothing. */
export const unable = (standIn: Arg, ...what: readonly Arg[]): Expr =>
  spark("unable", lift(standIn).type, as(raise("Spark cannot ", ...what), lift(standIn).type), standIn);

export function lambda(paramTypes: readonly SqlType[], build: (...params: Expr[]) => Arg): Lambda {
  const params = paramTypes.map((type): Column => ({ name: "_v", type }));
  const body = lift(build(...params.map((param) => ref(param))));
  return { kind: "lambda", params, body, type: body.type, span: nowhere };
}

export const elementOf = (list: Expr): SqlType => (list.type.kind === "LIST" ? list.type.element : list.type);

export const array = (...items: readonly Arg[]): Expr => spark("array", listOf(commonType(items.map(lift))), ...items);
export const emptyList = (type: SqlType): Expr => as(array(), type);
export const size = (list: Expr): Expr => int("size", list);
/** Counts from 0, and is NULL outside the list. */
export const at = (list: Expr, index: Arg): Expr => spark("get", elementOf(list), list, index);

type Visit = (item: Expr, index: Expr) => Arg;

/** A visitor is given the index, from 0, only when it asks for one. */
const visitor = (list: Expr, visit: Visit): Lambda =>
  lambda([elementOf(list), types.INTEGER].slice(0, Math.max(visit.length, 1)), visit);

export function transform(list: Expr, visit: Visit): Expr {
  const mapper = visitor(list, visit);
  return spark("transform", listOf(mapper.type), list, mapper);
}

export const filter = (list: Expr, visit: Visit): Expr => alike("filter", list, visitor(list, visit));
export const exists = (list: Expr, test: (item: Expr) => Expr): Expr => bool("exists", list, visitor(list, test));

export const reduce = (list: Expr, start: Expr, step: (total: Expr, item: Expr) => Expr): Expr =>
  spark(
    "aggregate",
    start.type,
    list,
    start,
    lambda([start.type, elementOf(list)], (total, item) => as(step(total, item), start.type)),
  );

/** 0 to `count` - 1. */
export const indexes = (count: Expr): Expr =>
  transform(spark("array_repeat", listOf(types.INTEGER), 0, count), (_, i) => i);

export const struct = (entries: readonly (readonly [string, Expr])[]): Expr =>
  spark("named_struct", structOf(entries.map(([name, { type }]) => ({ name, type }))), ...entries.flat());

/** A struct whose fields go by position. */
export const tuple = (values: readonly Expr[]): Expr => struct(values.map((value, i) => [`v${i + 1}`, value]));

/** The values of a struct's fields, in order. */
export function fieldsOf(value: Expr): Expr[] {
  const type = value.type.kind === "STRUCT" ? value.type : heldType(value.type);
  if (type.kind !== "STRUCT") return [];
  return type.fields.map((field, i) => spark("field", field.type, value, fieldName(field, i)));
}

export const field = (value: Expr, position: number): Expr => fieldsOf(value)[position] ?? none;

const weights = new WeakMap<Expr, number>();

/** About how many nodes an expression prints as. One that sorts, or differs at each evaluation, is too heavy to repeat. */
function weight(expr: Expr): number {
  const known = weights.get(expr);
  if (known !== undefined) return known;
  const own = expr.kind === "call" && (expr.volatile || nativeArgs(expr, "array_sort")) ? Infinity : 1;
  const total = childrenOf(expr).reduce((sum, child) => sum + weight(child), own);
  weights.set(expr, total);
  return total;
}

/** Works out a value once, however light it is. Spark has no LET, so this is a lambda over a list of one. */
export const bind = (value: Expr, use: (bound: Expr) => Arg): Expr => at(transform(array(value), use), 0);

const REPEATABLE_WEIGHT = 12;

/** Lets `build` use each value many times. A heavy one is bound, or nested calls would grow exponentially. */
export function share(values: readonly Expr[], build: (...shared: Expr[]) => Arg): Expr {
  const heavy = values.findIndex((value) => weight(value) > REPEATABLE_WEIGHT);
  const value = values[heavy];
  if (!value) return lift(build(...values));
  return bind(value, (bound) => share(values.with(heavy, bound), build));
}
