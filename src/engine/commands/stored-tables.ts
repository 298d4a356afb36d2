/** The tables and views that the target has for some nodes, with their columns and comments. */
import { isEphemeral } from "../../compiler/compiler.js";
import { abilitiesOf } from "../../core/model/abilities.js";
import type { StoredTable } from "../../core/model/artifacts.js";
import type { TextRow } from "../../core/result.js";
import { typeText } from "../../core/types.js";
import type { Workspace } from "../workspace.js";

type Wanted = Pick<StoredTable, "kind" | "name" | "table">;

const everyColumn = `SELECT nullif(database_name, current_database()), schema_name, table_name, is_view, objects.comment,
    column_name, data_type, columns.comment
  FROM (SELECT database_name, schema_name, table_name, false AS is_view, comment FROM duckdb_tables()
    UNION ALL SELECT database_name, schema_name, view_name, true, comment FROM duckdb_views() WHERE NOT internal) AS objects
  JOIN duckdb_columns() AS columns USING (database_name, schema_name, table_name)
  ORDER BY column_index`;

const keyOf = (parts: readonly (string | null | undefined)[]): string => JSON.stringify(parts).toLowerCase();

/** In one query. */
async function inDatabase(ws: Workspace, nodes: readonly Wanted[]): Promise<StoredTable[]> {
  const byTable = new Map<string, TextRow[]>();
  for (const row of (await ws.renderContext().query(everyColumn)).rows)
    byTable.set(keyOf(row.slice(0, 3)), [...(byTable.get(keyOf(row.slice(0, 3))) ?? []), row.slice(3)]);
  return nodes.flatMap(({ kind, name, table }) => {
    const rows = byTable.get(keyOf([table.catalog, table.schema, table.name]));
    if (!rows) return [];
    const [isView, comment] = rows[0] ?? [];
    const columns = rows.map(([, , column, type, said]) => ({
      name: column ?? "",
      type: type ?? "",
      comment: said ?? undefined,
    }));
    return { kind, name, table, isView: isView === "true", comment: comment ?? undefined, columns };
  });
}

/** With those of the checks. What is not built is left out. */
export async function storedTables(ws: Workspace, names: readonly string[]): Promise<StoredTable[]> {
  const nodes = [
    ...names.map(ws.compiler.node).flatMap((node): Wanted[] => (isEphemeral(node) ? [] : [{ ...node, kind: "node" }])),
    ...ws.project.checks.flatMap(({ name, storedIn }): Wanted[] =>
      storedIn ? [{ kind: "check", name, table: storedIn.table }] : [],
    ),
  ];
  if (abilitiesOf(ws.project.target).isDatabase) return inDatabase(ws, nodes);
  const backend = await ws.backend();
  const described = nodes.map(async ({ kind, name, table }): Promise<StoredTable[]> => {
    const info = await backend.describe(table);
    const columns = info?.columns.map((column) => ({
      name: column.name,
      type: typeText(column.type),
      comment: undefined,
    }));
    return columns ? [{ kind, name, table, isView: info?.kind === "view", comment: undefined, columns }] : [];
  });
  return (await Promise.all(described)).flat();
}
