import { isFloat, isNested, type SqlType } from "../../core/types.js";

export interface Hashed {
  readonly sql: string;
  readonly type: SqlType;
}

const isWide = (type: SqlType): boolean =>
  type.kind === "HUGEINT" || type.kind === "UHUGEINT" || (type.kind === "DECIMAL" && type.precision > 18);

/** DuckDB hashes a 128-bit value of two equal halves to 0, `[]` as NULL, and 1 month as 30 days. */
const hashedAsText = (type: SqlType): boolean =>
  isNested(type) || isWide(type) || ["UUID", "INTERVAL", "OTHER"].includes(type.kind);

function hashInputs({ sql, type }: Hashed): string {
  // The second input tells NULL from the value that shares its hash, and -0.0 from 0.0.
  if (isFloat(type)) return `${sql}, ${sql} = 0 AND signbit(${sql})`;
  return `${hashedAsText(type) ? `CAST(${sql} AS VARCHAR)` : sql}, ${sql} IS NULL`;
}

/** A wide number's magnitude tells its halves apart in a fifth of the time that its text takes. */
const quickInputs = (value: Hashed): string =>
  isWide(value.type) ? `${value.sql}, CAST(${value.sql} AS DOUBLE)` : hashInputs(value);

/** The inner hash takes in its last input by XOR alone, which a sum could cancel between rows. */
const hashOf = (inputs: readonly string[]): string => `hash(hash(${inputs.join(", ")}))`;

export const fingerprintHashSql = (values: readonly Hashed[]): string => hashOf(values.map(hashInputs));

export const rowHashSql = (values: readonly Hashed[]): string =>
  `CAST(${hashOf(values.map(quickInputs))} >> 1 AS BIGINT)`;
