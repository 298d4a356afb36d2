/** The sections of dbt's manifest, and `graph` in templates. */
import { nowhere } from "../../core/diagnostic.js";
import type { Value } from "../jinja/index.js";
import { groupsOf } from "./consumers.js";
import { dictOf } from "./fields.js";
import type { Manifest } from "./manifest.js";
import { isNode, resourceValue } from "./node.js";
import { type Resource, uniqueId } from "./resource.js";

export const sections = [
  "nodes",
  "sources",
  "exposures",
  "metrics",
  "semantic_models",
  "saved_queries",
  "unit_tests",
] as const;
export type Section = (typeof sections)[number];

const sectionOf = (resource: Resource): string =>
  isNode(resource) ? "nodes" : `${resource.kind.replace(/y$/, "ie")}s`;

/** What dbt lists in each section. */
export function listedIn({ nodes, orphans }: Manifest): (section: Section) => Resource[] {
  const off = { value: false, span: nowhere };
  const all = [...nodes, ...orphans.map((each) => ({ ...each, config: new Map(each.config).set("enabled", off) }))];
  return (section) => all.filter((each) => sectionOf(each) === section);
}

const graphs = new WeakMap<Manifest, Value>();

/** As in dbt, all templates share one. */
export function graphValue(manifest: Manifest): Value {
  const known = graphs.get(manifest);
  if (known) return known;
  const listed = listedIn(manifest);
  const entries = sections
    .filter((section) => section !== "unit_tests")
    .map((section) => [section, new Map(listed(section).map((each) => [uniqueId(each), resourceValue(each)]))]);
  const graph = dictOf({ ...Object.fromEntries(entries), groups: groupsOf(manifest.contents), functions: {} });
  graphs.set(manifest, graph);
  return graph;
}
