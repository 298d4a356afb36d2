/** A hash of values as they are stored: it tells `ann` from `Ann`, 0.0 from -0.0, and a month from 30 days. */
import { types } from "../types.js";
import { call, cast, integer } from "./build.js";
import type { Expr } from "./nodes.js";

/** Each dialect spells it in its own way, so hashes compare only within one target. */
export const ROW_HASH = "ingot.row_hash";

export const rowHash = (values: readonly Expr[]): Expr =>
  values.length === 0 ? cast(integer(1), types.BIGINT) : call(ROW_HASH, values, types.BIGINT);

/** The hash that a backend sums for a fingerprint. Stored state fixes it, so it is the slower of the two. */
export const FINGERPRINT_HASH = "ingot.fingerprint_hash";

export const fingerprintHash = (values: readonly Expr[]): Expr => call(FINGERPRINT_HASH, values, types.HUGEINT);
