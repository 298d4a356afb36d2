/** catalog.json: the columns that the target has for each node. */
import type { StoredTable } from "../../../core/model/artifacts.js";
import type { JsonObject } from "../fields.js";
import type { Manifest } from "../manifest.js";
import { isRelation, uniqueId } from "../resource.js";
import { metadataOf } from "./metadata.js";

const noStatistics = {
  has_stats: { id: "has_stats", label: "Has Stats?", value: false, include: false, description: null },
};

export function catalogJson({ site, nodes }: Manifest, tables: readonly StoredTable[]): JsonObject {
  const stored = new Map(tables.map((each) => [`${each.kind} ${each.name}`, each]));
  const section = (isSource: boolean): JsonObject =>
    Object.fromEntries(
      nodes.flatMap((resource) => {
        const found = stored.get(
          `${isRelation(resource) ? "node" : resource.kind === "test" && "check"} ${resource.name}`,
        );
        if (!found || (resource.kind === "source") !== isSource) return [];
        const { table, isView, comment = null } = found;
        const place = { database: resource.location.database ?? null, schema: table.schema, name: table.name };
        const columns = found.columns.map(({ name, type, comment = null }, at) => [
          name,
          { type, index: at + 1, name, comment },
        ]);
        const entry = {
          metadata: { type: isView ? "VIEW" : "BASE TABLE", ...place, comment, owner: null },
          ...{ columns: Object.fromEntries(columns), stats: noStatistics, unique_id: uniqueId(resource) },
        };
        return [[entry.unique_id, entry]];
      }),
    );
  return { metadata: metadataOf(site, "catalog/v1"), nodes: section(false), sources: section(true), errors: null };
}
