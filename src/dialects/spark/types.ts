/**
 * How Spark holds each type. JSON, UUID and TIME are their text, which sorts as they do. An INTERVAL is a struct of
 * its three parts, since no interval type of Spark has both months and days, and Delta stores none of them.
 */
import { type Diagnostic, failure, type Span } from "../../core/diagnostic.js";
import { type Field, fieldName, type ScalarKind, type SqlType, sameType, types, typeText } from "../../core/types.js";
import { quoteName } from "./quote.js";

export const decimal = (precision: number, scale: number): SqlType => ({ kind: "DECIMAL", precision, scale });
export const listOf = (element: SqlType): SqlType => ({ kind: "LIST", element });
export const structOf = (fields: readonly Field[]): SqlType => ({ kind: "STRUCT", fields });

const intervalStruct = structOf([
  { name: "months", type: types.INTEGER },
  { name: "days", type: types.INTEGER },
  { name: "micros", type: types.BIGINT },
]);

const spellings: Partial<Record<SqlType["kind"], string>> = {
  NULL: "VOID",
  BOOLEAN: "BOOLEAN",
  TINYINT: "TINYINT",
  SMALLINT: "SMALLINT",
  INTEGER: "INT",
  BIGINT: "BIGINT",
  FLOAT: "FLOAT",
  DOUBLE: "DOUBLE",
  VARCHAR: "STRING",
  BLOB: "BINARY",
  DATE: "DATE",
  TIMESTAMP: "TIMESTAMP_NTZ",
  TIMESTAMPTZ: "TIMESTAMP_LTZ",
};

const standIns: Partial<Record<SqlType["kind"], SqlType>> = {
  UTINYINT: types.SMALLINT,
  USMALLINT: types.INTEGER,
  UINTEGER: types.BIGINT,
  UBIGINT: decimal(20, 0),
  HUGEINT: decimal(38, 0),
  UHUGEINT: decimal(38, 0),
  JSON: types.VARCHAR,
  UUID: types.VARCHAR,
  TIME: types.VARCHAR,
  TIMESTAMP_S: types.TIMESTAMP,
  TIMESTAMP_MS: types.TIMESTAMP,
  INTERVAL: intervalStruct,
};

const bitCounts: Partial<Record<SqlType["kind"], number>> = { TINYINT: 8, SMALLINT: 16, INTEGER: 32, BIGINT: 64 };
const unsignedBits: typeof bitCounts = { UTINYINT: 8, USMALLINT: 16, UINTEGER: 32, UBIGINT: 64, UHUGEINT: 128 };

export const bitsOf = ({ kind }: SqlType): number => bitCounts[kind] ?? unsignedBits[kind] ?? 128;
export const isUnsigned = ({ kind }: SqlType): boolean => kind in unsignedBits;

/** The least and the greatest value of an integer type that Spark can hold. */
export function integerRange(type: SqlType): readonly [bigint, bigint] {
  const bits = BigInt(bitsOf(type));
  const max = bits > 64n ? 10n ** 38n - 1n : 2n ** (isUnsigned(type) ? bits : bits - 1n) - 1n;
  return [isUnsigned(type) ? 0n : bits > 64n ? -max : -max - 1n, max];
}

/** The type of the value that Spark holds for this one: DECIMAL(38,0) for HUGEINT, VARCHAR for JSON. */
export function heldType(type: SqlType): SqlType {
  switch (type.kind) {
    case "LIST":
      return listOf(heldType(type.element));
    case "STRUCT":
      return structOf(type.fields.map((field, i) => ({ name: fieldName(field, i), type: heldType(field.type) })));
    case "MAP":
      return { kind: "MAP", key: heldType(type.key), value: heldType(type.value) };
    default:
      return standIns[type.kind] ?? type;
  }
}

/** The types that a nested type is made of. */
export function innerTypes(type: SqlType): readonly SqlType[] {
  if (type.kind === "LIST") return [type.element];
  if (type.kind === "MAP") return [type.key, type.value];
  return type.kind === "STRUCT" ? type.fields.map((field) => field.type) : [];
}

export const containsType = (type: SqlType, test: (type: SqlType) => boolean): boolean =>
  test(type) || innerTypes(type).some((inner) => containsType(inner, test));

export const sparkHolds = (type: SqlType): boolean =>
  !containsType(type, ({ kind }) => kind === "OTHER" || kind === "TIMESTAMP_NS");

export const unheldType = (type: SqlType, span?: Span): Diagnostic => ({
  code: "not-portable",
  message: `Spark has no type for ${typeText(type)}.`,
  help: "Use VARCHAR for an enum, a list for a fixed array, and TIMESTAMP for TIMESTAMP_NS. Cast a DATE before AT TIME ZONE.",
  span,
});

/** Throws a diagnostic for a type that Spark cannot hold. */
export function sparkType(type: SqlType): string {
  const held = heldType(type);
  switch (held.kind) {
    case "DECIMAL":
      return typeText(held);
    case "LIST":
      return `ARRAY<${sparkType(held.element)}>`;
    case "MAP":
      return `MAP<${sparkType(held.key)}, ${sparkType(held.value)}>`;
    case "STRUCT":
      return `STRUCT<${held.fields.map((field) => `${quoteName(field.name)}: ${sparkType(field.type)}`).join(", ")}>`;
    default: {
      const spelling = spellings[held.kind];
      if (spelling === undefined) throw failure(unheldType(type));
      return spelling;
    }
  }
}

const kindsBySpelling = new Map<string, ScalarKind>([
  ...Object.entries(spellings).map(([kind, spelling]) => [spelling, kind as ScalarKind] as const),
  ["TIMESTAMP", "TIMESTAMPTZ"],
  ["INTEGER", "INTEGER"],
  ["VARCHAR", "VARCHAR"],
  ["CHAR", "VARCHAR"],
]);

/** Splits at each separator that is outside brackets and backticks. */
function splitOutside(text: string, separator: string): string[] {
  const parts = [""];
  let [depth, quoted] = [0, false];
  for (const char of text) {
    if (char === "`") quoted = !quoted;
    if (!quoted) depth += Number("<(".includes(char)) - Number(">)".includes(char));
    if (char === separator && depth === 0 && !quoted) parts.push("");
    else parts[parts.length - 1] += char;
  }
  return parts.map((part) => part.trim());
}

function readField(text: string): Field {
  const parts = splitOutside(text, ":");
  const name = parts.slice(0, -1).join(":");
  return {
    name: name.startsWith("`") ? name.slice(1, -1).replaceAll("``", "`") : name,
    type: fromSparkType(parts.at(-1) ?? ""),
  };
}

/** Reads a type as DESCRIBE shows it. One that the model dialect lacks, such as VARIANT, is OTHER. */
export function fromSparkType(text: string): SqlType {
  const open = [...text].findIndex((char) => "<(".includes(char));
  const name = (open < 0 ? text : text.slice(0, open)).trim().toUpperCase();
  const args = open < 0 ? [] : splitOutside(text.trimEnd().slice(open + 1, -1), ",");
  const [first = "", second = ""] = args;
  switch (name) {
    case "DECIMAL":
      return decimal(Number(first || 10), Number(second));
    case "ARRAY":
      return listOf(fromSparkType(first));
    case "MAP":
      return { kind: "MAP", key: fromSparkType(first), value: fromSparkType(second) };
    case "STRUCT": {
      const struct = structOf(args.map(readField));
      return sameType(struct, intervalStruct) ? types.INTERVAL : struct;
    }
    default: {
      const kind = kindsBySpelling.get(name);
      return kind ? types[kind] : { kind: "OTHER", text };
    }
  }
}
