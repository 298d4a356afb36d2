/**
 * Takes JSON records apart with every number as it is written. `read_json` passes a fraction through a DOUBLE first;
 * `json_transform` does not, as long as it is asked for some DECIMAL.
 */

import { quoteName, quoteText } from "../../core/quote.js";
import { type Field, isNested, mapLeafTypes, type SqlType, types, typeText } from "../../core/types.js";

/** The same nesting, with text for each value. */
export const asText = (type: SqlType): SqlType =>
  mapLeafTypes(type, (leaf) => (leaf.kind === "JSON" ? leaf : types.VARCHAR));

function transform(json: string, fields: readonly Field[]): string {
  const entries = [...fields.map(({ name, type }) => [name, typeText(type)]), ["_ingot_digits", "DECIMAL"]];
  return `json_transform(${json}, ${quoteText(JSON.stringify(Object.fromEntries(entries)))})`;
}

/** The JSON path of each object and array in a value of this type, with its own type. */
function containers(type: SqlType, path: string): (readonly [string, SqlType])[] {
  if (type.kind === "LIST") return [[path, type], ...containers(type.element, `${path}[*]`)];
  if (type.kind === "MAP") return [[path, type], ...containers(type.value, `${path}.*`)];
  if (type.kind !== "STRUCT") return [];
  const inner = type.fields.flatMap((field) => containers(field.type, `${path}.${JSON.stringify(field.name)}`));
  return [[path, type], ...inner];
}

/** `json_transform` would make NULL of a value that is nested in another way. */
function nested(json: string, { name, type }: Field): string {
  const wrapped = `'{"values":[' || ${json} || ']}'`;
  const misfits = containers(type, "$.values[*]").map(
    ([path, { kind }]) =>
      `NOT list_has_all(['${kind === "LIST" ? "ARRAY" : "OBJECT"}', 'NULL'], json_type(${wrapped}, ${quoteText(path)}))`,
  );
  const complaint = `${quoteText(`Column ${name} is ${typeText(type)}, but a file holds `)} || left(${json}, 100)`;
  const value = transform(wrapped, [{ name: "values", type: { kind: "LIST", element: asText(type) } }]);
  return `CASE WHEN ${misfits.join(" OR ")} THEN error(${complaint}) ELSE (${value})."values"[1] END`;
}

/** A condition that fails where an object has one of these keys twice. `json_transform` would drop the second value. */
export function keysOnce(columns: readonly Field[], file: string): string {
  const repeats = containers({ kind: "STRUCT", fields: columns }, "$[*]").flatMap(([path, type]) => {
    if (type.kind !== "STRUCT") return [];
    const names = `[${type.fields.map(({ name }) => quoteText(name)).join(", ")}]`;
    const twice = `len(list_filter(keys, lambda key: list_contains(${names}, key))) > len(list_intersect(keys, ${names}))`;
    return `list_bool_or(list_transform(json_keys('[' || json || ']', ${quoteText(path)}), lambda keys: ${twice}))`;
  });
  const complaint = `${file} || ' holds an object with a duplicate key: ' || left(json, 100)`;
  return `CASE WHEN ${repeats.join(" OR ")} THEN error(${complaint}) ELSE true END`;
}

/** A query for these keys, each typed by `asText`, and for `file`. `from` gives `json` and `file`. */
export function jsonRecords(from: string, columns: readonly Field[], file: string): string {
  // DuckDB calls the column of a file of bare values `json`.
  const bare = columns.some(({ name }) => name === "json")
    ? `'{"json":' || json || '}'`
    : `error(${file} || ' holds a value that is no JSON object: ' || left(json, 100))`;
  const object = `CASE WHEN starts_with(json, '{') OR starts_with(json, 'null') THEN CAST(json AS VARCHAR) ELSE ${bare} END`;
  const fields = columns.map(({ name, type }) => ({ name, type: isNested(type) ? types.JSON : asText(type) }));
  const items = columns.map((column) => {
    const value = `_ingot_record.${quoteName(column.name)}`;
    return `${isNested(column.type) ? nested(value, column) : value} AS ${quoteName(column.name)}`;
  });
  return `SELECT ${[...items, file].join(", ")} FROM (SELECT ${transform(object, fields)} AS _ingot_record, ${file} FROM ${from})`;
}
