/** The entries of the function tables, and how they refuse. */
import { failure } from "../../core/diagnostic.js";
import type { Call, Expr } from "../../core/ir/nodes.js";
import { typeText } from "../../core/types.js";
import { nativeArgs, textValue } from "./native.js";

/**
 * Turns a call, whose arguments are lowered already, into Spark's terms. The result is then cast to the call's type.
 * A rule that names its arguments is never given more than it names.
 */
export type Rule = (call: Call, ...args: Expr[]) => Expr;

/** A table of one subject. A key lists the names of one function, separated by spaces. */
export interface Area<R = Rule> {
  readonly title: string;
  /** A bare NULL among their arguments makes the result NULL. */
  readonly rules: Readonly<Record<string, R>>;
  /** They decide for themselves what a NULL argument means. */
  readonly nullAware?: Readonly<Record<string, R>>;
  /** For the manual: the uses of these functions that are refused. */
  readonly limits: readonly string[];
}

export const byName = <R>(table: Readonly<Record<string, R>> = {}): [string, R][] =>
  Object.entries(table).flatMap(([names, entry]) => names.split(" ").map((name): [string, R] => [name, entry]));

/** The place is added by whoever is lowering the expression. */
export function refuse(what: string, help = "Write it another way, or keep this model on DuckDB."): never {
  throw failure({ code: "not-portable", message: `Spark cannot give DuckDB's result for ${what}.`, help });
}

export const refuseTypes = ({ name, args }: Pick<Call, "name" | "args">): never =>
  refuse(`${name}(${args.map(({ type }) => typeText(type)).join(", ")})`, "Cast the arguments to plainer types.");

export const constantText = (expr: Expr, what: string): string =>
  textValue(expr) ?? refuse(`${what} that is not a constant`, "Write it as a literal, or use a CASE over literals.");

export const constantNumber = (expr: Expr, what: string): number => Number(constantText(expr, what));

/** The items of a list that is written out, or else the one value. */
export const itemsOrSelf = (expr: Expr): readonly Expr[] => nativeArgs(expr, "array") ?? [expr];

/** Functions that Spark has no way to match, by the advice for them. */
export const advice: Readonly<Record<string, string>> = {
  "hash md5_number": "Use md5(), md5_number_lower() or sha256(), which agree on both engines.",
  "json_merge_patch json_deep_merge json_set json_insert json_replace json_remove":
    "Build the document with json_object().",
  json_contains: "Extract the value and compare it.",
  "approx_count_distinct list_approx_count_distinct": "Use count(DISTINCT x): each engine estimates in its own way.",
  "approx_quantile reservoir_quantile approx_top_k": "Use an exact aggregate: each engine estimates in its own way.",
};

export const refuseName = (name: string): never => refuse(`${name}()`, new Map(byName(advice)).get(name));
