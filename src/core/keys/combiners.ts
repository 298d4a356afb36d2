/** Which aggregates can be computed from states of parts of their rows, and by what method. */
import type { Aggregate } from "../ir/nodes.js";
import { sameExpr } from "../resolve/grouping.js";
import { isNumeric } from "../types.js";

export type Combiner =
  /** One state: the aggregate `partial` over rows, and `combine` over those. */
  | { readonly kind: "simple"; readonly partial: string; readonly combine: string }
  | { readonly kind: "mean" | "weighted-mean" }
  /** The value of the row with the best key, and that key. */
  | { readonly kind: "extreme"; readonly best: "min" | "max"; readonly skipsNulls: boolean }
  /** The value of the row at one end of an order, and its sort keys. */
  | { readonly kind: "chosen-row"; readonly end: "first" | "last"; readonly skipsNulls: boolean }
  /** The set of values. */
  | { readonly kind: "set"; readonly gives: "count" | "sum" | "mean" | "list" | "text" };

const each = (names: string, combiner: Combiner) => names.split(" ").map((name) => [name, combiner] as const);
const itself = (name: string) => [name, { kind: "simple", partial: name, combine: name }] as const;

/** DISTINCT makes no difference to these. */
const idempotent = ["min", "max", "bool_and", "bool_or", "bit_and", "bit_or"];

const plain = new Map<string, Combiner>([
  ...[...idempotent, "bit_xor", "product"].map(itself),
  ...each("count", { kind: "simple", partial: "count", combine: "sum" }),
  ...each("count_if countif", { kind: "simple", partial: "count_if", combine: "sum" }),
  ...each("sum fsum kahan_sum sumkahan", { kind: "simple", partial: "sum", combine: "sum" }),
  ...each("avg mean favg", { kind: "mean" }),
  ...each("weighted_avg wavg", { kind: "weighted-mean" }),
  ...each("arg_max argmax max_by", { kind: "extreme", best: "max", skipsNulls: true }),
  ...each("arg_min argmin min_by", { kind: "extreme", best: "min", skipsNulls: true }),
  ...each("arg_max_null", { kind: "extreme", best: "max", skipsNulls: false }),
  ...each("arg_min_null", { kind: "extreme", best: "min", skipsNulls: false }),
  ...each("first arbitrary", { kind: "chosen-row", end: "first", skipsNulls: false }),
  ...each("last", { kind: "chosen-row", end: "last", skipsNulls: false }),
  ...each("any_value", { kind: "chosen-row", end: "first", skipsNulls: true }),
]);

const ofDistinct = new Map<string, Combiner>([
  ...idempotent.map(itself),
  ...each("count", { kind: "set", gives: "count" }),
  ...each("sum", { kind: "set", gives: "sum" }),
  ...each("avg mean", { kind: "set", gives: "mean" }),
  ...each("list array_agg", { kind: "set", gives: "list" }),
  ...each("string_agg group_concat listagg", { kind: "set", gives: "text" }),
]);

function fits(combiner: Combiner, { args, orderBy }: Aggregate): boolean {
  const [value, separator] = args;
  if (combiner.kind === "simple") return args.length <= 1;
  if (combiner.kind === "mean") return value !== undefined && isNumeric(value.type);
  if (combiner.kind === "extreme") return args.length === 2;
  if (combiner.kind !== "set") return true;
  if (combiner.gives !== "list" && combiner.gives !== "text") return args.length === 1;
  // A set can be sorted only by its own values.
  const canSort = orderBy.length <= 1 && orderBy.every(({ expr }) => value && sameExpr(expr, value));
  return canSort && (!separator || (separator.kind === "literal" && separator.value !== null));
}

/** By its name alone: its arguments may still rule it out. */
export const hasCombiner = (name: string, distinct: boolean): boolean => (distinct ? ofDistinct : plain).has(name);

/** Undefined for an aggregate whose value cannot be had from those of parts of its rows. */
export function combinerOf(aggregate: Aggregate): Combiner | undefined {
  const combiner = (aggregate.distinct ? ofDistinct : plain).get(aggregate.name);
  return combiner && fits(combiner, aggregate) ? combiner : undefined;
}
