/** The range of each number, by its lineage. */
import { type Definition, definitionsAt, type Lineage } from "../algebra/lineage.js";
import { isGlobal } from "../algebra/operators.js";
import type { Expr, Select } from "../ir/nodes.js";
import { memoized } from "../memo.js";
import {
  anyNumber,
  type ColumnRanges,
  hullOfRanges,
  meetOfRanges,
  type Range,
  rangeOf,
  rangeUnder,
} from "./constants.js";

function generated(name: string, args: readonly Expr[], known: ColumnRanges): Range {
  const [first] = args;
  if (name === "unnest") return first?.kind === "call" ? generated(first.name, first.args, known) : anyNumber;
  const ranges = args.map((arg) => rangeOf(arg, known));
  if (name === "list_value") return hullOfRanges(ranges);
  if (name !== "range" && name !== "generate_series") return anyNumber;
  const [start = anyNumber, stop = anyNumber, step] = ranges.length === 1 ? [{ low: 0, high: 0 }, ...ranges] : ranges;
  if (step && step.low <= 0) return hullOfRanges([start, stop]);
  return { low: start.low, high: name === "range" ? stop.high - 1 : stop.high };
}

/** The ranges in the rows that pass the WHERE of this query. */
export function rangesAfterWhere({ where, group }: Select, ranges: ColumnRanges): ColumnRanges {
  if (!where || isGlobal(group)) return ranges;
  return (source) => meetOfRanges([ranges(source), "kind" in source ? anyNumber : rangeUnder(where, source)]);
}

/** The range of a column in every row of its FROM item. */
export function rangesIn({ ownerOf, definitionsOf }: Lineage): ColumnRanges {
  const hull = (definitions: readonly Definition[] | undefined): Range =>
    definitions
      ? hullOfRanges(definitions.map(({ select, expr }) => rangeOf(expr, rangesAfterWhere(select, ranges))))
      : anyNumber;
  const ranges: ColumnRanges = memoized((source): Range => {
    if ("kind" in source) return hull(definitionsAt(source, 0));
    const owner = ownerOf(source);
    const index = owner?.columns.indexOf(source) ?? -1;
    if (owner?.kind === "generator" && index === 0) return generated(owner.name, owner.args, ranges);
    if (owner?.kind !== "values") return hull(definitionsOf(source));
    return hullOfRanges(owner.rows.flatMap((row) => row[index] ?? []).map((expr) => rangeOf(expr, ranges)));
  });
  return ranges;
}
