/**
 * How Spark holds each type. JSON, UUID and TIME are their text, which sorts as they do. An INTERVAL is a struct of
 * its three parts, since no interval type of Spark has both months and days, and Delta stores none of them.
 */

import { type Diagnostic, failure, type Span } from "../../core/diagnostic.js";
import { heldType, intervalStruct, listOf, structOf } from "../../core/held-types.js";
import { type Field, type SqlType, sameType, types, typeText } from "../../core/types.js";
import { quoteName } from "./quote.js";

const spellings: Partial<Record<SqlType["kind"], string>> = {
  NULL: "VOID",
  BOOLEAN: "BOOLEAN",
  TINYINT: "TINYINT",
  SMALLINT: "SMALLINT",
  INTEGER: "INT",
  BIGINT: "BIGINT",
  FLOAT: "FLOAT",
  DOUBLE: "DOUBLE",
  BLOB: "BINARY",
  DATE: "DATE",
  TIMESTAMP: "TIMESTAMP_NTZ",
  TIMESTAMPTZ: "TIMESTAMP_LTZ",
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

/** No model can read any other column, such as a VARIANT, so none depends on one. */
export const isHeld = ({ type }: Pick<Field, "type">): boolean => sparkHolds(type);

export const unheldType = (type: SqlType, span?: Span): Diagnostic => ({
  code: "not-portable",
  message: `Spark has no type for ${typeText(type)}.`,
  help: "Use VARCHAR for an enum, a list for a fixed array, and TIMESTAMP for TIMESTAMP_NS. Cast a DATE before AT TIME ZONE.",
  span,
});

/** Throws a diagnostic for a type that Spark cannot hold. `text` is the spelling of text, at any depth. */
export function sparkType(type: SqlType, text = "STRING"): string {
  const held = heldType(type);
  switch (held.kind) {
    case "VARCHAR":
      return text;
    case "DECIMAL":
      return typeText(held);
    case "LIST":
      return `ARRAY<${sparkType(held.element, text)}>`;
    case "MAP":
      return `MAP<${sparkType(held.key, text)}, ${sparkType(held.value, text)}>`;
    case "STRUCT":
      return `STRUCT<${held.fields.map((field) => `${quoteName(field.name)}: ${sparkType(field.type, text)}`).join(", ")}>`;
    default: {
      const spelling = spellings[held.kind];
      if (spelling === undefined) throw failure(unheldType(type));
      return spelling;
    }
  }
}

/** The type with INTERVAL in place of each struct that Spark could hold for one. */
export function withIntervals(type: SqlType): SqlType {
  switch (type.kind) {
    case "LIST":
      return listOf(withIntervals(type.element));
    case "MAP":
      return { kind: "MAP", key: withIntervals(type.key), value: withIntervals(type.value) };
    case "STRUCT":
      return sameType(type, intervalStruct)
        ? types.INTERVAL
        : structOf(type.fields.map((field) => ({ ...field, type: withIntervals(field.type) })));
    default:
      return type;
  }
}
