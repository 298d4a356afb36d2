import type { Select } from "../../../core/ir/nodes.js";
import { holds, isSubquery, isUnnest, isWindow, lateClauses } from "./inspect.js";
import { computeFirst } from "./layer.js";

/** An inner query computes the window functions, and QUALIFY becomes the WHERE of the outer one. */
export function windowsFirst(select: Select): Select {
  const outer = computeFirst(select, "_windowed", isWindow);
  return { ...outer, where: outer.qualify, qualify: undefined };
}

/** Spark has no QUALIFY. What later rewrites move must be free of window functions too. */
export function lowerQualify(select: Select): Select {
  const late = lateClauses(select);
  const windowsAreInTheWay =
    holds(select.orderBy?.map(({ expr }) => expr) ?? [], isWindow) ||
    (holds(late, isWindow) &&
      (select.distinct?.on.length || holds(late, (expr) => isUnnest(expr) || isSubquery(expr))));
  return select.qualify || windowsAreInTheWay ? windowsFirst(select) : select;
}
