/** The columns of all a source's files, from a survey of each batch. Only a batch that has changed is read again. */

import type { ListedFile } from "../../backends/files/listing.js";
import { digest } from "../../core/fingerprint.js";
import type { FileSet } from "../../core/relation.js";
import { type Field, type SqlType, sameName, types } from "../../core/types.js";
import type { Inspector } from "../context.js";
import { batchesOf } from "./batches.js";
import { mapLeaves } from "./leaves.js";
import { type Digits, type Survey, surveyFiles } from "./survey.js";
import { unite } from "./widen.js";

/** A survey, and a digest of the files and stamps of each batch that gave it. */
export interface Surveyed {
  readonly survey: Survey;
  readonly batches: readonly string[];
}

/** Each distinct survey once, in the order of the files. */
export async function surveyAll(
  reader: Inspector,
  files: FileSet,
  { listed, before }: { readonly listed: readonly ListedFile[]; readonly before: readonly Surveyed[] },
): Promise<Surveyed[]> {
  const known = new Map(before.flatMap(({ survey, batches }) => batches.map((batch) => [batch, survey])));
  const distinct = new Map<string, { survey: Survey; batches: string[] }>();
  // Parquet has its types in its footers, and DuckDB unites any number of those.
  for (const batch of files.format === "parquet" ? [listed] : batchesOf(listed)) {
    const key = digest([files.format, files.delimiter, batch]);
    const survey = known.get(key) ?? (await surveyFiles(reader, { ...files, listed: batch.map(({ id }) => id) }));
    const text = JSON.stringify(survey);
    if (!distinct.get(text)?.batches.push(key)) distinct.set(text, { survey, batches: [key] });
  }
  return [...distinct.values()];
}

/** A DOUBLE, unless that would round a value. */
function exactType(digits: readonly Digits[]): SqlType {
  if (!digits.some(({ long }) => long)) return types.DOUBLE;
  const scale = digits.reduce((most, each) => Math.max(most, each.scale), 0);
  if (digits.some(({ whole }) => whole + scale > 38)) return types.VARCHAR;
  return scale === 0 ? types.HUGEINT : { kind: "DECIMAL", precision: 38, scale };
}

export function columnsOf({ format }: FileSet, surveys: readonly Survey[]): Field[] {
  const shapes = surveys.map(({ columns }) => columns);
  if (format === "parquet") return shapes.flat();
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
