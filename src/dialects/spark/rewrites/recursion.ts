/** Spark's rules for a recursive query. */
import type { From, Query, Recursive } from "../../../core/ir/nodes.js";
import { clausesOf } from "../../../core/ir/walk.js";
import { holds, isLimited, isWindow, notPortable, type Refuse } from "./inspect.js";

/** How often the previous round is read, where Spark allows that; infinity if it is read anywhere else. */
function readsOfWorking(node: Query | From | undefined): number {
  const never = (count: number): number => (count > 0 ? Number.POSITIVE_INFINITY : 0);
  switch (node?.kind) {
    case "working":
      return 1;
    case "derived":
      return readsOfWorking(node.query);
    case "join": {
      const [left, right] = [readsOfWorking(node.left), readsOfWorking(node.right)];
      return (
        (["right", "full"].includes(node.type) ? never(left) : left) +
        (["inner", "right"].includes(node.type) ? right : never(right))
      );
    }
    case "set": {
      const count = node.branches.reduce((sum, branch) => sum + readsOfWorking(branch), 0);
      return node.op === "union" && node.all ? count : never(count);
    }
    case "select": {
      const clauses = clausesOf(node);
      const count = readsOfWorking(node.from);
      const inSubquery = holds(clauses, (expr) => "query" in expr && readsOfWorking(expr.query) > 0);
      const isWhole = node.group || node.distinct || isLimited(node) || holds(clauses, isWindow);
      return never(Number(inSubquery)) + (isWhole ? never(count) : count);
    }
    default:
      return 0;
  }
}

export function checkRecursion({ all, step, span }: Recursive, refuse: Refuse): void {
  if (!all) {
    refuse(
      notPortable(
        span,
        "Spark runs a recursive query only with UNION ALL.",
        "Use UNION ALL with a condition that ends the recursion, and DISTINCT afterwards.",
      ),
    );
  } else if (readsOfWorking(step) > 1) {
    refuse(
      notPortable(
        step.span,
        "On Spark, a recursive step reads the previous round once, and not in a subquery, an aggregate, a window, a LIMIT or the optional side of a join.",
        "Do that work after the recursion.",
      ),
    );
  }
}
