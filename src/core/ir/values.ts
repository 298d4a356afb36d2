import { nowhere } from "../diagnostic.js";
import type { TextRow } from "../result.js";
import type { Field } from "../types.js";
import { bindColumns, cast, emptyQuery, nullOf, selectAll, text } from "./build.js";
import type { Query } from "./nodes.js";

/** These rows as a query, each value cast from its text. */
export function valuesOf(fields: readonly Field[], rows: readonly TextRow[]): Query {
  if (rows.length === 0) return emptyQuery(fields);
  const cells = rows.map((row) =>
    fields.map(({ type }, index) => {
      const value = row[index] ?? null;
      return value === null ? nullOf(type) : cast(text(value), type);
    }),
  );
  return selectAll({ kind: "values", rows: cells, alias: "rows", columns: bindColumns(fields), span: nowhere });
}
