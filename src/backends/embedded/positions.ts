import { type Field, type SqlType, typeText } from "../../core/types.js";
import { withoutNanSign } from "../../dialects/duckdb/nan.js";

/** A query as a FROM item whose columns are c0, c1 and so on. The line break ends a trailing comment. */
export const byPosition = (sql: string, columns: readonly Field[]): string =>
  `(${sql}\n) AS _rows(${columns.map((_, index) => `c${index}`).join(", ")})`;

/** The same rows in the same order, with every column cast. */
export function castColumns(sql: string, columns: readonly Field[], to: (type: SqlType) => SqlType): string {
  const items = columns.map(({ type }, index) => {
    const value = to(type).kind === "VARCHAR" ? withoutNanSign(`c${index}`, type) : `c${index}`;
    return `CAST(${value} AS ${typeText(to(type))})`;
  });
  return `SELECT ${items.join(", ")} FROM ${byPosition(sql, columns)}`;
}
