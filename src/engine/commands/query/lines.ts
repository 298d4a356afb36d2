/** A row as one line of JSON or CSV. These are DuckDB expressions, so that no value passes through JavaScript. */

import { quoteText } from "../../../core/quote.js";
import { type Field, isFloat, namedFields, type SqlType } from "../../../core/types.js";

/** Every value of these is exact in a JSON reader's double. */
const plainKinds = ["BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "UTINYINT", "USMALLINT", "UINTEGER"];

function jsonObject(fields: readonly Field[], valueAt: (index: number) => string, depth: number): string {
  const pairs = fields.map(({ name, type }, index) => `${quoteText(name)}, ${jsonValue(valueAt(index), type, depth)}`);
  return `json_object(${pairs.join(", ")})`;
}

function jsonValue(value: string, type: SqlType, depth: number): string {
  const [text, each] = [`CAST(${value} AS VARCHAR)`, `e${depth}`];
  switch (type.kind) {
    case "LIST":
      return `list_transform(${value}, lambda ${each}: ${jsonValue(each, type.element, depth + 1)})`;
    case "MAP": {
      const entry = `(CAST(${each}.key AS VARCHAR), ${jsonValue(`${each}.value`, type.value, depth + 1)})`;
      return `map_from_entries(list_transform(map_entries(${value}), lambda ${each}: ${entry}))`;
    }
    case "STRUCT": {
      const object = jsonObject(
        namedFields(type.fields),
        (index) => `struct_extract_at(${value}, ${index + 1})`,
        depth,
      );
      return `CASE WHEN ${value} IS NOT NULL THEN ${object} END`;
    }
    default:
      if (isFloat(type)) return `CASE WHEN isfinite(${value}) THEN CAST(${text} AS JSON) ELSE to_json(${text}) END`;
      return plainKinds.includes(type.kind) ? value : text;
  }
}

/** Over columns c0, c1 and so on. */
export const jsonLine = (columns: readonly Field[]): string => jsonObject(columns, (index) => `c${index}`, 0);

/** A spreadsheet runs text that starts like a formula, unless an apostrophe comes first. A plain number is harmless. */
const defused = (text: string): string =>
  String.raw`CASE WHEN regexp_matches(${text}, '^[=+\-@\t\r]') AND NOT regexp_full_match(${text}, '[-+]?\d+(\.\d+)?')
    THEN '''' || ${text} ELSE ${text} END`;

/** NULL is an empty cell, and empty text a pair of quotes. */
function csvCell(value: string, type: SqlType): string {
  const plain = `CAST(${value} AS VARCHAR)`;
  const text = ["VARCHAR", "BLOB", "OTHER"].includes(type.kind) ? defused(plain) : plain;
  // Some spreadsheets split at semicolons and tabs too.
  return String.raw`CASE WHEN regexp_matches(${plain}, '^$|[",;\t\r\n]') THEN '"' || replace(${text}, '"', '""') || '"'
    ELSE coalesce(${text}, '') END`;
}

const joined = (cells: readonly string[]): string => `concat_ws(',', ${cells.join(", ")})`;

export const csvLine = (columns: readonly Field[]): string =>
  joined(columns.map(({ type }, index) => csvCell(`c${index}`, type)));

export const csvHeader = (columns: readonly Field[]): string =>
  joined(columns.map(({ name }) => csvCell(quoteText(name), { kind: "VARCHAR" })));
