/** The tables and views that the target has for some nodes, with their columns and comments. */
import { isEphemeral } from "../../compiler/compiler.js";
import { abilitiesOf } from "../../core/model/abilities.js";
import type { StoredTable } from "../../core/model/artifacts.js";
import type { ProjectNode } from "../../core/model/project.js";
import type { TextRow } from "../../core/result.js";
import { typeText } from "../../core/types.js";
import type { Workspace } from "../workspace.js";

const everyColumn = `SELECT nullif(database_name, current_database()), schema_name, table_name, is_view, objects.comment,
    column_name, data_type, columns.comment
  FROM (SELECT database_name, schema_name, table_name, false AS is_view, comment FROM duckdb_tables()
    UNION ALL SELECT database_name, schema_name, view_name, true, comment FROM duckdb_views() WHERE NOT internal) AS objects
  JOIN duckdb_columns() AS columns USING (database_name, schema_name, table_name)
  ORDER BY column_index`;

const keyOf = (parts: readonly (string | null | undefined)[]): string => JSON.stringify(parts).toLowerCase();

/** In one query. */
async function inDatabase(ws: Workspace, nodes: readonly ProjectNode[]): Promise<StoredTable[]> {
  const byTable = new Map<string, TextRow[]>();
  for (const row of (await ws.renderContext().query(everyColumn)).rows)
    byTable.set(keyOf(row.slice(0, 3)), [...(byTable.get(keyOf(row.slice(0, 3))) ?? []), row.slice(3)]);
  return nodes.flatMap(({ name, table }) => {
    const rows = byTable.get(keyOf([table.catalog, table.schema, table.name]));
    if (!rows) return [];
    const [isView, comment] = rows[0] ?? [];
    const columns = rows.map(([, , column, type, said]) => ({
      name: column ?? "",
      type: type ?? "",
      comment: said ?? undefined,
    }));
    return { name, table, isView: isView === "true", comment: comment ?? undefined, columns };
  });
}

/** A node that is not built is left out. */
export async function storedTables(ws: Workspace, names: readonly string[]): Promise<StoredTable[]> {
  const nodes = names.map(ws.compiler.node).filter((node) => !isEphemeral(node));
  if (abilitiesOf(ws.project.target).isDatabase) return inDatabase(ws, nodes);
  const backend = await ws.backend();
  const described = nodes.map(async ({ name, table }): Promise<StoredTable[]> => {
    const info = await backend.describe(table);
    const columns = info?.columns.map((column) => ({
      name: column.name,
      type: typeText(column.type),
      comment: undefined,
    }));
    return columns ? [{ name, table, isView: info?.kind === "view", comment: undefined, columns }] : [];
  });
  return (await Promise.all(described)).flat();
}
