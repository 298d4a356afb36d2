/** The keys that changed rows lead to. */
import { columnNamed, compare } from "../ir/build.js";
import { asItem, join, numbered, select, substituted } from "../ir/compose.js";
import type { Expr, From, Query, Select } from "../ir/nodes.js";
import { type Lookup, lookupsOf, type Value } from "./bindings.js";
import { safely } from "./keys.js";
import { columnsOfLink, type Link } from "./links.js";

/** `changed` has the link's columns of each row that was added or removed, by name. */
export function valuesFor(link: Link, values: readonly Value[], changed: Query): Select {
  const columns = columnsOfLink(link);
  const rows = asItem(changed, "_changed");
  const own = (expr: Expr): Expr =>
    substituted(
      expr,
      columns,
      columns.map(({ name }) => columnNamed(rows, name)),
    );
  const lookingUp = (from: From, { item, on }: Lookup): From =>
    join(
      "inner",
      from,
      item,
      on.map(({ left, op, right }) => compare(op, safely(left), safely(own(right)))),
    );
  const items = numbered(
    "key",
    values.map(({ expr }) => safely(own(expr))),
  );
  return select(items, lookupsOf(values).reduce(lookingUp, rows));
}
