/** The keys by which the rows of a query could be found, if it showed them. */
import { present } from "../diagnostic.js";
import { bindColumns, call, ref } from "../ir/build.js";
import { numbered } from "../ir/compose.js";
import type { Expr, From, FromItem, Query, Select } from "../ir/nodes.js";
import { pruned } from "../ir/unshare.js";
import { boundColumns, clausesOf, freeColumns, itemsOf, subexpressions } from "../ir/walk.js";
import { comparisonsIn, fullKeysOf, isEquality, isOfKeys, presentItems } from "./joins.js";
import { barriersOf, columnsIn, isKey, type Rules, sameKey } from "./keys.js";
import { linksOf } from "./links.js";

export const HIDDEN = "_ingot_key";

const joinsIn = (from: From | undefined): (From & { readonly kind: "join" })[] =>
  from?.kind === "join" ? [from, ...joinsIn(from.left), ...joinsIn(from.right)] : [];

/** What its joins and subqueries compare, and the first column of each table, which is often its key. */
function keysOfRows(query: Select, rules: Rules): Expr[] {
  const joins = joinsIn(query.from);
  const parts = [...clausesOf(query), ...joins.flatMap(({ on }) => on ?? [])].flatMap(subexpressions);
  const full = joins.flatMap((join) => (join.type === "full" ? fullKeysOf(join, rules) : []));
  const inner = [...parts, ...itemsOf(query.from)].flatMap((part) => ("query" in part ? part.query : []));
  const compared = comparisonsIn(parts).filter((each) => isOfKeys(each, rules));
  return [
    ...full.map(({ left, right }) => call("coalesce", [left, right], left.type)),
    ...compared.filter(({ op }) => isEquality(op)).map(({ left }) => left),
    ...parts.flatMap((part) => (part.kind === "any" ? part.operand : [])),
    ...inner.flatMap((each) => [...freeColumns(each)].map((column) => ref(column))),
    ...presentItems(query.from).flatMap(({ columns }) => columns.slice(0, 1).map((column) => ref(column))),
    ...boundColumns(query.from).flatMap((column) => (column.name.startsWith(HIDDEN) ? ref(column) : [])),
    ...compared.map(({ left }) => left),
  ];
}

const mayWiden = (query: Query): query is Select =>
  query.kind === "select" && query.distinct?.on.length !== 0 && !query.limit && !query.offset;

function widenedItem(item: FromItem, rules: Rules): FromItem {
  if (item.kind !== "derived" || !mayWiden(item.query)) return item;
  const query = withEveryKey(item.query, rules);
  const added = query.items.slice(item.columns.length).map(({ name, expr }) => ({ name, type: expr.type }));
  return {
    ...item,
    query,
    columns: [...item.columns, ...bindColumns([...item.columns, ...added]).slice(item.columns.length)],
  };
}

const widenedFrom = (from: From, rules: Rules): From =>
  from.kind === "join"
    ? { ...from, left: widenedFrom(from.left, rules), right: widenedFrom(from.right, rules) }
    : widenedItem(from, rules);

/** The right side of a semi or anti join gives no columns. */
const shownItems = (from: From | undefined): FromItem[] =>
  from?.kind !== "join"
    ? itemsOf(from)
    : [...shownItems(from.left), ...(["semi", "anti"].includes(from.type) ? [] : shownItems(from.right))];

function withEveryKey(narrow: Select, rules: Rules): Select {
  const barriers = barriersOf(narrow);
  const query = barriers.length > 0 || !narrow.from ? narrow : { ...narrow, from: widenedFrom(narrow.from, rules) };
  const own = shownItems(query.from).flatMap(({ columns }) => columns);
  const shown = query.items.map(({ expr }) => expr);
  const hidden = (barriers.at(-1)?.keys ?? keysOfRows(query, rules))
    .filter(
      (key) => isKey(key, rules) && columnsIn(key).length > 0 && columnsIn(key).every((column) => own.includes(column)),
    )
    .filter((key, at, all) => ![...shown, ...all.slice(0, at)].some((other) => sameKey(other, key)));
  return { ...query, items: [...query.items, ...numbered(HIDDEN, hidden)] };
}

/** With the hidden keys that its links can use, after its own columns. Undefined if there are none. */
export function withHiddenKeys(query: Query, rules: Rules): Query | undefined {
  if (!mayWiden(query)) return undefined;
  const wide = withEveryKey(query, rules);
  const width = query.items.length;
  const used =
    wide.items.length > width
      ? linksOf(wide, rules).links.flatMap(({ terms }) => terms.map(({ position }) => position))
      : [];
  const hidden = [...new Set(used)].filter((at) => at >= width).map((at) => present(wide.items[at]).expr);
  return hidden.length > 0
    ? pruned({ ...wide, items: [...wide.items.slice(0, width), ...numbered(HIDDEN, hidden)] })
    : undefined;
}
