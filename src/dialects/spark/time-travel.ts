/** Reading a Delta table as it was at a version. */
import type { Query } from "../../core/ir/nodes.js";
import { mapScans } from "../../core/ir/walk.js";
import type { TableName } from "../../core/relation.js";
import { quoteTable } from "./quote.js";

export interface VersionedTable extends TableName {
  /** The newest, when absent. */
  readonly version?: number | undefined;
}

export const tableSource = (table: VersionedTable): string =>
  quoteTable(table) + (table.version === undefined ? "" : ` VERSION AS OF ${table.version}`);

export const atVersions = (query: Query, versioned: (table: TableName) => VersionedTable): Query =>
  mapScans(query, (scan) => (scan.relation.kind === "table" ? { ...scan, relation: versioned(scan.relation) } : scan));
