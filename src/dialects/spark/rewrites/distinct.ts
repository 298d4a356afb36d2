import { cast, compare, integer } from "../../../core/ir/build.js";
import type { Select } from "../../../core/ir/nodes.js";
import { types } from "../../../core/types.js";
import { signature } from "./inspect.js";
import { orderLast, windowCall } from "./layer.js";
import { windowsFirst } from "./qualify.js";

/** Spark orders a DISTINCT only by its output. With any other key, DuckDB takes it for a DISTINCT ON all items. */
export function orderDistinct(select: Select): Select {
  if (select.distinct?.on.length !== 0 || !select.orderBy?.length) return select;
  const on = select.items.map(({ expr }) => expr);
  const shown = new Set(on.map(signature));
  return select.orderBy.every(({ expr }) => shown.has(signature(expr)))
    ? orderLast(select)
    : { ...select, distinct: { on } };
}

/** Keeps the first row of each key, in the order of the query. */
export function lowerDistinctOn(select: Select): Select {
  const on = select.distinct?.on ?? [];
  if (on.length === 0) return select;
  const place = windowCall("row_number", [], on, select.orderBy ?? []);
  return windowsFirst({ ...select, distinct: undefined, qualify: compare("=", place, cast(integer(1), types.BIGINT)) });
}
