import { present } from "../diagnostic.js";
import { and, compare, conjuncts, derived, ref, selectAll } from "../ir/build.js";
import { asItem, itemsFor, join, numbered, select, substituted } from "../ir/compose.js";
import type { Column, Cte, Expr, From, FromItem, Query, Select } from "../ir/nodes.js";
import { freeColumns, itemsOf, mapChildren, mapClauses, subexpressions } from "../ir/walk.js";
import { memoized } from "../memo.js";
import { type Edge, edgesBy, edgesIn, equalitiesIn, isOfRealRow, placesOf } from "./edges.js";
import type { Comparison, Op } from "./joins.js";
import { isEquality, liesWithin } from "./joins.js";
import { barriersOf, columnsIn, fitsSet, isKey, keyAt, type Rules, safely, sameKey } from "./keys.js";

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
    for (const origin of this.filters.keys()) {
      for (const target of new Set(edges.flatMap(({ from, to }) => (from === origin ? to : [])))) {
        if (!this.wants(target) && (this.filters.has(target) || !leadsOn(target))) continue;
        const between = edges.filter(({ from, to }) => from === origin && to === target);
        this.narrow(target, this.across(origin, between));
      }
    }
  }

  /** The filter for rows whose `left` equals `right` in a row of `origin`. Its own keys will do, if they say as much. */
  across(origin: FromItem, equalities: readonly Comparison[]): Filter {
    const filter = present(this.filters.get(origin));
    const testsOf = ({ left, right }: Comparison): Test[] =>
      filter.tests.flatMap((test) => (sameKey(right, test.expr) ? { ...test, expr: left } : []));
    const isAsGood =
      equalities.every((each) => testsOf(each).some(({ op }) => isEquality(op))) ||
      filter.tests.every((test) => equalities.some(({ right }) => sameKey(right, test.expr)));
    return isAsGood ? { ...filter, tests: equalities.flatMap(testsOf) } : this.byRowsOf(origin, equalities);
  }

  /**
   * A subquery is asked only about rows that are left, so an equality with one of those narrows its tables too.
   * `from` is the FROM of the query around it.
   */
  intoSubquery(query: Query, from: From): Query {
    if (query.kind !== "select" || !query.from) return query;
    const inner = query.from;
    const correlations = equalitiesIn(conjuncts(query.where), this.rules).filter(({ left }) => liesWithin(left, inner));
    const filter = this.fromOuter(correlations, from, inner);
    return filter ? narrowed(query, filter, this.rules).query : query;
  }

  /** For a whole condition `x IN (query)`, to which other values of the query, and NULL, make no difference. */
  intoList(condition: Expr, from: From): Expr {
    if (condition.kind !== "any" || condition.op !== "=" || freeColumns(condition.query).size > 0) return condition;
    const list = derived(condition.query, "_list");
    const equalities = list.columns.slice(0, 1).map((column) => compare("=", ref(column), condition.operand));
    const filter = this.fromOuter(equalitiesIn(equalities, this.rules).slice(0, 1), from, list);
    return filter ? { ...condition, query: selectAll(restrictItem(list, filter, this.rules)) } : condition;
  }

  private fromOuter(equalities: readonly Comparison[], outer: From, inner: From): Filter | undefined {
    const leadingFrom = (item: FromItem): Comparison[] =>
      equalities.filter((each) => liesWithin(each.right, item) && isOfRealRow(each, item, [outer]));
    const origin = [...this.filters.keys()].find((item) => leadingFrom(item).length > 0);
    return origin && itemsOf(inner).some((item) => this.wants(item))
      ? this.across(origin, leadingFrom(origin))
      : undefined;
  }

  private wants(item: FromItem): boolean {
    return !this.filters.has(item) && (this.rules.isLarge?.(item) ?? true);
  }

  /** The narrowed rows become a CTE, which the query reads and which gives the keys. */
  private byRowsOf(origin: FromItem, edges: readonly Comparison[]): Filter {
    const rows = present(this.items.get(origin));
    const { alias, columns, span } = origin;
    const cte: Cte =
      rows.kind === "cte"
        ? rows.cte
        : { name: `${alias}_rows`, query: selectAll(renamed(rows, [])[0]), materialized: true };
    const shared: FromItem = { kind: "cte", cte, alias, columns, span };
    this.items.set(origin, shared);
    const tests = edges.map(({ left, op }, position) => ({ expr: left, op, position }));
    const sources = edges.map(({ right, op }, position) => ({ expr: right, op, position }));
    const [copy, values] = renamed(shared, sources);
    const keys = numbered(
      "key",
      values.map(({ expr }) => safely(expr)),
    );
    return { tests, keys: select(keys, copy) };
  }
}

/** Among the rows that pass the filter it has just the query's. Unless it `isExact`, it may have any others. */
interface Narrowed {
  readonly query: Query;
  readonly isExact: boolean;
}

/** The tests are of the rows of FROM. */
function narrowed(query: Select, filter: Filter, rules: Narrowing): Narrowed {
  const { from, where, group } = query;
  if (!from) return { query, isExact: false };
  const placed = filter.tests.map((test) => {
    const places = isKey(test.expr, rules) ? placesOf(test.expr, from, rules) : undefined;
    return places?.map(([item, expr]) => ({ item, test: { ...test, expr } })) ?? [];
  });
  const passing = new Passing(rules);
  const seeds = [...new Set(placed.flat().map(({ item }) => item))];
  for (const seed of seeds)
    passing.narrow(seed, { ...filter, tests: placed.flat().flatMap(({ item, test }) => (item === seed ? test : [])) });
  if (seeds.length === 0) return { query, isExact: false };
  passing.pass([...edgesIn(from, rules), ...edgesBy(conjuncts(where), [from], from, rules)]);

  const inSubqueries: (expr: Expr) => Expr = memoized((expr) =>
    mapChildren(expr, inSubqueries, (inner) => passing.intoSubquery(inner, from)),
  );
  // A grouping set may show a subquery a NULL that no row has, and a key must stay as its uses are written.
  const isPlain = !group?.sets && !group?.keys.flatMap(subexpressions).some((part) => "query" in part);
  const clauses = isPlain ? mapClauses(query, inSubqueries) : query;
  const conditions = conjuncts(clauses.where).map((condition) => passing.intoList(condition, from));
  return {
    query: { ...clauses, from: withItems(from, passing.items), where: where && and(conditions) },
    isExact: placed.every((places) => places.length === seeds.length),
  };
}

function intoSelect(query: Select, outputs: readonly Column[], filter: Filter, rules: Narrowing): Narrowed {
  const barriers = barriersOf(query);
  const keys = outputs.map((column, at) => keyAt(query, barriers, at, rules) ?? ref(column));
  const tests = filter.tests.map((test) => ({ ...test, expr: substituted(test.expr, outputs, keys) }));
  return narrowed(query, { ...filter, tests }, rules);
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
  const fewer = inside ? { ...item, query: inside.query } : item;
  if (inside?.isExact) return fewer;
  const [rows, tests] = renamed(fewer, filter.tests);
  const query = select(itemsFor(rows.columns), filtering("semi", rows, { ...filter, tests }));
  return { kind: "derived", query, alias: item.alias, columns: item.columns, span: item.span };
}
