import { isNull } from "../../../core/ir/build.js";
import type { Expr } from "../../../core/ir/nodes.js";
import { isFloat, types } from "../../../core/types.js";
import { as, long } from "../native.js";

/** Of values that are not nested. xxhash64 skips a NULL and takes -0.0 for 0.0. Its sign is dropped, as on DuckDB. */
export function rowHash(values: readonly Expr[]): Expr {
  const inputs = values.flatMap((value) => [isFloat(value.type) ? as(value, types.VARCHAR) : value, isNull(value)]);
  return long("shiftrightunsigned", long("xxhash64", ...inputs), 1);
}
