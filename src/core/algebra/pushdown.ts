/** The conditions that a row of a scan must meet to have any effect on the result. Some may be missed; none is made up. */
import type { Column, Expr, Query, Scan } from "../ir/nodes.js";
import { mapChildren, subexpressions } from "../ir/walk.js";
import { dependsOnlyOn } from "./lineage.js";
import { type Operator, operatorsOf, sidesOf } from "./operators.js";

export interface Filtered {
  readonly scan: Scan;
  readonly conditions: readonly Expr[];
}

/**
 * A scan in a CTE is listed once for each reader of that CTE. With `nullTests`, each condition is replaced by the
 * IS NOT NULL tests that it implies, which go further down.
 */
export function filteredScans(query: Query, nullTests?: (condition: Expr) => Expr[]): Filtered[] {
  const taken = (conditions: readonly Expr[]): readonly Expr[] =>
    nullTests ? conditions.flatMap(nullTests) : conditions;

  /** `outputs` are the columns by which `above` knows those of the nearest projection. */
  function below(
    operator: Operator,
    input: number,
    above: readonly Expr[],
    outputs: readonly Column[],
  ): readonly Expr[] {
    switch (operator.kind) {
      case "alias":
        return above.filter((condition) => dependsOnlyOn(condition, operator.columns));
      case "project": {
        const inner = (expr: Expr): Expr =>
          expr.kind === "column" ? (operator.exprs[outputs.indexOf(expr.column)] ?? expr) : mapChildren(expr, inner);
        return taken(above.map(inner));
      }
      case "filter":
        return [...taken(operator.exprs), ...above];
      case "join": {
        const side = sidesOf(operator.join)[input];
        const on = side?.isPreserved ? [] : taken(operator.exprs);
        // ASOF chooses among the matches, so a row that is dropped later may have displaced another.
        if (operator.join.asof && side?.name === "right") return nullTests ? on : [];
        // Dropping a row of the optional side adds a padded one, which any condition but such a test may keep.
        return side?.isPresent || nullTests ? [...above, ...on] : on;
      }
      case "aggregate":
        return operator.group.sets ? [] : above;
      case "distinct":
        return operator.exprs.length > 0 ? [] : above;
      case "set":
      case "sort":
        return above;
      default:
        // A row that is dropped above may still have changed another, or taken its place.
        return [];
    }
  }

  function visit(operator: Operator, above: readonly Expr[], outputs: readonly Column[]): Filtered[] {
    if (operator.kind === "scan")
      return [{ scan: operator.scan, conditions: above.filter((each) => dependsOnlyOn(each, operator.scan.columns)) }];
    const columns = operator.kind === "alias" ? operator.columns : outputs;
    const parts = operator.exprs.flatMap(subexpressions);
    return [
      ...operator.inputs.flatMap((input, at) => visit(input, below(operator, at, above, outputs), columns)),
      ...parts.flatMap((expr) => ("query" in expr ? filteredScans(expr.query, nullTests) : [])),
    ];
  }
  return visit(operatorsOf(query), [], []);
}
