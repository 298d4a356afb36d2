/** The columns of all a source's CSV or JSON files, from a survey of each batch. */

import type { FileSet } from "../../core/relation.js";
import { type Field, type SqlType, sameName, types } from "../../core/types.js";
import { mapLeaves } from "./leaves.js";
import type { Digits, Survey } from "./survey.js";
import { unite } from "./widen.js";

/** A DOUBLE, unless that would round a value. */
function exactType(digits: readonly Digits[]): SqlType {
  if (!digits.some(({ long }) => long)) return types.DOUBLE;
  const scale = digits.reduce((most, each) => Math.max(most, each.scale), 0);
  if (digits.some(({ whole }) => whole + scale > 38)) return types.VARCHAR;
  return scale === 0 ? types.HUGEINT : { kind: "DECIMAL", precision: 38, scale };
}

export function columnsOf({ format }: FileSet, surveys: readonly Survey[]): Field[] {
  const shapes = surveys.map(({ columns }) => columns);
  const digits = surveys.flatMap((survey) => survey.digits);
  const settled = (leaf: SqlType, path: string): SqlType => {
    if (leaf.kind === "DOUBLE") return exactType(digits.filter((each) => each.path === path));
    // As DuckDB types a column without values, and the elements of lists that are all empty.
    if (leaf.kind !== "NULL") return leaf;
    return format === "csv" ? types.VARCHAR : path.endsWith("[]") ? types.JSON : leaf;
  };
  return unite(shapes, format === "csv" ? sameName : undefined).map(({ name, type }) => ({
    name,
    type: mapLeaves(type, name, settled),
  }));
}
