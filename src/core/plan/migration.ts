/** How a stored table comes to have its model's columns. */
import {
  collationsOf,
  type Field,
  findNamed,
  isCollated,
  isInteger,
  isNested,
  type SqlType,
  sameName,
  sameType,
  typeText,
} from "../types.js";
import type { ColumnChange } from "./write.js";

/** Bits of magnitude, and whether it holds negative numbers. */
const integerRanges: Readonly<Record<string, readonly [number, boolean]>> = {
  TINYINT: [7, true],
  SMALLINT: [15, true],
  INTEGER: [31, true],
  BIGINT: [63, true],
  HUGEINT: [127, true],
  UTINYINT: [8, false],
  USMALLINT: [16, false],
  UINTEGER: [32, false],
  UBIGINT: [64, false],
  UHUGEINT: [128, false],
};

/** Every value of `from` is a value of `to`. */
export function widens(from: SqlType, to: SqlType): boolean {
  if (sameType(from, to)) return true;
  if (isInteger(from)) {
    const [bits = 0, signed = true] = integerRanges[from.kind] ?? [];
    const [toBits = 0, toSigned = false] = integerRanges[to.kind] ?? [];
    if (to.kind === "DECIMAL") return to.precision - to.scale >= Math.ceil(bits * Math.log10(2));
    return to.kind === "DOUBLE" ? bits <= 53 : toBits >= bits && (toSigned || !signed);
  }
  if (from.kind === "DECIMAL" && to.kind === "DECIMAL") {
    return to.scale >= from.scale && to.precision - to.scale >= from.precision - from.scale;
  }
  if (from.kind === "LIST" && to.kind === "LIST") return widens(from.element, to.element);
  if (from.kind === "MAP" && to.kind === "MAP") return sameType(from.key, to.key) && widens(from.value, to.value);
  if (from.kind === "STRUCT" && to.kind === "STRUCT") {
    return from.fields.every(({ name, type }, at) => {
      const field = to.fields[at];
      return field?.name === name && widens(type, field.type);
    });
  }
  return (from.kind === "FLOAT" && to.kind === "DOUBLE") || (from.kind === "DATE" && to.kind === "TIMESTAMP");
}

export interface Migration {
  readonly changes: readonly ColumnChange[];
  /** After the changes, the columns are still in another order or another letter case than the model's. */
  readonly reorders: boolean;
  /** Why it cannot be done in place. */
  readonly obstacles: readonly string[];
}

export const isNoMigration = ({ changes, reorders, obstacles }: Migration): boolean =>
  changes.length === 0 && !reorders && obstacles.length === 0;

const collation = (type: SqlType): string => (isCollated(type) ? ` COLLATE ${collationsOf(type).join(",")}` : "");
const fullText = (type: SqlType): string => typeText(type) + collation(type);

export function migrationOf(stored: readonly Field[], wanted: readonly Field[]): Migration {
  const added = wanted.filter(({ name }) => !findNamed(stored, name));
  const dropped = stored.filter(({ name }) => !findNamed(wanted, name));
  const retyped = wanted.flatMap((column) => {
    const old = findNamed(stored, column.name);
    if (!old || fullText(old.type) === fullText(column.type)) return [];
    // ALTER cannot name a collation inside a nested type.
    const isSayable = !isNested(column.type) || collation(old.type) + collation(column.type) === "";
    return { old, column, widens: widens(old.type, column.type) && isSayable };
  });
  const altered = [...stored.filter((old) => wanted.some(({ name }) => sameName(name, old.name))), ...added];
  return {
    changes: [
      ...added.map((column): ColumnChange => ({ kind: "add", column })),
      ...retyped.filter((each) => each.widens).map(({ column }): ColumnChange => ({ kind: "widen", column })),
      ...dropped.map(({ name }): ColumnChange => ({ kind: "drop", name })),
    ],
    reorders: altered.some(({ name }, at) => name !== wanted[at]?.name),
    obstacles: retyped
      .filter((each) => !each.widens)
      .map(({ old, column }) => `${column.name} changes from ${fullText(old.type)} to ${fullText(column.type)}`),
  };
}
