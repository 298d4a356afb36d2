import type { DuckDBType } from "@duckdb/node-api";
import * as duckdb from "@duckdb/node-api";
import { type SqlType, scalarKinds, types } from "../../core/types.js";

const { DuckDBTypeId } = duckdb;

export function fromDuckType(type: DuckDBType): SqlType {
  if (type.alias === "JSON") return types.JSON;
  switch (type.typeId) {
    case DuckDBTypeId.DECIMAL:
      return { kind: "DECIMAL", precision: type.width, scale: type.scale };
    case DuckDBTypeId.LIST:
      return { kind: "LIST", element: fromDuckType(type.valueType) };
    case DuckDBTypeId.STRUCT:
      return {
        kind: "STRUCT",
        fields: type.entryTypes.map((entry, at) => ({ name: type.entryNames[at] ?? "", type: fromDuckType(entry) })),
      };
    case DuckDBTypeId.MAP:
      return { kind: "MAP", key: fromDuckType(type.keyType), value: fromDuckType(type.valueType) };
    case DuckDBTypeId.TIMESTAMP_TZ:
      return types.TIMESTAMPTZ;
    case DuckDBTypeId.SQLNULL:
      return types.NULL;
    default: {
      const kind = scalarKinds.find((each) => each === DuckDBTypeId[type.typeId]);
      return kind ? types[kind] : { kind: "OTHER", text: String(type) };
    }
  }
}
