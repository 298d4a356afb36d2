/** What `run_query` gives: a table in the manner of Python's agate. */
import type { TextResult } from "../../core/result.js";
import { isFloat, isInteger, isTemporal, type SqlType } from "../../core/types.js";
import {
  distinct,
  fn,
  type HostObject,
  hostObject,
  parseMoment,
  repr,
  str,
  tuple,
  type Value,
} from "../jinja/index.js";

function cellOf(text: string | null, type: SqlType): Value {
  if (text === null) return null;
  if (isInteger(type)) return BigInt(text);
  if (isFloat(type)) return Number(text);
  if (type.kind === "BOOLEAN") return text === "true";
  // It prints with all its digits, and counts as a float.
  if (type.kind === "DECIMAL") return hostObject("Decimal", {}, { key: Number(text), text: () => text });
  return (isTemporal(type) ? parseMoment(text) : undefined) ?? text;
}

/** A sequence whose items also have names. */
function named(type: string, names: readonly string[], values: Value[], more: Record<string, Value> = {}): HostObject {
  const byName = (key: Value | undefined): Value | undefined =>
    typeof key === "string" ? values[names.indexOf(key)] : undefined;
  const pairs = (): [Value, Value][] => names.map((name, at) => [name, values[at] ?? null]);
  const methods: Record<string, Value> = {
    values: () => tuple([...values]),
    keys: () => tuple([...names]),
    items: () => pairs().map(tuple),
    dict: () => new Map(pairs()),
    get: fn(["key", "default"], (key, fallback) => (names.includes(str(key)) ? byName(key) : fallback)),
  };
  return hostObject(
    type,
    { ...methods, ...more },
    { item: byName, items: () => values, text: () => repr(tuple(values)) },
  );
}

export interface Answer {
  readonly table: Value;
  /** The rows as tuples. */
  readonly data: Value[];
}

export function answerOf({ columns, rows: texts }: TextResult): Answer {
  const names = columns.map(({ name }) => name);
  const cells = texts.map((row) => columns.map(({ type }, at) => cellOf(row[at] ?? null, type)));
  const rows = cells.map((row) => named("Row", names, row));
  const columnAt = (name: string, at: number): Value => {
    const values = cells.map((row) => row[at] ?? null);
    return named("Column", [], values, {
      name,
      values_distinct: () => tuple(distinct(values)),
      values_without_nulls: () => tuple(values.filter((value) => value !== null)),
    });
  };
  const attributes = {
    rows: named("Rows", [], rows),
    columns: named("Columns", names, names.map(columnAt)),
    column_names: tuple(names),
    print_table: () => null,
  };
  return { table: hostObject("Table", attributes, { items: () => rows }), data: cells.map(tuple) };
}
