/** Gives just the rows of a query that have some keys, and reads of each table only what those rows need. */
import { sidesOf } from "../algebra/operators.js";
import { present } from "../diagnostic.js";
import { compare, conjuncts, ref, selectAll } from "../ir/build.js";
import { asItem, itemsFor, join, numbered, select, substituted } from "../ir/compose.js";
import type { Column, Cte, Expr, From, FromItem, Join, Query, Select } from "../ir/nodes.js";
import { itemsOf } from "../ir/walk.js";
import type { Comparison, Op } from "./joins.js";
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
import { barriersOf, coalesced, columnsIn, fitsSet, isKey, keyAt, type Rules, safely, sameKey } from "./keys.js";

/** `expr op` the column of the keys at this `position`. */
export interface Test {
  readonly expr: Expr;
  readonly op: Op;
  readonly position: number;
}

/** A row passes if one row of `keys` meets all the tests. */
export interface Filter {
  readonly tests: readonly Test[];
  readonly keys: Query;
}

export interface Narrowing extends Rules {
  /** Whether reading fewer of its rows saves more than the join that finds them costs. */
  isLarge?(item: FromItem): boolean;
}

export function filtering(type: "semi" | "anti", from: From, { tests, keys }: Filter): From {
  const wanted = asItem(keys, "_keys");
  const on = tests.map(({ expr, op, position }) => compare(op, safely(expr), ref(present(wanted.columns[position]))));
  return join(type, from, wanted, on);
}

/** Dropping rows of one of these drops just the rows of FROM that hold them. */
function filterable(from: From): FromItem[] {
  if (from.kind !== "join") return standsAlone(from) ? [from] : [];
  return sidesOf(from).flatMap((side) =>
    side.isPresent && !isChosenFrom(from, side) ? filterable(from[side.name]) : [],
  );
}

/** A row of `to` counts only if `left` in it equals `right` in a row of `from`. */
interface Edge extends Comparison {
  readonly from: FromItem;
  readonly to: FromItem;
}

function edgesBy(conditions: readonly Expr[], origins: readonly From[], target: From, rules: Rules): Edge[] {
  const equalities = comparisonsIn(conditions).filter((each) => isEquality(each.op) && isOfKeys(each, rules));
  const [all, real] = [origins.flatMap(itemsOf), origins.flatMap(presentItems)];
  const targets = equalities.length > 0 ? filterable(target) : [];
  return equalities.flatMap((each) => {
    const from = all.find((item) => liesWithin(each.right, item));
    const to = targets.find((item) => liesWithin(each.left, item));
    if (!from || !to || from === to) return [];
    return real.includes(from) || (each.op === "=" && isStrict(each.right)) ? { ...each, from, to } : [];
  });
}

function edgesIn(from: From, rules: Rules): Edge[] {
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
function placesOf(key: Expr, from: From, rules: Rules): Placed | undefined {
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

const withItems = (from: From, items: ReadonlyMap<FromItem, FromItem>): From =>
  from.kind === "join"
    ? { ...from, left: withItems(from.left, items), right: withItems(from.right, items) }
    : (items.get(from) ?? from);

/** The item under new columns, and the tests in terms of those. */
function renamed(item: FromItem, tests: readonly Test[]): readonly [FromItem, Test[]] {
  const columns = item.columns.map((column) => ({ ...column }));
  const refs = columns.map((column) => ref(column));
  return [{ ...item, columns }, tests.map((test) => ({ ...test, expr: substituted(test.expr, item.columns, refs) }))];
}

/** Hands filters from table to table along the equalities of the joins. */
class Passing {
  readonly items = new Map<FromItem, FromItem>();
  private readonly filters = new Map<FromItem, Filter>();

  constructor(private readonly rules: Narrowing) {}

  narrow(item: FromItem, filter: Filter): void {
    this.filters.set(item, filter);
    this.items.set(item, restrictItem(item, filter, this.rules));
  }

  /** A map visits the entries that are added on the way. */
  pass(edges: readonly Edge[]): void {
    const leadsOn = (item: FromItem): boolean => edges.some(({ from, to }) => from === item && this.wants(to));
    for (const [origin, filter] of this.filters) {
      for (const target of new Set(edges.flatMap(({ from, to }) => (from === origin ? to : [])))) {
        if (!this.wants(target) && (this.filters.has(target) || !leadsOn(target))) continue;
        const between = edges.filter(({ from, to }) => from === origin && to === target);
        const tests = filter.tests.flatMap((test) =>
          between.flatMap(({ left, right }) => (sameKey(right, test.expr) ? { ...test, expr: left } : [])),
        );
        this.narrow(target, tests.length > 0 ? { ...filter, tests } : this.byRowsOf(origin, between));
      }
    }
  }

  private wants(item: FromItem): boolean {
    return !this.filters.has(item) && (this.rules.isLarge?.(item) ?? true);
  }

  /** The narrowed rows become a CTE, which the query reads and which gives the keys. */
  private byRowsOf(origin: FromItem, edges: readonly Edge[]): Filter {
    const narrowed = present(this.items.get(origin));
    const { alias, columns, span } = origin;
    const cte: Cte =
      narrowed.kind === "cte"
        ? narrowed.cte
        : { name: `${alias}_rows`, query: selectAll(renamed(narrowed, [])[0]), materialized: true };
    const shared: FromItem = { kind: "cte", cte, alias, columns, span };
    this.items.set(origin, shared);
    const tests = edges.map(({ left, op }, position) => ({ expr: left, op, position }));
    const sources = edges.map(({ right, op }, position) => ({ expr: right, op, position }));
    const [rows, values] = renamed(shared, sources);
    const keys = numbered(
      "key",
      values.map(({ expr }) => safely(expr)),
    );
    return { tests, keys: select(keys, rows) };
  }
}

/** Among the rows that pass the filter it has just the query's. Unless it `isExact`, it may have any others. */
interface Narrowed {
  readonly query: Query;
  readonly isExact: boolean;
}

function intoSelect(query: Select, outputs: readonly Column[], filter: Filter, rules: Narrowing): Narrowed {
  const { from, where } = query;
  if (!from) return { query, isExact: false };
  const barriers = barriersOf(query);
  const keys = outputs.map((column, at) => keyAt(query, barriers, at, rules) ?? ref(column));
  const placed = filter.tests.map((test) => {
    const key = substituted(test.expr, outputs, keys);
    const places = isKey(key, rules) ? placesOf(key, from, rules) : undefined;
    return places?.map(([item, expr]) => ({ item, test: { ...test, expr } })) ?? [];
  });
  const passing = new Passing(rules);
  const seeds = [...new Set(placed.flat().map(({ item }) => item))];
  for (const seed of seeds)
    passing.narrow(seed, { ...filter, tests: placed.flat().flatMap(({ item, test }) => (item === seed ? test : [])) });
  if (seeds.length === 0) return { query, isExact: false };
  passing.pass([...edgesIn(from, rules), ...edgesBy(conjuncts(where), [from], from, rules)]);
  return {
    query: { ...query, from: withItems(from, passing.items) },
    isExact: placed.every((places) => places.length === seeds.length),
  };
}

function into(query: Query, outputs: readonly Column[], filter: Filter, rules: Narrowing): Narrowed {
  if (query.kind === "select") return intoSelect(query, outputs, filter, rules);
  if (query.kind !== "set") return { query, isExact: false };
  const fits = (column: Column): boolean =>
    query.branches.every((each) => fitsSet(query, each, outputs.indexOf(column)));
  const tests = filter.tests.filter(({ expr }) => columnsIn(expr).every(fits));
  const branches = query.branches.map((branch) => into(branch, outputs, { ...filter, tests }, rules));
  return {
    query: { ...query, branches: branches.map((branch) => branch.query) },
    isExact: tests.length === filter.tests.length && branches.every(({ isExact }) => isExact),
  };
}

/** Just the item's rows that pass, under the same columns. */
export function restrictItem(item: FromItem, filter: Filter, rules: Narrowing): FromItem {
  const inside = item.kind === "derived" ? into(item.query, item.columns, filter, rules) : undefined;
  const narrowed = inside ? { ...item, query: inside.query } : item;
  if (inside?.isExact) return narrowed;
  const [rows, tests] = renamed(narrowed, filter.tests);
  const query = select(itemsFor(rows.columns), filtering("semi", rows, { ...filter, tests }));
  return { kind: "derived", query, alias: item.alias, columns: item.columns, span: item.span };
}
