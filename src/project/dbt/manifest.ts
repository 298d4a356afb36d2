/** The resources that `ref` and `source` can name. */
import { type Diagnostic, IngotError, placeOf } from "../../core/diagnostic.js";
import { tableKey } from "../../core/relation.js";
import { didYouMean } from "../../core/suggest.js";
import { flagAt } from "./config.js";
import { tableAt } from "./relation.js";
import type { Reference, Resource } from "./resource.js";
import type { Site } from "./site.js";

export interface Manifest {
  readonly site: Site;
  /** The enabled ones. */
  readonly resources: readonly Resource[];
  find(reference: Reference, from: Resource): Resource | undefined;
  isDisabled(reference: Reference): boolean;
  parents(resource: Resource): Resource[];
  /** The names of what must be built before it. */
  dependsOn(resource: Resource): string[];
  unknown(reference: Reference): Diagnostic;
}

export const isEnabled = ({ config }: Resource): boolean => flagAt(config, "enabled") !== false;

const keyOf = ({ kind, within, name }: Reference): string => (kind === "source" ? `source ${within}.${name}` : name);

function indexed(resources: readonly Resource[]): ReadonlyMap<string, readonly Resource[]> {
  const index = new Map<string, Resource[]>();
  for (const resource of resources) {
    const key = resource.kind === "source" ? `source ${resource.name}` : resource.declared;
    index.set(key, [...(index.get(key) ?? []), resource]);
  }
  return index;
}

/** Two packages may each have a resource of one name. That of the later package gets the package's name before it. */
function withDistinctNames(resources: readonly Resource[]): Resource[] {
  const taken = new Map<string, Resource>();
  const clashes: Diagnostic[] = [];
  for (const resource of resources) {
    const other = taken.get(resource.name);
    const name = other && other.owner !== resource.owner ? `${resource.owner.name}.${resource.name}` : resource.name;
    const twin = taken.get(name);
    if (!twin) taken.set(name, { ...resource, name });
    else {
      const message = `${name} is also defined at ${placeOf(twin.span)}.`;
      clashes.push({ code: "duplicate-name", message, help: "Rename or disable one of them.", span: resource.span });
    }
  }
  if (clashes.length > 0) throw new IngotError(clashes, "usage");
  return [...taken.values()];
}

export function manifestOf(site: Site, all: readonly Resource[]): Manifest {
  const resources = withDistinctNames(all.filter(isEnabled));
  const [enabled, disabled] = [indexed(resources), indexed(all.filter((each) => !isEnabled(each)))];
  const isDisabled = (reference: Reference): boolean => disabled.has(keyOf(reference));

  function find(reference: Reference, from: Resource): Resource | undefined {
    const { kind, within, version: wanted } = reference;
    const matches = (enabled.get(keyOf(reference)) ?? []).filter(
      ({ owner, version }) =>
        (kind === "source" || within === undefined || owner.name === within) &&
        (wanted === undefined ? version?.latest !== false : version?.v === wanted),
    );
    return (
      matches.find(({ owner }) => owner === site.root) ??
      matches.find(({ owner }) => owner === from.owner) ??
      matches[0]
    );
  }

  function unknown(reference: Reference): Diagnostic {
    const { kind, within, name, version, span } = reference;
    const shown = [within, name, version && `v${version}`].filter(Boolean).join(".");
    if (isDisabled(reference))
      return { code: "disabled-model", message: `${shown} is disabled.`, help: "Enable it, or stop reading it.", span };
    const known = resources.filter((each) => (each.kind === "source") === (kind === "source")).map((each) => each.name);
    const [code, what, step] =
      kind === "source"
        ? ["unknown-source", "source", "Declare it under sources in a schema file."]
        : ["unknown-model", "model, seed or snapshot", "A model is named after its file."];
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
  return { site, resources, find, isDisabled, parents, dependsOn, unknown };
}
