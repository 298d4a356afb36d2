/** Why a query cannot be kept by key. */
import { type Diagnostic, textOf } from "../diagnostic.js";
import { outputsOf } from "../ir/build.js";
import type { Aggregate, Query } from "../ir/nodes.js";
import type { Model } from "../model/project.js";
import { sameName } from "../types.js";
import { type KeyShape, keyPositions, outerExpressions } from "./shape.js";

const WHOLE = "or set `materialization: table` in place of `refresh` and `grain` to rebuild it whole.";

export const needsGroupBy = ({ name }: Model, query: Query): Diagnostic => ({
  code: "key-needs-group-by",
  span: query.span,
  message: `${name} has \`grain: key\`, but its query is not a GROUP BY over one list of keys.`,
  help: `Group by the key, without ROLLUP, CUBE or GROUPING SETS, and join the result in a model downstream, ${WHOLE}`,
});

export const needsClock = ({ name }: Model, { grouping }: KeyShape): Diagnostic => ({
  code: "key-needs-clock",
  span: grouping.from?.span ?? grouping.span,
  message: `${name} is folded one input partition at a time, but the rows that it groups do not each come from one partition of an input that has a clock.`,
  help: `Give that input a \`timeseries\`. For a snapshot with no clock use \`strategy: merge\` or \`strategy: scd2\` with a \`unique_key\`, ${WHOLE}`,
});

export const noCombiner = ({ name, distinct, span }: Aggregate): Diagnostic => ({
  code: "no-combiner",
  span,
  message: `${name.toUpperCase()}${distinct ? "(DISTINCT)" : ""} has no combiner here: its value over all rows cannot be had from its values over each partition.`,
  help: `Keep what it needs (such as SUM, COUNT, MIN, MAX, ARG_MAX or a DISTINCT list) and finish it in a view, ${WHOLE}`,
});

export function shapeRefusals(model: Model, query: Query, shape: KeyShape): Diagnostic[] {
  const unsteady = outerExpressions(shape).flatMap((expr): Diagnostic[] => {
    if (!("query" in expr) && !(expr.kind === "call" && expr.volatile)) return [];
    const message = `${"query" in expr ? "This subquery" : textOf(expr.span)} can change while a key gets no new rows, so the key's stored row would go stale unseen.`;
    return [
      {
        code: "key-outer-expression",
        span: expr.span,
        message,
        help: `Compute it in a view over ${model.name}, ${WHOLE}`,
      },
    ];
  });
  const declared = model.strategy.kind === "key" ? model.strategy.uniqueKey : undefined;
  const grouped = keyPositions(shape).map(
    (position) => outputsOf(query)[position]?.name ?? "a key that is not selected",
  );
  const agrees =
    !declared ||
    (declared.length === grouped.length && declared.every((key) => grouped.some((name) => sameName(name, key))));
  const mismatch: Diagnostic = {
    code: "key-mismatch",
    span: shape.keys[0]?.span,
    message: `The unique_key of ${model.name} is (${declared?.join(", ")}), but it groups by (${grouped.join(", ")}).`,
    help: "Make them the same, or leave unique_key out: it is derived.",
  };
  return agrees ? unsteady : [...unsteady, mismatch];
}
