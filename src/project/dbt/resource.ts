/** What dbt calls a node: anything that has a configuration and may be rendered. */
import { type IngotError, nowhere, type Span } from "../../core/diagnostic.js";
import { type Environment, str, type Value } from "../jinja/index.js";
import { type Config, type Layer, mergeConfig, textAt, textsAt, treeLayer, valuesOf } from "./config.js";
import type { Entry } from "./entry.js";
import { type Location, Relation } from "./relation.js";
import { descriptionOf } from "./schema-files.js";
import type { Package, Site } from "./site.js";

export interface Reference {
  readonly kind: "ref" | "source";
  /** The package of a model, or the source of a table. */
  readonly within: string | undefined;
  readonly name: string;
  readonly version?: string | undefined;
  readonly span: Span;
}

export interface Resource {
  readonly kind: "model" | "snapshot" | "seed" | "source" | "test" | "operation";
  /** In ingot's project. */
  readonly name: string;
  /** As `ref` and `source` name it. */
  readonly declared: string;
  /** For a table of a source. */
  readonly source?: string;
  readonly version?: { readonly v: string; readonly latest: boolean } | undefined;
  readonly owner: Package;
  readonly fqn: readonly string[];
  readonly span: Span;
  /** Its entry in a schema file, and then that of its version. */
  readonly properties: readonly Entry[];
  readonly config: Config;
  readonly location: Location;
  /** What a source is read from, in place of its table. */
  readonly external?: string | undefined;
  readonly references: readonly Reference[];
  /** Why it cannot run. The rest of the project still can. */
  readonly fault?: IngotError | undefined;
  render?(environment: Environment): Span;
}

const treeKeys = {
  model: ["models"],
  snapshot: ["snapshots"],
  seed: ["seeds"],
  source: ["sources"],
  test: ["tests", "data_tests"],
  operation: [],
};

/** `own` is what its files say. The root project has the last word on the resources of a package. */
export function configOf(
  site: Site,
  { kind, owner, fqn }: Pick<Resource, "kind" | "owner" | "fqn">,
  ...own: Layer[]
): Config {
  const trees = ({ settings }: Package): Layer[] => treeKeys[kind].map((key) => treeLayer(settings.at(key), fqn));
  const defaults = { materialized: kind === "model" ? "view" : kind, enabled: true, tags: [], meta: new Map() };
  return mergeConfig(
    Object.entries(defaults).map(([key, value]) => [key, { value, span: nowhere }]),
    ...trees(owner),
    ...own,
    ...(owner === site.root ? [] : trees(site.root)),
  );
}

export const isEphemeral = ({ config }: Resource): boolean => textAt(config, "materialized") === "ephemeral";

/** A version has the model's columns, less those that it leaves out, and its own. */
export function columnsOf({ properties: [base, version] }: Resource): Entry[] {
  const inherited = base?.at("columns").items() ?? [];
  const listed = version?.at("columns").items() ?? [];
  const own = listed.filter((entry) => entry.at("name").text !== undefined);
  const rule = listed.find((entry) => !own.includes(entry));
  const names = (key: string): (string | undefined)[] =>
    rule
      ?.at(key)
      .items()
      .map(({ text }) => text) ?? [];
  const all = rule ? names("include").some((name) => name === "all" || name === "*") : own.length === 0;
  const kept = (name: string): boolean =>
    (all || names("include").includes(name)) &&
    !names("exclude").includes(name) &&
    !own.some((entry) => entry.need("name") === name);
  return [...inherited.filter((entry) => kept(entry.need("name"))), ...own];
}

export const uniqueId = ({ kind, owner, name }: Resource): string => `${kind}.${owner.name}.${name}`;

const dict = (entries: Readonly<Record<string, Value>>): Map<Value, Value> => new Map(Object.entries(entries));
const described = (entry: Entry | undefined): string => descriptionOf(entry) ?? "";

/** `model`, `node` and the entries of `graph` in templates. */
export function resourceValue(resource: Resource, parents: readonly Resource[] = []): Map<Value, Value> {
  const { kind, declared, owner, fqn, span, config, location, version } = resource;
  const { database = null, schema = null, identifier = null } = location;
  const column = (entry: Entry): [Value, Value] => [
    entry.need("name"),
    dict({
      name: entry.need("name"),
      description: described(entry),
      data_type: entry.at("data_type").value ?? null,
      meta: entry.at("config").at("meta").value ?? entry.at("meta").value ?? new Map(),
      tags: entry.at("tags").value ?? [],
    }),
  ];
  return dict({
    ...{ name: declared, resource_type: kind, package_name: owner.name, unique_id: uniqueId(resource), fqn: [...fqn] },
    ...{ database, schema, identifier, alias: identifier, version: version?.v ?? null },
    ...{ language: "sql", relation_name: isEphemeral(resource) ? null : str(new Relation(location)) },
    ...(resource.source !== undefined && { source_name: resource.source }),
    path: span.file.path
      .split("/")
      .slice(1 - fqn.length)
      .join("/"),
    original_file_path: span.file.path,
    description: described(resource.properties[0]),
    config: valuesOf(config),
    tags: textsAt(config, "tags"),
    meta: config.get("meta")?.value ?? null,
    columns: new Map(columnsOf(resource).map(column)),
    depends_on: dict({ nodes: parents.map(uniqueId) }),
  });
}
