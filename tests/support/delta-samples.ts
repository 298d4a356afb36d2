import type { TextRow } from "../../src/core/result.js";
import { type Field, type SqlType, types } from "../../src/core/types.js";

const point: SqlType = {
  kind: "STRUCT",
  fields: [
    { name: "id", type: types.HUGEINT },
    { name: "at", type: types.TIMESTAMP },
  ],
};

/** Each type, Spark's name for what Delta holds, and two values as DuckDB prints them. */
export const samples: readonly (readonly [SqlType, string, string, string])[] = [
  [types.BOOLEAN, "boolean", "true", "false"],
  [types.TINYINT, "tinyint", "1", "-128"],
  [types.SMALLINT, "smallint", "1", "-32768"],
  [types.INTEGER, "int", "1", "-2147483648"],
  [types.BIGINT, "bigint", "9007199254740993", "-9223372036854775808"],
  [types.UTINYINT, "smallint", "0", "255"],
  [types.UINTEGER, "bigint", "0", "4294967295"],
  [types.UBIGINT, "decimal(20,0)", "0", "18446744073709551615"],
  [types.HUGEINT, "decimal(38,0)", "-1", "99999999999999999999999999999999999999"],
  [types.FLOAT, "float", "0.1", "inf"],
  [types.DOUBLE, "double", "0.1", "nan"],
  [{ kind: "DECIMAL", precision: 4, scale: 4 }, "decimal(4,4)", ".5000", "-.0001"],
  [
    { kind: "DECIMAL", precision: 38, scale: 6 },
    "decimal(38,6)",
    "-0.000001",
    "12345678901234567890123456789012.345678",
  ],
  [types.VARCHAR, "string", "", "é 😀 \\ '"],
  [types.BLOB, "binary", "a", "bc"],
  [types.DATE, "date", "1500-03-01", "9999-12-31"],
  [types.TIMESTAMP, "timestamp_ntz", "1969-12-31 23:59:59.999999", "2026-04-10 08:00:00.123456"],
  [types.TIMESTAMPTZ, "timestamp", "1969-12-31 23:59:59.999999+00", "2026-04-10 08:00:00.123456+00"],
  [types.TIMESTAMP_NS, "string", "2026-04-10 08:00:00.123456789", "1970-01-01 00:00:00"],
  [types.TIME, "string", "08:00:00.25", "23:59:59"],
  [types.INTERVAL, "string", "1 month -3 days 00:00:01.5", "720:00:00"],
  [types.UUID, "string", "00000000-0000-0000-0000-000000000001", "ffffffff-0000-0000-0000-000000000001"],
  [types.JSON, "string", '{"a":1}', "null"],
  [{ kind: "OTHER", text: "ENUM('b', 'a')" }, "string", "a", "b"],
  [{ kind: "LIST", element: types.INTEGER }, "array<int>", "[1, NULL]", "[]"],
  [
    point,
    "struct<id:decimal(38,0),at:timestamp_ntz>",
    "{'id': 1, 'at': '2026-04-10 08:00:00'}",
    "{'id': NULL, 'at': NULL}",
  ],
  [{ kind: "MAP", key: types.VARCHAR, value: types.INTEGER }, "map<string,int>", "{a=1, b=NULL}", "{}"],
];

export const sampleFields: Field[] = samples.map(([type], index) => ({ name: `c${index}`, type }));
export const sampleRows: TextRow[] = [
  samples.map((each) => each[2]),
  samples.map((each) => each[3]),
  samples.map(() => null),
];
