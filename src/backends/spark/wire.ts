/**
 * Values in a form that crosses exactly, in both directions. Dates and timestamps are counts of days and microseconds.
 * Thrift has no nested values and Spark's own text for them is ambiguous, so they are JSON: a struct has the keys
 * f0, f1, a map is a list of such pairs, and every number is a string.
 */
import { heldType, listOf, structOf } from "../../core/held-types.js";
import { type Field, isNested, type SqlType, storedType } from "../../core/types.js";
import { quoteName, quoteText } from "../../dialects/spark/quote.js";
import { sparkType } from "../../dialects/spark/types.js";

export type WireValue =
  undefined | null | boolean | number | bigint | string | Buffer | readonly WireValue[] | WireStruct;
export interface WireStruct {
  readonly [field: string]: WireValue;
}

export const entryType = ({ key, value }: { readonly key: SqlType; readonly value: SqlType }): SqlType =>
  structOf([
    { name: "key", type: key },
    { name: "value", type: value },
  ]);

const held = (type: SqlType): SqlType => heldType(storedType(type));

/** A query's rows, with its columns called c0, c1. */
export const byPosition = (sql: string, columns: readonly Field[]): string =>
  `(\n${sql}\n) AS _rows(${columns.map((_, index) => `c${index}`).join(", ")})`;

function scalarOut(value: string, { kind }: SqlType): string {
  if (kind === "DATE") return `unix_date(${value})`;
  if (kind === "TIMESTAMP" || kind === "TIMESTAMPTZ") return `unix_micros(CAST(${value} AS TIMESTAMP_LTZ))`;
  return kind === "FLOAT" ? `CAST(${value} AS DOUBLE)` : value;
}

function jsonOut(value: string, type: SqlType, depth: number): string {
  switch (type.kind) {
    case "LIST":
      return `transform(${value}, e${depth} -> ${jsonOut(`e${depth}`, type.element, depth + 1)})`;
    case "MAP":
      return jsonOut(`map_entries(${value})`, listOf(entryType(type)), depth);
    case "STRUCT": {
      const fields = type.fields.map(
        (field, index) => `'f${index}', ${jsonOut(`${value}.${quoteName(field.name)}`, field.type, depth)}`,
      );
      return `if(${value} IS NULL, NULL, named_struct(${fields.join(", ")}))`;
    }
    case "BLOB":
      return `hex(${value})`;
    default:
      return `CAST(${scalarOut(value, type)} AS STRING)`;
  }
}

export const travelsAsJson = (type: SqlType): boolean => isNested(heldType(type));

/** Spark SQL for the wire form of a column. */
export const toWire = (column: string, type: SqlType): string =>
  travelsAsJson(type) ? `to_json(${jsonOut(column, held(type), 0)})` : scalarOut(column, held(type));

function jsonSchema(type: SqlType): string {
  if (type.kind === "LIST") return `ARRAY<${jsonSchema(type.element)}>`;
  if (type.kind === "MAP") return jsonSchema(listOf(entryType(type)));
  if (type.kind !== "STRUCT") return "STRING";
  return `STRUCT<${type.fields.map((field, index) => `f${index}: ${jsonSchema(field.type)}`).join(", ")}>`;
}

function jsonIn(value: string, type: SqlType, depth: number): string {
  switch (type.kind) {
    case "LIST":
      return `transform(${value}, e${depth} -> ${jsonIn(`e${depth}`, type.element, depth + 1)})`;
    case "MAP":
      return `map_from_entries(${jsonIn(value, listOf(entryType(type)), depth)})`;
    case "STRUCT": {
      const fields = type.fields.map(
        (field, index) => `${quoteText(field.name)}, ${jsonIn(`${value}.f${index}`, field.type, depth)}`,
      );
      return `if(${value} IS NULL, NULL, named_struct(${fields.join(", ")}))`;
    }
    case "BLOB":
      return `unhex(${value})`;
    case "DATE":
      return `date_from_unix_date(CAST(${value} AS INT))`;
    case "TIMESTAMP":
    case "TIMESTAMPTZ":
      return `CAST(timestamp_micros(CAST(${value} AS BIGINT)) AS ${sparkType(type)})`;
    default:
      return `CAST(${value} AS ${sparkType(type)})`;
  }
}

/** A query of these rows, each the JSON of a `WireStruct`. Spark reads one long literal far faster than VALUES. */
export function inlineRows(rows: readonly string[], columns: readonly Field[]): string {
  const fields = columns.map(({ name, type }) => ({ name, type: held(type) }));
  const items = fields.map(({ type }, index) => `${jsonIn(`f${index}`, type, 0)} AS c${index}`);
  const json = `CAST(unbase64('${Buffer.from(`[${rows.join(",")}]`).toString("base64")}') AS STRING)`;
  const schema = quoteText(jsonSchema(listOf(structOf(fields))));
  return `SELECT ${items.join(", ")}\nFROM inline(from_json(${json}, ${schema}, map('mode', 'FAILFAST')))`;
}

/** Microseconds in a tick of each type that Spark holds more finely. */
export const microsPerTick: Partial<Record<SqlType["kind"], bigint>> = { TIMESTAMP_S: 1_000_000n, TIMESTAMP_MS: 1000n };
