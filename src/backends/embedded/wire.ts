/** The DuckDB types whose memory is laid out as Arrow's, so that buffers cross by plain copies. */
import { mapLeafTypes, type SqlType, types } from "../../core/types.js";

export const wireType = (type: SqlType): SqlType => mapLeafTypes(type, wireLeaf);

function wireLeaf(type: SqlType): SqlType {
  switch (type.kind) {
    case "NULL":
      return types.INTEGER;
    // Narrower decimals are held in fewer than Arrow's 128 bits.
    case "DECIMAL":
      return { ...type, precision: 38 };
    case "HUGEINT":
    case "UHUGEINT":
      return { kind: "DECIMAL", precision: 38, scale: 0 };
    case "JSON":
    case "UUID":
    case "OTHER":
      return types.VARCHAR;
    default:
      return type;
  }
}

/** A list entry is two 64-bit numbers, an offset and a length. */
export const LIST_BYTES = 16;
/** Months, days, then microseconds in DuckDB and nanoseconds in Arrow. */
export const INTERVAL_BYTES = 16;
