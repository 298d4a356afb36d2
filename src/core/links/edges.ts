/** Where in a FROM clause rows may be dropped early, and from which table to which a filter may be passed. */
import { sidesOf } from "../algebra/operators.js";
import { conjuncts } from "../ir/build.js";
import type { Expr, From, FromItem, Join } from "../ir/nodes.js";
import { itemsOf } from "../ir/walk.js";
import type { Comparison } from "./joins.js";
import {
  comparisonsIn,
  fullKeysOf,
  isChosenFrom,
  isEquality,
  isOfKeys,
  isStrict,
  liesWithin,
  presentItems,
  standsAlone,
} from "./joins.js";
import { coalesced, type Rules, sameKey } from "./keys.js";

/** Dropping rows of one of these drops just the rows of FROM that hold them. */
function filterable(from: From): FromItem[] {
  if (from.kind !== "join") return standsAlone(from) ? [from] : [];
  return sidesOf(from).flatMap((side) =>
    side.isPresent && !isChosenFrom(from, side) ? filterable(from[side.name]) : [],
  );
}

/** A row of `to` counts only if `left` in it equals `right` in a row of `from`. */
export interface Edge extends Comparison {
  readonly from: FromItem;
  readonly to: FromItem;
}

export const equalitiesIn = (conditions: readonly Expr[], rules: Rules): Comparison[] =>
  comparisonsIn(conditions).filter((each) => isEquality(each.op) && isOfKeys(each, rules));

/** Where the equality holds, its right side is of a row of the item, and not of an outer join's padding. */
export const isOfRealRow = ({ op, right }: Comparison, item: FromItem, within: readonly From[]): boolean =>
  within.flatMap(presentItems).includes(item) || (op === "=" && isStrict(right));

export function edgesBy(conditions: readonly Expr[], origins: readonly From[], target: From, rules: Rules): Edge[] {
  const [equalities, all] = [equalitiesIn(conditions, rules), origins.flatMap(itemsOf)];
  const targets = equalities.length > 0 ? filterable(target) : [];
  return equalities.flatMap((each) => {
    const from = all.find((item) => liesWithin(each.right, item));
    const to = targets.find((item) => liesWithin(each.left, item));
    if (!from || !to || from === to) return [];
    return isOfRealRow(each, from, origins) ? { ...each, from, to } : [];
  });
}

export function edgesIn(from: From, rules: Rules): Edge[] {
  if (from.kind !== "join") return [];
  const own = sidesOf(from).flatMap(({ name, isPreserved }) => {
    if (isPreserved || (from.asof && ["right", "full"].includes(from.type))) return [];
    const origins = from.asof ? [from[name === "left" ? "right" : "left"]] : [from.left, from.right];
    return edgesBy(conjuncts(from.on), origins, from[name], rules);
  });
  return [...edgesIn(from.left, rules), ...edgesIn(from.right, rules), ...own];
}

type Placed = readonly (readonly [FromItem, Expr])[];

/** Where testing tables has the effect of testing the key in FROM's rows: in one table, or in all of a FULL JOIN. */
export function placesOf(key: Expr, from: From, rules: Rules): Placed | undefined {
  if (from.kind !== "join") return standsAlone(from) && liesWithin(key, from) ? [[from, key]] : undefined;
  if (from.type === "full") return placesInFull(key, from, rules);
  const side = sidesOf(from).find(
    (each) => each.isPresent && !isChosenFrom(from, each) && liesWithin(key, from[each.name]),
  );
  return side && placesOf(key, from[side.name], rules);
}

function placesInFull(key: Expr, full: Join, rules: Rules): Placed | undefined {
  const parts = coalesced(key);
  const isKeyOf = ({ left, right }: Comparison): boolean => {
    const own = [left, right].flatMap(coalesced);
    return own.length === parts.length && own.every((part) => parts.some((other) => sameKey(part, other)));
  };
  const found = fullKeysOf(full, rules).find(isKeyOf);
  const [left, right] = found ? [placesOf(found.left, full.left, rules), placesOf(found.right, full.right, rules)] : [];
  return left && right && [...left, ...right];
}
