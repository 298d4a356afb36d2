/** All the resources of a project, and how they name each other. */
import { type Diagnostic, IngotError, placeOf, type Span } from "../../core/diagnostic.js";
import { tableKey } from "../../core/relation.js";
import { didYouMean } from "../../core/suggest.js";
import { flagAt } from "./config.js";
import { type MacroGraph, macroGraph } from "./macro-graph.js";
import { tableAt } from "./relation.js";
import { isRelation, type Links, type Reference, type Resource, uniqueId } from "./resource.js";
import type { Contents } from "./schema-files.js";
import type { Site } from "./site.js";

export interface Manifest {
  readonly site: Site;
  /** The enabled models, snapshots, seeds and sources. */
  readonly resources: readonly Resource[];
  /** Those, and the enabled resources of every other kind. */
  readonly nodes: readonly Resource[];
  readonly disabled: readonly Resource[];
  /** The tests of what is disabled or unknown. dbt switches them off, and lists them among its nodes. */
  readonly orphans: readonly Resource[];
  readonly contents: readonly Contents[];
  readonly macros: MacroGraph;
  /** The SQL that each resource was last rendered to. */
  readonly compiled: Map<Resource, Span>;
  find(reference: Reference, from: Resource): Resource | undefined;
  isDisabled(reference: Reference): boolean;
  parents(resource: Resource): Resource[];
  /** The names of what must be built before it. */
  dependsOn(resource: Resource): string[];
  unknown(reference: Reference): Diagnostic;
}

export const isEnabled = ({ config }: Resource): boolean => flagAt(config, "enabled") !== false;

const keyOf = ({ kind, within, name }: Reference): string => `${kind} ${kind === "source" ? `${within}.` : ""}${name}`;

/** The references that lead to it. */
function keysOf(resource: Resource): string[] {
  const { kind, declared, source, properties } = resource;
  if (kind === "source") return [`source ${source}.${declared}`];
  if (kind === "metric") return [`metric ${declared}`];
  if (kind !== "semantic_model") return isRelation(resource) ? [`ref ${declared}`] : [];
  return properties.flatMap((entry) => entry.at("measures").items()).map((entry) => `measure ${entry.need("name")}`);
}

function indexed(resources: readonly Resource[], keys = keysOf): ReadonlyMap<string, readonly Resource[]> {
  const index = new Map<string, Resource[]>();
  for (const resource of resources)
    for (const key of keys(resource)) index.set(key, [...(index.get(key) ?? []), resource]);
  return index;
}

/** A generic test may be declared twice, with other settings. */
function withDistinctIds(resources: readonly Resource[]): Resource[] {
  const counts = new Map<string, number>();
  return resources.map((each) => {
    if (!each.subject) return each;
    const count = (counts.get(uniqueId(each)) ?? 0) + 1;
    counts.set(uniqueId(each), count);
    return count > 1 ? { ...each, key: `${each.key}_${count}` } : each;
  });
}

/** Two packages may each have a resource of one name, and two tests may differ only in their ids. The later gets a longer name. */
function withDistinctNames(resources: readonly Resource[]): Resource[] {
  const taken = new Map<string, Resource>();
  const clashes: Diagnostic[] = [];
  for (const resource of resources) {
    const { kind, owner, span, key = resource.name } = resource;
    const holder = (name: string): string => `${isRelation(resource) ? "" : kind} ${name}`;
    const other = taken.get(holder(resource.name));
    const name = !other ? resource.name : other.owner === owner ? key : `${owner.name}.${key}`;
    const twin = taken.get(holder(name));
    if (!twin) taken.set(holder(name), { ...resource, name });
    else {
      const message = `${name} is also defined at ${placeOf(twin.span)}.`;
      clashes.push({ code: "duplicate-name", message, help: "Rename or disable one of them.", span });
    }
  }
  if (clashes.length > 0) throw new IngotError(clashes, "usage");
  return [...taken.values()];
}

const unknowns = {
  ref: ["unknown-model", "model, seed or snapshot", "A model is named after its file."],
  source: ["unknown-source", "source", "Declare it under sources in a schema file."],
  metric: ["unknown-metric", "metric", "Declare it under metrics in a schema file."],
  measure: ["unknown-metric", "measure", "Declare it under the measures of a semantic model."],
} as const;

export function manifestOf(site: Site, contents: readonly Contents[], all: readonly Resource[]): Manifest {
  const macros = macroGraph(site);
  const links: Links = {
    parents: (resource) => parents(resource),
    testsOf: (resource) => tests.get(uniqueId(resource)) ?? [],
    macrosOf: macros.calledBy,
  };
  const linked = all.map((each) => ({ ...each, links }));
  const named = withDistinctNames(withDistinctIds(linked.filter(isEnabled)));
  const disabled = linked.filter((each) => !isEnabled(each));
  const [enabled, switchedOff] = [indexed(named), indexed(disabled)];
  const isDisabled = (reference: Reference): boolean => switchedOff.has(keyOf(reference));
  const isOrphan = (each: Resource): boolean =>
    each.kind === "test" && each.references.some((reference) => !find(reference, each));
  const [resources, orphans] = [named.filter(isRelation), new Set(named.filter(isOrphan))];
  const nodes = named.filter((each) => !orphans.has(each));
  const tests = indexed(nodes, ({ subject }) => (subject ? [uniqueId(subject)] : []));

  function find(reference: Reference, from: Resource): Resource | undefined {
    const { kind, within, version: wanted } = reference;
    const matches = (enabled.get(keyOf(reference)) ?? []).filter(
      ({ owner, version }) =>
        (kind === "source" || within === undefined || owner.name === within) &&
        (wanted === undefined ? version?.latest !== false : version?.v === wanted),
    );
    const isOwnFirst = site.flags.isOn("require_ref_searches_node_package_before_root");
    return (
      matches.find(({ owner }) => owner === (isOwnFirst ? from.owner : site.root)) ??
      matches.find(({ owner }) => owner === site.root || owner === from.owner) ??
      matches[0]
    );
  }

  function unknown(reference: Reference): Diagnostic {
    const { kind, within, name, version, span } = reference;
    const shown = [within, name, version && `v${version}`].filter(Boolean).join(".");
    if (isDisabled(reference))
      return { code: "disabled-model", message: `${shown} is disabled.`, help: "Enable it, or stop reading it.", span };
    const known = [...enabled.keys()].flatMap((key) => (key.startsWith(`${kind} `) ? key.slice(kind.length + 1) : []));
    const [code, what, step] = unknowns[kind];
    return { code, message: `There is no ${what} named ${shown}.`, help: didYouMean(shown, known) + step, span };
  }

  const parents = (resource: Resource): Resource[] => [
    ...new Set(resource.references.flatMap((reference) => find(reference, resource) ?? [])),
  ];
  // Projects often declare their seeds as sources too, and leave it to the user to load them first.
  const tableOf = ({ location }: Resource): string => tableKey(tableAt(location, site.profile.home ?? ""));
  const seeds = new Map(resources.filter(({ kind }) => kind === "seed").map((seed) => [tableOf(seed), seed]));
  const withSeed = (parent: Resource): Resource[] => [
    parent,
    (parent.kind === "source" && seeds.get(tableOf(parent))) || parent,
  ];
  const dependsOn = (resource: Resource): string[] =>
    [...new Set(parents(resource).flatMap(withSeed))].map(({ name }) => name);
  return {
    ...{ site, contents, macros, resources, nodes, disabled, orphans: [...orphans], compiled: new Map() },
    ...{ find, isDisabled, parents, dependsOn, unknown },
  };
}
