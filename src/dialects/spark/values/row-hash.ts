/** Hashes of values that are not nested. They must agree with backends/spark/fingerprint.ts. */
import { and, isNull } from "../../../core/ir/build.js";
import type { Expr } from "../../../core/ir/nodes.js";
import { isFloat, types } from "../../../core/types.js";
import { as, is, long } from "../native.js";

/** xxhash64 skips a NULL, and takes -0.0 for 0.0. */
const flagOf = (value: Expr): Expr =>
  isFloat(value.type) ? and([is(value, "=", 0), is(as(value, types.VARCHAR), "=", "-0.0")]) : isNull(value);

const hashOf = (values: readonly Expr[]): Expr =>
  long("xxhash64", ...values.flatMap((value) => [value, flagOf(value)]));

export const fingerprintHash = (values: readonly Expr[]): Expr => as(hashOf(values), types.HUGEINT);

/** Without its sign, as on DuckDB. */
export const rowHash = (values: readonly Expr[]): Expr => long("shiftrightunsigned", hashOf(values), 1);
