/** What to say when the files give a column another type than they did before. */

import { atHand, onDisk } from "../../backends/files/globs.js";
import type { ListedFile } from "../../backends/files/listing.js";
import { type Diagnostic, failure } from "../../core/diagnostic.js";
import type { Source } from "../../core/model/project.js";
import { quoteName } from "../../core/quote.js";
import type { FileSet } from "../../core/relation.js";
import { type Field, findNamed, isNumeric, isTemporal, type SqlType, sameType, typeText } from "../../core/types.js";
import { FILE, printFiles } from "../../dialects/duckdb/files.js";
import { asText } from "../../dialects/duckdb/json-records.js";
import { shownPath } from "../../project/files.js";
import type { CompileContext, Inspector } from "../context.js";
import { duckdbQuery, textColumns } from "../duckdb-query.js";
import { type Leaf, leavesOf } from "./leaves.js";

export interface Retyping {
  readonly column: Field;
  readonly was: SqlType;
}

export const retypings = (before: readonly Field[], after: readonly Field[]): Retyping[] =>
  after.flatMap((column) => {
    const was = findNamed(before, column.name)?.type;
    return was && !sameType(was, column.type) ? [{ column, was }] : [];
  });

export const declareHelp = "under `columns`, with the source's other columns listed by name";

export const retyped = (source: Source, { column, was }: Retyping): Diagnostic => ({
  code: "retyped-column",
  span: source.span,
  message: `Column ${column.name} of ${source.name} was ${typeText(was)}, and its files now make it ${typeText(column.type)}.`,
  help: `To keep one type, declare it ${declareHelp}.`,
});

const isOrdered = (type: SqlType): boolean =>
  isNumeric(type) || isTemporal(type) || type.kind === "BOOLEAN" || type.kind === "TIME";

/** The first value that the old type does not give back as it is written, and its file. */
async function culprit(reader: Inspector, files: FileSet, column: Field, leaf: Leaf, was: SqlType) {
  const misfit = (value: string): string =>
    `CASE WHEN TRY_CAST(${value} AS ${typeText(was)}) IS NULL
      OR ${isNumeric(was) ? `regexp_matches(${value}, '^[+]|^-?0[^.]')` : was.kind === "BOOLEAN" ? `lower(${value}) NOT IN ('true', 'false')` : "false"}
      THEN CAST(${value} AS VARCHAR) END`;
  const rows = printFiles({ ...files, columns: [{ ...column, type: asText(column.type) }] }, { withFile: true });
  const query = duckdbQuery(
    textColumns(2),
  )`SELECT ${leaf.greatest(quoteName(column.name), misfit)} AS _ingot_misfit, ${FILE}
    FROM ${rows} WHERE _ingot_misfit IS NOT NULL LIMIT 1`;
  return (await reader.rows(query)).rows[0] ?? [];
}

/** As text, numbers sort as 100 < 9, and every reader would go on without an error. */
export async function refuseText(
  ws: CompileContext,
  source: Source,
  { files, listed }: { readonly files: FileSet; readonly listed: readonly ListedFile[] },
  { column, was }: Retyping,
): Promise<void> {
  const before = leavesOf(was, column.name);
  for (const leaf of leavesOf(column.type, column.name)) {
    const old = before.find(({ path }) => path === leaf.path)?.type;
    if (!old || !isOrdered(old) || !["VARCHAR", "JSON"].includes(leaf.type.kind)) continue;
    // Of objects, the new ones have just been fetched.
    const fetched = atHand(ws.remote, files, listed);
    const local = onDisk(ws.remote, files, fetched);
    const [value, path] = fetched.length > 0 ? await culprit(await ws.local(), local, column, leaf, old) : [];
    const file = path && shownPath(ws.project.root, fetched[local.listed.indexOf(path)]?.id ?? path);
    const cause = value && file ? `"${value.slice(0, 100)}" in ${file}` : "a new file";
    throw failure({
      code: "retyped-column",
      span: source.span,
      message: `Column ${leaf.path} of ${source.name} was ${typeText(old)}, and ${cause} would make it text.`,
      help: `Correct the value, and write a missing one as nothing. If the column is text, declare it VARCHAR ${declareHelp}.`,
    });
  }
}
