import { bindColumns, outputsOf, selectAll } from "../ir/build.js";
import type { Column, Expr, Query, Scan } from "../ir/nodes.js";
import { nodesOf, scansOf } from "../ir/walk.js";
import type { Clause } from "../reach/clause.js";
import { type Field, isInteger, isTemporal } from "../types.js";
import { type Binding, lookupsOf, type Value } from "./bindings.js";
import { isEquality, SAME } from "./joins.js";
import { columnsIn, isRooted, type Rules } from "./keys.js";
import { type Trace, tracesOf } from "./trace.js";

/** The result's column at `position` stands in this relation to the value. */
export interface Term extends Pick<Binding, "op" | "value"> {
  readonly position: number;
}

export interface Link extends Pick<Trace, "scan" | "unlessNull"> {
  /** By position. */
  readonly terms: readonly Term[];
}

/** A reference that has no link, and the clause that is to blame. */
export interface Break extends Clause {
  readonly scan: Scan;
}

export interface Links {
  readonly links: readonly Link[];
  readonly breaks: readonly Break[];
}

/** Links of one shape share one set of keys. */
export const shapeOf = ({ terms }: Pick<Link, "terms">): string =>
  terms.map(({ position, op }) => position + op).join();

/** A guess, from its name and type, at how few rows share one of its values. Only speed depends on it. */
export const finenessOf = ({ name, type }: Field): number =>
  (/(^|_)(id|key|sk|uuid|no|num|number|ref|code)$|[a-z]Id$|key$/.test(name) || /_ID$|^ID$/.test(name) ? 3 : 0) +
  (isInteger(type) || type.kind === "UUID" ? 2 : isTemporal(type) ? 1.5 : type.kind === "BOOLEAN" ? -2 : 0);

/** From this on, a column is taken to name few rows by itself. */
export const FINE = 4;

/** More columns than this seldom spare a row, and each must be remembered. */
const MOST_TERMS = 3;

interface Ranked extends Term {
  readonly rank: number;
}

/** Columns that joins compare, and those that a table has first, are likely keys. */
function likelyKeys(query: Query): (expr: Expr) => number {
  const { exprs, froms } = nodesOf(query);
  const pairs = exprs.flatMap((expr) =>
    expr.kind === "compare" && isEquality(expr.op) ? [[expr.left, expr.right]] : [],
  );
  const joined = new Set(
    pairs.map((pair) => pair.map(columnsIn)).flatMap(([a = [], b = []]) => (a[0] && b[0] ? [...a, ...b] : [])),
  );
  const first = new Set(froms.flatMap((from) => (from.kind === "scan" ? from.columns.slice(0, 1) : [])));
  return (expr) => (expr.kind === "column" ? Number(joined.has(expr.column)) + 2 * Number(first.has(expr.column)) : 0);
}

const scansBehind = (values: readonly Value[]): Scan[] =>
  lookupsOf(values).flatMap(({ item }) => scansOf(selectAll(item)));

/**
 * A lookup reads other references as they are now. That is sound if the changes can be put in an order in which those
 * come first, so no reference may look itself up by way of others.
 */
class Order {
  private readonly after = new Map<Scan, readonly Scan[]>();

  allows(scan: Scan, values: readonly Value[]): boolean {
    const before = new Set(scansBehind(values));
    for (const each of before) for (const earlier of this.after.get(each) ?? []) before.add(earlier);
    return !before.has(scan);
  }

  add(scan: Scan, values: readonly Value[]): void {
    this.after.set(scan, [...(this.after.get(scan) ?? []), ...scansBehind(values)]);
  }
}

/** The best term, and those that need no further lookup. Ranges only help a weak one. */
function chosen(ranked: readonly Ranked[], isGrouped: boolean): Ranked[] {
  const [best] = ranked;
  if (!best) return [];
  const free = ranked.filter(({ value }) => value.lookups.every((lookup) => best.value.lookups.includes(lookup)));
  const equal = free
    .filter(({ op }) => op === SAME)
    .sort((a, b) => b.rank - a.rank)
    .slice(0, isGrouped ? undefined : MOST_TERMS);
  const isWeak = best.value.lookups.length === 0 && equal.every(({ rank }) => rank < FINE);
  return [...equal, ...(isWeak || equal.length === 0 ? free.filter(({ op }) => op !== SAME) : [])];
}

const columnsBehind = (exprs: readonly Expr[]): Column[] => exprs.flatMap(columnsIn);

/**
 * Best first. A lookup costs a pass over its table. It is worth that where it follows from more of the changed row than
 * the result shows, and what the result shows may be common to many rows.
 */
function byWorth(terms: readonly Ranked[]): Ranked[] {
  const own = terms.filter(({ op, value }) => op === SAME && value.lookups.length === 0);
  const shown = columnsBehind(own.map(({ value }) => value.expr));
  const isFine = own.some(({ rank }) => rank >= FINE);
  const costOf = ({ lookups: [first, ...others] }: Value): number => {
    if (!first) return 0;
    const knowsMore = columnsBehind(first.on.map(({ right }) => right)).some((column) => !shown.includes(column));
    return (knowsMore && !isFine ? 0.25 : 8) + 2 * others.length;
  };
  const worthOf = ({ op, rank, value }: Ranked): number => (op === SAME ? rank - costOf(value) : -100);
  return terms.toSorted((a, b) => worthOf(b) - worthOf(a));
}

/** Of an `unshared` query. */
export function linksOf(query: Query, rules: Rules): Links {
  const outputs: readonly Column[] = bindColumns(outputsOf(query));
  const rooted = outputs.map((_, at) => isRooted(query, at, rules));
  const bonus = likelyKeys(query);
  const rankedOf = ({ bindings }: Trace): Ranked[] =>
    byWorth(
      bindings.flatMap(({ expr, op, value }) => {
        const position = expr.kind === "column" ? outputs.indexOf(expr.column) : -1;
        const column = rooted[position] ? outputs[position] : undefined;
        return column ? { position, op, value, rank: finenessOf(column) + bonus(value.expr) } : [];
      }),
    );

  const order = new Order();
  const needsLookup = (ranked: readonly Ranked[]): number =>
    Number(ranked.every(({ value }) => value.lookups.length > 0));
  const drafts = tracesOf(query, outputs, rules)
    .map((trace) => ({ trace, ranked: rankedOf(trace) }))
    .sort((a, b) => needsLookup(b.ranked) - needsLookup(a.ranked))
    .map(({ trace, ranked }) => {
      const allowed = ranked.filter(({ value }) => order.allows(trace.scan, [value, ...trace.unlessNull]));
      const terms = chosen(allowed, trace.isGrouped);
      order.add(trace.scan, [...terms.map(({ value }) => value), ...(terms.length > 0 ? trace.unlessNull : [])]);
      return { trace, terms };
    });

  const says = "the result shows no key that a row of this table gives";
  const breaks = drafts.flatMap(({ trace: { scan, lostAt }, terms }) =>
    terms.length > 0 ? [] : { scan, ...(lostAt ?? { says, span: scan.span }) },
  );
  const linked = drafts.filter(({ trace }) => !breaks.some(({ scan }) => scan === trace.scan));
  const links = linked.map(({ trace: { scan, unlessNull }, terms }) => ({
    scan,
    unlessNull,
    terms: terms.toSorted((a, b) => a.position - b.position),
  }));
  return { links, breaks };
}

/** The columns of a changed row that the link reads. */
export function columnsOfLink({ scan, terms, unlessNull }: Link): Column[] {
  const values = [...terms.map(({ value }) => value), ...unlessNull];
  const exprs = [
    ...values.map(({ expr }) => expr),
    ...lookupsOf(values).flatMap(({ on }) => on.map(({ right }) => right)),
  ];
  const read = new Set(exprs.flatMap(columnsIn));
  return scan.columns.filter((column) => read.has(column));
}
