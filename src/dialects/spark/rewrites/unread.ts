/** A table on the server may have a column of a type that no model can have, such as VARIANT. Only reading it is refused. */
import type { Query } from "../../../core/ir/nodes.js";
import { MOST_UNSHARED, pruned, unshared, unsharedSize } from "../../../core/ir/unshare.js";
import { columnsAmong, mapScans, nodesOf, scansOf } from "../../../core/ir/walk.js";
import { isHeld } from "../types.js";
import { isRandom } from "./inspect.js";

/** A `*` in a subquery or a CTE reads only what its readers do. */
export function withoutUnreadColumns(query: Query): Query {
  if (scansOf(query).every(({ columns }) => columns.every(isHeld))) return query;
  const canCopyCtes = !nodesOf(query).exprs.some(isRandom) && unsharedSize(query) <= MOST_UNSHARED;
  const tree = pruned(canCopyCtes ? unshared(query) : query);
  const used = new Set(columnsAmong(nodesOf(tree).exprs));
  return mapScans(tree, (scan) => ({
    ...scan,
    columns: scan.columns.filter((column) => isHeld(column) || used.has(column)),
  }));
}
