/** Indexes, slices and membership, which lists share with text and maps. */
import { listOf } from "../../../core/held-types.js";
import { isNull } from "../../../core/ir/build.js";
import type { Call, Expr } from "../../../core/ir/nodes.js";
import { types } from "../../../core/types.js";
import { convert, toLong } from "../casts/convert.js";
import {
  alike,
  all,
  as,
  at,
  coalesce,
  elementOf,
  emptyList,
  exists,
  filter,
  given,
  greatest,
  integerValue,
  is,
  least,
  lift,
  long,
  minus,
  plus,
  remainder,
  share,
  size,
  spark,
  when,
} from "../native.js";
import { constantNumber, refuse } from "../rule.js";
import { lengthOf } from "../values/strings.js";
import { isEqual } from "./general.js";

const LIMIT = 2 ** 30;

/** Spark counts items and characters in 32 bits, and no value has more. */
export function smallCount(value: Expr): Expr {
  const known = integerValue(value);
  if (known !== undefined) return lift(Math.max(-LIMIT, Math.min(Number(known), LIMIT)));
  return share([toLong(value)], (n) => given([n], as(greatest(least(n, LIMIT), -LIMIT), types.INTEGER)));
}

/** Counts from 1, or from the end when negative. NULL outside the list. */
export function itemAt(list: Expr, position: Expr): Expr {
  const known = integerValue(position);
  if (known !== undefined && known >= 0n) return at(list, minus(smallCount(position), 1));
  return spark(
    "try_element_at",
    elementOf(list),
    list,
    share([smallCount(position)], (n) => when(is(n, "<>", 0), n)),
  );
}

export const keysOf = (map: Expr): Expr =>
  spark("map_keys", listOf(map.type.kind === "MAP" ? map.type.key : types.NULL), map);

export const hasItem = (whole: Expr, wanted: Expr): Expr =>
  share([whole.type.kind === "MAP" ? keysOf(whole) : whole, wanted], (list, value) =>
    given(
      [value],
      exists(list, (item) => coalesce(isEqual(item, value), false)),
    ),
  );

/** A search finds a NULL too. */
export const isItem = (item: Expr, wanted: Expr): Expr =>
  coalesce(isEqual(item, wanted), all(isNull(item), isNull(wanted)));

/** Of the first that is true, from 1. */
export const positionOf = (tests: Expr): Expr => long("nullif", long("array_position", tests, true), 0);

/** A NULL list counts as empty. */
export const concatLists = ({ args, type }: Pick<Call, "args" | "type">): Expr =>
  spark("concat", type, ...args.map((arg) => coalesce(convert(arg, type), emptyList(type))));

/** A bound that is left out arrives as an empty list. */
const boundOr = (bound: Expr, otherwise: number): Expr =>
  bound.type.kind === "LIST" ? lift(otherwise) : smallCount(bound);

/** Both ends are included, and a negative one counts from the end. */
export function slice(whole: Expr, begin: Expr, end: Expr, step?: Expr): Expr {
  const stride = step ? constantNumber(step, "a step") : 1;
  if (stride === 0) refuse("a step of 0");
  const isList = whole.type.kind === "LIST";
  const [low, high] = stride > 0 ? [begin, end] : [end, begin];
  const part = share([whole, boundOr(low, 1), boundOr(high, -1)], (value, from, to) => {
    const length = isList ? size(value) : lengthOf(value);
    const position = (bound: Expr): Expr => {
      const [known, fromEnd] = [integerValue(bound), plus(plus(length, bound), 1)];
      return known === undefined ? when(is(bound, "<", 0), fromEnd, bound) : known < 0n ? fromEnd : bound;
    };
    const first = greatest(position(from), 1);
    return given(
      [from, to],
      alike(isList ? "slice" : "substr", value, first, greatest(plus(minus(position(to), first), 1), 0)),
    );
  });
  const directed = stride < 0 ? alike("reverse", part) : part;
  return Math.abs(stride) === 1 ? directed : filter(directed, (_, i) => is(remainder(i, Math.abs(stride)), "=", 0));
}
