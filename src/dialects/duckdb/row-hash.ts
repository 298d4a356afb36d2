import { isFloat, isNested, type SqlType } from "../../core/types.js";

export interface Hashed {
  readonly sql: string;
  readonly type: SqlType;
}

/** DuckDB hashes a 128-bit value of two equal halves to 0, `[]` as NULL, and 1 month as 30 days. */
const hashedAsText = (type: SqlType): boolean =>
  isNested(type) ||
  (type.kind === "DECIMAL" && type.precision > 18) ||
  ["HUGEINT", "UHUGEINT", "UUID", "INTERVAL", "OTHER"].includes(type.kind);

function hashInputs({ sql, type }: Hashed): string {
  // The second input tells NULL from the value that shares its hash, and -0.0 from 0.0.
  if (isFloat(type)) return `${sql}, ${sql} = 0 AND signbit(${sql})`;
  return `${hashedAsText(type) ? `CAST(${sql} AS VARCHAR)` : sql}, ${sql} IS NULL`;
}

/** The inner hash takes in its last input by XOR alone, which a sum could cancel between rows. */
export const rowHashSql = (values: readonly Hashed[]): string => `hash(hash(${values.map(hashInputs).join(", ")}))`;
