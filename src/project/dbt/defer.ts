/** `--defer`: where a parent is read from when this target has not built it. */
import type { Connection } from "./adapter.js";
import { type JsonObject, objectAt } from "./fields.js";
import { savedManifest } from "./last-run.js";
import { type Location, tableAt } from "./relation.js";
import { type Resource, uniqueId } from "./resource.js";
import type { Site } from "./site.js";

const savedNodes = new WeakMap<Site, JsonObject>();

/** Its table in the saved state. Undefined without `--defer`, and for what had no table there. */
export function savedLocation(site: Site, resource: Resource): Location | undefined {
  const { deferState } = site.flags;
  if (deferState === undefined) return undefined;
  const nodes = savedNodes.get(site) ?? objectAt(savedManifest(site.options, deferState), "nodes");
  savedNodes.set(site, nodes);
  const node = objectAt(nodes, uniqueId(resource));
  const [database, schema, identifier] = [node.database, node.schema, node.alias].map((part) =>
    typeof part === "string" ? part : undefined,
  );
  const isStored = identifier !== undefined && objectAt(node, "config").materialized !== "ephemeral";
  return isStored ? { database, schema, identifier } : undefined;
}

export function locationToRead(site: Site, parent: Resource, { context, wait }: Connection): Location {
  const saved = savedLocation(site, parent);
  if (!saved) return parent.location;
  if (site.flags.isOn("favor_state") && !site.selection.ids?.().has(uniqueId(parent))) return saved;
  return wait(() => context.describe(tableAt(parent.location, site.profile.home ?? ""))) ? parent.location : saved;
}
