import { listOf } from "../../../core/held-types.js";
import { DAY_MICROS } from "../../../core/interval.js";
import { isNull, not } from "../../../core/ir/build.js";
import type { Call, Expr } from "../../../core/ir/nodes.js";
import { rewriter } from "../../../core/ir/walk.js";
import { isTemporal, type SqlType, types } from "../../../core/types.js";
import { convert, toBoolean, toDouble, toInt, toLong } from "../casts/convert.js";
import { foldList } from "../folds/rows.js";
import { foldRule } from "../folds/table.js";
import {
  alike,
  all,
  any,
  array,
  as,
  at,
  big,
  choose,
  coalesce,
  dbl,
  elementOf,
  emptyList,
  exists,
  field,
  filter,
  given,
  greatest,
  indexes,
  is,
  least,
  lift,
  minus,
  negate,
  none,
  notNull,
  plus,
  quotient,
  raise,
  real,
  reduce,
  share,
  size,
  spark,
  times,
  transform,
  tuple,
  when,
} from "../native.js";
import { type Area, constantNumber, constantText, type Rule, refuse, refuseTypes } from "../rule.js";
import { divide } from "../values/floats.js";
import { constantParts, shift, withParts } from "../values/intervals.js";
import { distinctItems, sortBy, sorted, sortsAlike, unwrapped } from "../values/keys.js";
import { joined } from "../values/strings.js";
import { fromMicros, microsOf } from "../values/times.js";
import { jsonExtract } from "./json.js";
import { concatLists, hasItem, isItem, itemAt, positionOf, slice, smallCount } from "./list-access.js";
import { fieldNamed, valueAt } from "./records.js";

const elementType = ({ type }: Call): SqlType => (type.kind === "LIST" ? type.element : type);
const withoutNulls = (list: Expr): Expr => filter(list, notNull);

/** The body of a user's lambda, with these values for its parameters. */
function applied(lambda: Expr, ...values: readonly Expr[]): Expr {
  if (lambda.kind !== "lambda") return refuse("a function that is not a lambda");
  const bound = new Map(lambda.params.map((param, i) => [param, values[i] ?? none]));
  const replace = (node: Expr): Expr => {
    const value = node.kind === "column" && bound.get(node.column);
    return value ? { ...convert(value, node.column.type), type: node.type } : node;
  };
  return rewriter({ expr: replace }).expr(lambda.body);
}

const ordinal = (index: Expr): Expr => plus(index, big(1));

const listReduce: Rule = ({ type }, source, lambda, initial?: Expr) =>
  share([source], (list) => {
    const numbered = transform(list, (item, i) => tuple([item, ordinal(i)]));
    const [start, rest] = initial ? [initial, numbered] : [at(list, 0), filter(numbered, (_, i) => is(i, ">", 0))];
    const result = reduce(rest, convert(start, type), (total, pair) =>
      convert(applied(lambda, total, field(pair, 0), field(pair, 1)), type),
    );
    return initial ? result : when(is(size(list), "=", 0), raise("Cannot reduce an empty list"), result);
  });

function sortOptions(order: Expr | undefined, nulls: Expr | undefined): { descending: boolean; nullsFirst: boolean } {
  const word = (option: Expr | undefined): string => (option ? constantText(option, "a sort order").toUpperCase() : "");
  return { descending: word(order).startsWith("DESC"), nullsFirst: word(nulls).endsWith("FIRST") };
}

function sortList(list: Expr, options: ReturnType<typeof sortOptions>): Expr {
  if (!sortsAlike(elementOf(list))) return sortBy(list, (expr) => [{ expr, ...options }]);
  const { descending, nullsFirst } = options;
  // array_sort puts NULLs last, and sort_array takes them for the least value.
  const ascending = descending === nullsFirst ? sorted(list) : alike("sort_array", list);
  return descending ? alike("reverse", ascending) : ascending;
}

const aggregated = (call: Call, name: string, list: Expr, rest: readonly Expr[]): Expr =>
  foldList(list, foldRule({ name, args: [list, ...rest] }), { name, type: call.type }, (item) => [item, ...rest]);

const aggregateNames =
  "any_value avg bit_and bit_or bit_xor bool_and bool_or count entropy first histogram kurtosis kurtosis_pop last mad max median min mode product sem skewness stddev_pop stddev_samp string_agg sum var_pop var_samp";

const listAggregates = aggregateNames
  .split(" ")
  .map((name): [string, Rule] => [`list_${name}`, (call, list) => aggregated(call, name, list, [])]);

/** Spark's `sequence` fails when the step points away from the end. */
function integerSeries(first: Expr, last: Expr, stride: Expr, includesEnd: boolean): Expr {
  return share([first, last, stride], (start, stop, step) => {
    const reaches = (op: "<" | ">"): Expr => is(start, includesEnd ? `${op}=` : op, stop);
    const end = includesEnd ? stop : minus(stop, when(is(step, ">", 0), 1, -1));
    const isFilled = any(all(is(step, ">", 0), reaches("<")), all(is(step, "<", 0), reaches(">")));
    const type = listOf(types.BIGINT);
    return given([start, stop, step], when(isFilled, spark("sequence", type, start, end, step), emptyList(type)));
  });
}

/** Each time is a step after the one before it, so a series that passes February stays on the 28th or the 29th. */
function monthSeries(first: Expr, last: Expr, step: Expr, sign: number, includesEnd: boolean): Expr {
  return share([first, last], (start, stop) => {
    const enough = as(quotient(times(minus(microsOf(stop), microsOf(start)), sign), 28 * DAY_MICROS), types.INTEGER);
    const later = (list: Expr): Expr => withParts(step, (parts) => shift(itemAt(list, lift(-1)), parts));
    const candidates = reduce(indexes(enough), array(start), (list) => alike("array_append", list, later(list)));
    return filter(candidates, (time) => is(time, `${sign > 0 ? "<" : ">"}${includesEnd ? "=" : ""}`, stop));
  });
}

const series =
  (includesEnd: boolean): Rule =>
  (call, a, b?: Expr, step?: Expr) => {
    const type = elementType(call);
    if (!isTemporal(type))
      return integerSeries(b ? toLong(a) : big(0), toLong(b ?? a), step ? toLong(step) : big(1), includesEnd);
    if (!b || !step) return refuseTypes(call);
    const interval = convert(step, types.INTERVAL);
    const { months, days, micros } = constantParts(interval) ?? refuse("a series whose step is not a constant");
    const [start, stop] = [convert(a, type), convert(b, type)];
    if (Math.min(months, days, micros) < 0 && Math.max(months, days, micros) > 0) refuse("a step with both signs");
    if (months !== 0) return monthSeries(start, stop, interval, Math.sign(months), includesEnd);
    return transform(
      integerSeries(microsOf(start), microsOf(stop), big(days * DAY_MICROS + micros), includesEnd),
      (count) => as(fromMicros(count), type),
    );
  };

const zip: Rule = (call) => {
  const lists = call.args.filter(({ type }) => type.kind !== "BOOLEAN");
  const flag = call.args.find(({ type }) => type.kind === "BOOLEAN");
  const pick = flag && constantText(flag, "a flag") === "true" ? least : greatest;
  return share(
    lists.map((list) => (list.type.kind === "LIST" ? list : as(none, listOf(list.type)))),
    (...shared) => {
      const sizes = shared.map((list) => coalesce(size(list), 0));
      return transform(indexes(pick(...sizes, ...sizes.slice(0, 1))), (i) => tuple(shared.map((list) => at(list, i))));
    },
  );
};

/** The sum of a term over two lists of one length, which may hold no NULL. */
const pairedSum = (a: Expr, b: Expr, term: (x: Expr, y: Expr) => Expr): Expr =>
  share([a, b], (xs, ys) => {
    const sum = reduce(
      transform(xs, (x, i) => term(toDouble(x), toDouble(at(ys, i)))),
      real(0),
      plus,
    );
    const failure = raise("The lists must have one length and no NULL");
    // A NULL in one list fails even when the other list is NULL.
    return when(
      any(exists(xs, isNull), exists(ys, isNull)),
      as(failure, types.DOUBLE),
      given([xs, ys], coalesce(when(is(size(xs), "=", size(ys)), sum), failure)),
    );
  });

const cosine = (a: Expr, b: Expr): Expr =>
  share([a, b], (xs, ys) =>
    share(
      [divide(pairedSum(xs, ys, times), dbl("sqrt", times(pairedSum(xs, xs, times), pairedSum(ys, ys, times))))],
      (ratio) =>
        when(
          is(size(xs), ">", 0),
          choose(
            [
              [is(ratio, "<", -1), real(-1)],
              [all(is(ratio, ">", 1), is(ratio, "<", 2)), real(1)],
            ],
            ratio,
          ),
        ),
    ),
  );

const extract: Rule = (call, whole, key) => {
  const { kind } = whole.type;
  if (kind === "STRUCT") return fieldNamed(whole, key);
  if (kind === "MAP") return valueAt(whole, key);
  if (kind === "LIST") return itemAt(whole, key);
  if (kind === "JSON") return jsonExtract(call, whole, key);
  return kind === "VARCHAR" ? share([key], (position) => slice(whole, position, position)) : refuseTypes(call);
};

const joinedWith = (call: Call, list: Expr, item: Expr, atEnd: boolean): Expr => {
  const single = array(convert(item, elementType(call)));
  return concatLists({ args: atEnd ? [list, single] : [single, list], type: call.type });
};

/** NULL is the usual comma. */
const separatorOf = (separator: Expr = none): string =>
  separator.kind === "literal" ? (separator.value ?? ",") : constantText(separator, "a separator");

export const lists: Area = {
  title: "Lists",
  rules: {
    "array_extract list_extract list_element": extract,
    "array_slice list_slice": (_, whole, begin, end, step?: Expr) => slice(whole, begin, end, step),
    array_length: (call, list, dimension?: Expr) =>
      !dimension || constantNumber(dimension, "a dimension") === 1 ? size(list) : refuseTypes(call),
    "list_contains list_has array_contains array_has": (_, list, value) => hasItem(list, value),
    "list_has_any array_has_any &&": (_, a, b) =>
      share([a, b], (xs, ys) =>
        given(
          [ys],
          exists(withoutNulls(xs), (x) => hasItem(ys, x)),
        ),
      ),
    "list_has_all array_has_all @> <@": ({ name }, a, b) =>
      share(name === "<@" ? [b, a] : [a, b], (xs, ys) =>
        given([xs], not(exists(withoutNulls(ys), (y) => not(hasItem(xs, y))))),
      ),
    "list_transform list_apply array_transform array_apply apply": (_, list, lambda) =>
      transform(list, (item, i) => applied(lambda, item, ordinal(i))),
    "list_filter array_filter filter": (_, list, lambda) =>
      filter(list, (item, i) => toBoolean(applied(lambda, item, ordinal(i)))),
    "list_sort array_sort": (_, list, order?: Expr, nulls?: Expr) => sortList(list, sortOptions(order, nulls)),
    "list_reverse_sort array_reverse_sort": (_, list, nulls?: Expr) => sortList(list, sortOptions(lift("DESC"), nulls)),
    "list_grade_up array_grade_up grade_up": (_, list, order?: Expr, nulls?: Expr) =>
      unwrapped(
        sortBy(
          transform(list, (item, i) => tuple([ordinal(i), item])),
          (pair) => [{ expr: field(pair, 1), ...sortOptions(order, nulls) }],
        ),
      ),
    "list_reverse array_reverse": (_, list) =>
      list.type.kind === "LIST" ? alike("reverse", list) : refuse("list_reverse of text"),
    "list_distinct array_distinct": (_, list) => distinctItems(withoutNulls(list)),
    "list_unique array_unique": (_, list) => size(distinctItems(withoutNulls(list))),
    flatten: ({ type }, list) => spark("flatten", type, withoutNulls(convert(list, listOf(type)))),
    array_pop_front: (_, list) => slice(list, lift(2), lift(-1)),
    array_pop_back: (_, list) => slice(list, lift(1), lift(-2)),
    "list_select array_select": (_, source, positions) =>
      share([source], (list) =>
        given(
          [list],
          transform(positions, (n) => when(isNull(n), raise("A position is NULL"), at(list, minus(smallCount(n), 1)))),
        ),
      ),
    "list_where array_where": (_, source, mask) =>
      share([source], (list) => {
        const marked = transform(mask, (keep, i) =>
          tuple([at(list, i), coalesce(keep, raise("The mask holds a NULL"))]),
        );
        return given([list], unwrapped(filter(marked, (pair) => field(pair, 1))));
      }),
    "list_aggregate list_aggr array_aggregate array_aggr aggregate": (call) => {
      const [list = none, name = none, ...rest] = call.args;
      return aggregated(call, constantText(name, "an aggregate's name").toLowerCase(), list, rest);
    },
    ...Object.fromEntries(listAggregates),
    range: series(false),
    generate_series: series(true),
    "list_inner_product list_dot_product": (_, a, b) => pairedSum(a, b, times),
    "list_negative_inner_product list_negative_dot_product": (_, a, b) => negate(pairedSum(a, b, times)),
    "list_distance <->": (_, a, b) =>
      dbl(
        "sqrt",
        pairedSum(a, b, (x, y) => dbl("pow", minus(x, y), 2)),
      ),
    list_cosine_similarity: (_, a, b) => cosine(a, b),
    "list_cosine_distance <=>": (_, a, b) => minus(1, cosine(a, b)),
  },
  nullAware: {
    "list_value list_pack": (call) => array(...call.args.map((arg) => convert(arg, elementType(call)))),
    "list_concat list_cat array_concat array_cat": (call) => (call.type.kind === "LIST" ? concatLists(call) : none),
    "list_append array_append array_push_back": (call, list, item) => joinedWith(call, list, item, true),
    "list_prepend array_prepend": (call, item, list) => joinedWith(call, list, item, false),
    array_push_front: (call, list, item) => joinedWith(call, list, item, false),
    "list_position list_indexof array_position array_indexof": (_, list, wanted) =>
      list.type.kind === "NULL"
        ? none
        : share([wanted], (value) => positionOf(transform(list, (item) => isItem(item, value)))),
    "list_intersect array_intersect": ({ type }, a, b) =>
      type.kind === "LIST"
        ? share([convert(b, type)], (ys) => distinctItems(filter(convert(a, type), (x) => hasItem(ys, x))))
        : none,
    "list_reduce array_reduce reduce": listReduce,
    "list_zip array_zip": zip,
    "array_to_string array_to_string_comma_default": (_, source, separator?: Expr) =>
      share([convert(source, listOf(types.VARCHAR))], (list) =>
        when(any(is(size(list), "=", 0), exists(list, notNull)), joined(list, separatorOf(separator))),
      ),
    "list_resize array_resize": (call, source, length, padding?: Expr) =>
      share(
        [convert(source, call.type), coalesce(toInt(length), 0), convert(padding ?? none, elementType(call))],
        (list, count, fill) =>
          when(
            is(count, "<", 0),
            raise("A list cannot have a negative length"),
            given(
              [list],
              transform(indexes(count), (i) => when(is(i, "<", size(list)), at(list, i), fill)),
            ),
          ),
      ),
  },
  limits: ["The step of a slice or of a series of times, and a sort order, must be constants."],
};
