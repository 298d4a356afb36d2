/**
 * Every aggregate is written once, in terms of a few primitives. A group, a window's frame and a list each supply
 * those in their own way.
 */

import { nowhere } from "../../../core/diagnostic.js";
import { listOf } from "../../../core/held-types.js";
import { ref } from "../../../core/ir/build.js";
import type { Column, Expr } from "../../../core/ir/nodes.js";
import { type SqlType, types } from "../../../core/types.js";
import {
  alike,
  as,
  at,
  dbl,
  elementOf,
  field,
  filter,
  given,
  is,
  minus,
  none,
  notNull,
  over,
  plus,
  reduce,
  share,
  size,
  spark,
  times,
  transform,
  tuple,
  when,
} from "../native.js";
import { isSame, sortBy, sorted } from "../values/keys.js";

/** Each skips the rows where its value is NULL. */
export type Primitive = keyof typeof overLists;

export interface Rows {
  /** Of the aggregate that is being lowered. */
  readonly name: string;
  readonly type: SqlType;
  readonly args: readonly Expr[];
  /** `other` is a second value of each row, or a constant. */
  fold(primitive: Primitive, type: SqlType, value: Expr, other?: Expr): Expr;
}

export type FoldRule = (rows: Rows, ...args: Expr[]) => Expr;

const firsts = (pairs: Expr): Expr => transform(pairs, (pair) => field(pair, 0));
const seconds = (pairs: Expr): Expr => transform(pairs, (pair) => field(pair, 1));

const combined =
  (combine: (a: Expr, b: Expr) => Expr) =>
  (values: Expr, type: SqlType): Expr =>
    reduce(values, as(none, type), (total, item) =>
      when(notNull(total), as(combine(total, item), type), as(item, type)),
    );

const total = combined(plus);
const mean = (values: Expr): Expr => over(total(values, types.DOUBLE), size(values));

function covariance(list: Expr, lost: number): Expr {
  return share([list], (pairs) =>
    share([tuple([mean(firsts(pairs)), mean(seconds(pairs))])], (means) => {
      const deviation = (pair: Expr, n: number): Expr => minus(field(pair, n), field(means, n));
      const products = transform(pairs, (pair) => times(deviation(pair, 0), deviation(pair, 1)));
      return when(is(size(pairs), ">", lost), over(total(products, types.DOUBLE), minus(size(pairs), lost)));
    }),
  );
}

/** The neighbours of a quantile among sorted values, and how far between them it lies. */
export function aroundQuantile(
  ascending: Expr,
  fraction: Expr,
  build: (low: Expr, high: Expr, part: Expr) => Expr,
): Expr {
  return share([ascending], (list) =>
    share([times(minus(size(list), 1), fraction)], (position) => {
      const item = (rounding: string): Expr => at(list, as(spark(rounding, types.BIGINT, position), types.INTEGER));
      return build(item("floor"), item("ceil"), dbl("pmod", position, 1));
    }),
  );
}

const bestBy = (pairs: Expr, descending: boolean): Expr =>
  field(
    at(
      sortBy(pairs, (pair) => [{ expr: field(pair, 0), descending, nullsFirst: false }]),
      0,
    ),
    1,
  );

const commonest = (pairs: Expr): Expr =>
  share([firsts(pairs)], (values) =>
    bestBy(
      transform(values, (value) => tuple([size(filter(values, (other) => isSame(value, other))), value])),
      true,
    ),
  );

const doubled = (pairs: Expr): Expr => transform(pairs, (pair) => tuple([field(pair, 0), field(pair, 0)]));

/** Each is given the pairs of value and other value, without those whose value is NULL. */
const overLists = {
  count: (pairs) => size(pairs),
  sum: (pairs, type) => total(firsts(pairs), type),
  min: (pairs, type) => spark("array_min", type, firsts(pairs)),
  max: (pairs, type) => spark("array_max", type, firsts(pairs)),
  bit_and: (pairs, type) => combined((a, b) => alike("&", a, b))(firsts(pairs), type),
  bit_or: (pairs, type) => combined((a, b) => alike("|", a, b))(firsts(pairs), type),
  bit_xor: (pairs, type) => combined((a, b) => alike("^", a, b))(firsts(pairs), type),
  collect_list: firsts,
  first: (pairs) => at(firsts(pairs), 0),
  last: (pairs) => at(alike("reverse", firsts(pairs)), 0),
  nth_value: (pairs, _, n) => at(firsts(pairs), minus(n, 1)),
  min_by: (pairs) => bestBy(pairs, false),
  max_by: (pairs) => bestBy(pairs, true),
  mode: commonest,
  var_pop: (pairs) => covariance(doubled(pairs), 0),
  var_samp: (pairs) => covariance(doubled(pairs), 1),
  covar_pop: (pairs) => covariance(pairs, 0),
  covar_samp: (pairs) => covariance(pairs, 1),
  percentile: (pairs, _, fraction) =>
    aroundQuantile(sorted(firsts(pairs)), fraction, (low, high, part) =>
      when(is(low, "=", high), low, plus(times(low, minus(1, part)), times(high, part))),
    ),
} satisfies Record<string, (pairs: Expr, type: SqlType, other: Expr) => Expr>;

/** Applies an aggregate to the items of a list. `argsOf` gives its arguments for one item. */
export function foldList(
  source: Expr,
  rule: FoldRule,
  { name, type }: Pick<Rows, "name" | "type">,
  argsOf: (item: Expr) => readonly Expr[],
): Expr {
  return share([source], (list) => {
    const param: Column = { name: "_row", type: elementOf(list) };
    const args = argsOf(ref(param));
    const fold: Rows["fold"] = (primitive, result, value, other) => {
      const body = tuple(other ? [value, other] : [value]);
      const pairs = spark("transform", listOf(body.type), list, {
        kind: "lambda",
        params: [param],
        body,
        type: body.type,
        span: nowhere,
      });
      return as(
        overLists[primitive](
          filter(pairs, (pair) => notNull(field(pair, 0))),
          result,
          other ?? none,
        ),
        result,
      );
    };
    return given([list], as(rule({ name, type, args, fold }, ...args), type));
  });
}
