/** The lines of `ls`, as dbt prints them. */
import { jsonText, toValue } from "../../jinja/index.js";
import type { Flags } from "../flags.js";
import { isNode, nodeOf } from "../node.js";
import { type Resource, uniqueId } from "../resource.js";
import { valueAt } from "./methods.js";

const usualKeys =
  "name resource_type package_name original_file_path unique_id alias source_name config tags depends_on";

function nameOf({ kind, source, declared, version }: Resource): string {
  return [source ?? [], declared, version && kind === "model" ? `v${version.v}` : []].flat().join(".");
}

function selectorOf(resource: Resource): string {
  const { kind, fqn, owner } = resource;
  if (isNode(resource)) return fqn.join(".");
  const { version } = kind === "unit_test" ? nodeOf(resource) : { version: null };
  return `${kind}:${owner.name}.${nameOf(resource)}${version ? `_v${version}` : ""}`;
}

function jsonLine(resource: Resource, keys: readonly string[]): string {
  const node = nodeOf(resource);
  const entries = keys
    .map((key) => [key, valueAt(node, key.split("."))] as const)
    .filter(([key, value]) => value !== undefined && !(value === null && key.includes(".")));
  return jsonText(toValue(new Map(entries)), false);
}

export function listed(resources: readonly Resource[], flags: Flags): string[] {
  const asked = flags.list("output_keys").flatMap((each) => each.trim().split(/\s+/));
  const output = flags.text("output")?.toLowerCase();
  return resources
    .toSorted((a, b) => (uniqueId(a) < uniqueId(b) ? -1 : 1))
    .map((each) => {
      if (output === "json") return jsonLine(each, asked.length > 0 ? asked : usualKeys.split(" "));
      return output === "path" ? (each.file?.original ?? "") : output === "name" ? nameOf(each) : selectorOf(each);
    });
}
