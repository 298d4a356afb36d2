/** The types under which a Delta table holds those that it lacks. */
import type { Field, SqlType } from "./types.js";
import { fieldName, types, typeText } from "./types.js";

export const decimal = (precision: number, scale: number): SqlType => ({ kind: "DECIMAL", precision, scale });
export const listOf = (element: SqlType): SqlType => ({ kind: "LIST", element });
export const structOf = (fields: readonly Field[]): SqlType => ({ kind: "STRUCT", fields });

export const intervalStruct = structOf([
  { name: "months", type: types.INTEGER },
  { name: "days", type: types.INTEGER },
  { name: "micros", type: types.BIGINT },
]);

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

/** The type of the value that a Delta table holds for this one: DECIMAL(38,0) for HUGEINT, VARCHAR for JSON. */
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

/** Two backends may store one type differently: HUGEINT is DECIMAL(38,0) on Spark and Delta. */
export const storedAlike = (a: SqlType, b: SqlType): boolean => typeText(heldType(a)) === typeText(heldType(b));
