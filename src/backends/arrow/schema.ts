/** The Arrow form of each SQL type. Every backend gives and takes batches of exactly these types. */
import * as arrow from "apache-arrow";
import { type Field, namedFields, type ScalarKind, type SqlType } from "../../core/types.js";

// Arrow's `Decimal` takes the scale first.
const wholeDecimal = new arrow.Decimal(0, 38, 128);

const scalars: Record<ScalarKind, arrow.DataType> = {
  NULL: new arrow.Int32(),
  BOOLEAN: new arrow.Bool(),
  TINYINT: new arrow.Int8(),
  SMALLINT: new arrow.Int16(),
  INTEGER: new arrow.Int32(),
  BIGINT: new arrow.Int64(),
  HUGEINT: wholeDecimal,
  UTINYINT: new arrow.Uint8(),
  USMALLINT: new arrow.Uint16(),
  UINTEGER: new arrow.Uint32(),
  UBIGINT: new arrow.Uint64(),
  UHUGEINT: wholeDecimal,
  FLOAT: new arrow.Float32(),
  DOUBLE: new arrow.Float64(),
  VARCHAR: new arrow.Utf8(),
  JSON: new arrow.Utf8(),
  UUID: new arrow.Utf8(),
  BLOB: new arrow.Binary(),
  DATE: new arrow.DateDay(),
  TIME: new arrow.TimeMicrosecond(),
  TIMESTAMP: new arrow.TimestampMicrosecond(),
  TIMESTAMPTZ: new arrow.TimestampMicrosecond("UTC"),
  TIMESTAMP_S: new arrow.TimestampSecond(),
  TIMESTAMP_MS: new arrow.TimestampMillisecond(),
  TIMESTAMP_NS: new arrow.TimestampNanosecond(),
  INTERVAL: new arrow.IntervalMonthDayNano(),
};

const arrowField = ({ name, type }: Field): arrow.Field => new arrow.Field(name, arrowType(type), true);

/** Enums, unions and the other types that ingot does not look into travel as text. */
export function arrowType(type: SqlType): arrow.DataType {
  switch (type.kind) {
    case "DECIMAL":
      return new arrow.Decimal(type.scale, type.precision, 128);
    case "LIST":
      return new arrow.List(arrowField({ name: "item", type: type.element }));
    case "STRUCT":
      return new arrow.Struct(namedFields(type.fields).map(arrowField));
    case "MAP": {
      const key = new arrow.Field("key", arrowType(type.key), false);
      const entries = new arrow.Struct([key, arrowField({ name: "value", type: type.value })]);
      return new arrow.Map_(new arrow.Field("entries", entries, false));
    }
    case "OTHER":
      return scalars.VARCHAR;
    default:
      return scalars[type.kind];
  }
}

export const arrowSchema = (fields: readonly Field[]): arrow.Schema => new arrow.Schema(fields.map(arrowField));
