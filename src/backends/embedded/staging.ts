/** Rows kept in temporary tables, which go with their session and spill to disk when memory is short. */
import type { RecordBatch } from "apache-arrow";
import { bindColumns, cast, ref, scan, selectAll } from "../../core/ir/build.js";
import type { Query } from "../../core/ir/nodes.js";
import { quoteName, quoteTable } from "../../core/quote.js";
import type { TableName } from "../../core/relation.js";
import type { Field } from "../../core/types.js";
import { columnType } from "../../dialects/duckdb/print.js";
import type { Session } from "./session.js";
import { wireType } from "./wire.js";

let staged = 0;
const nextTable = (): TableName => ({
  kind: "table",
  catalog: "temp",
  schema: "main",
  name: `_ingot_staged_${++staged}`,
});

/** Stored columns go by position, since a query may repeat a name. */
function readBack(table: TableName, columns: readonly Field[]): Query {
  const from = scan(
    table,
    columns.map((column, index) => ({ name: `c${index}`, type: wireType(column.type) })),
  );
  const items = from.columns.map((column, index) => {
    const { name, type } = columns[index] ?? column;
    return { name, expr: cast(ref(column), type) };
  });
  return { ...selectAll(from), items };
}

/** `sql` is a query with these columns. */
export async function stageSql(session: Session, sql: string, columns: readonly Field[]): Promise<Query> {
  const [table, stored] = [nextTable(), bindColumns(columns)];
  await session.run(
    `CREATE TEMP TABLE ${quoteTable(table)} (${stored.map(({ name }) => quoteName(name)).join(", ")}) AS\n${sql}`,
  );
  const rows = selectAll(scan(table, stored));
  return { ...rows, items: rows.items.map((item, at) => ({ ...item, name: columns[at]?.name ?? item.name })) };
}

export async function stageBatches(
  session: Session,
  columns: readonly Field[],
  batches: AsyncIterable<RecordBatch>,
): Promise<Query> {
  const table = nextTable();
  const definitions = columns.map(({ type }, index) => `c${index} ${columnType(wireType(type))}`);
  await session.run(`CREATE TEMP TABLE ${quoteTable(table)} (${definitions.join(", ")})`);
  await (await import("./from-arrow.js")).appendBatches(session, table, columns, batches);
  return readBack(table, columns);
}
