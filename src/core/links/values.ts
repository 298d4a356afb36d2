/** The keys that changed rows lead to. */
import { compare, conform, derived } from "../ir/build.js";
import { join, numbered, select } from "../ir/compose.js";
import type { From, Query, Select } from "../ir/nodes.js";
import { type Lookup, lookupsOf, type Value } from "./bindings.js";
import { safely } from "./keys.js";
import { columnsOfLink, type Link } from "./links.js";

const lookingUp = (from: From, { item, on }: Lookup): From =>
  join(
    "inner",
    from,
    item,
    on.map(({ left, op, right }) => compare(op, safely(left), safely(right))),
  );

/** `changed` has the link's columns of each row that was added or removed, by name. */
export function valuesFor(link: Link, values: readonly Value[], changed: Query): Select {
  const columns = columnsOfLink(link);
  const rows =
    columns.length > 0 ? { ...derived(conform(changed, columns), "_changed"), columns } : derived(changed, "_changed");
  const items = numbered(
    "key",
    values.map(({ expr }) => safely(expr)),
  );
  return select(items, lookupsOf(values).reduce(lookingUp, rows));
}
