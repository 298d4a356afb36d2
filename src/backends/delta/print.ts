/** Queries as DuckDB SQL over the files that the lake's tables have now. */
import { failure } from "../../core/diagnostic.js";
import { scan, selectAll } from "../../core/ir/build.js";
import type { Query, Scan } from "../../core/ir/nodes.js";
import { mapScans } from "../../core/ir/walk.js";
import { type Relation, type TableName, tableKey, tableLabel } from "../../core/relation.js";
import { printQuery } from "../../dialects/duckdb/print.js";
import { scanSql } from "../delta-files/scan.js";
import { expandScans } from "../delta-files/source.js";
import { pinColumns } from "../embedded/localize.js";
import type { Print } from "../embedded/reader.js";
import type { Session } from "../embedded/session.js";
import type { InPlace } from "../in-place/sources.js";
import { type Entry, type Lookup, missingTable } from "./lake.js";
import { viewSql } from "./views.js";

/** Staged rows are in DuckDB's own temporary tables. */
const isInLake = (relation: Relation): relation is TableName =>
  relation.kind === "table" && relation.catalog !== "temp";

export function lakePrinter(find: Lookup, sources: InPlace): Print {
  /** `seen` holds one version of each table for the whole query. `through` names the views that lead here. */
  async function print(
    query: Query,
    session: Session,
    seen: Map<string, Entry>,
    through: readonly string[],
  ): Promise<string> {
    const sqlFor = async (name: TableName, from: Scan): Promise<string> => {
      const key = tableKey(name);
      const entry = seen.get(key) ?? (await find(name));
      if (!entry) throw missingTable(name);
      seen.set(key, entry);
      if (entry.kind === "table") return scanSql(session, entry.table, from);
      if (through.includes(key)) {
        throw failure({
          code: "query-failed",
          message: `The view ${tableLabel(name)} reads itself.`,
          help: "Build it again with `ingot run`.",
        });
      }
      const inputs: string[] = [];
      for (const { relation, columns, clock, within } of entry.view.inputs) {
        inputs.push(
          await print(selectAll(scan(relation, columns, { clock, within })), session, seen, [...through, key]),
        );
      }
      return viewSql(entry.view, inputs);
    };
    const withTables = await expandScans(query, (from) =>
      isInLake(from.relation) ? sqlFor(from.relation, from) : undefined,
    );
    return printQuery(mapScans(await sources.expand(session, withTables), pinColumns));
  }
  return (query, session) => print(query, session, new Map(), []);
}
