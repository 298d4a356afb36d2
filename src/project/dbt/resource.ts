/** What dbt calls a node: anything that has a configuration and may be rendered. */
import { type IngotError, nowhere, type Span } from "../../core/diagnostic.js";
import type { Environment } from "../jinja/index.js";
import { type Config, type Layer, mergeConfig, textAt, textsAt, treeLayer, writtenConfig } from "./config.js";
import type { Entry } from "./entry.js";
import type { Fields } from "./fields.js";
import type { Location } from "./relation.js";
import type { Declared } from "./schema-files.js";
import type { Package, Site } from "./site.js";

export interface Reference {
  /** A measure stands for the semantic model that has it. */
  readonly kind: "ref" | "source" | "metric" | "measure";
  /** The package of a model, or the source of a table. */
  readonly within: string | undefined;
  readonly name: string;
  readonly version?: string | undefined;
  readonly span: Span;
}

/** The keys of dbt_project.yml that configure each kind. */
const treeKeys = {
  model: ["models"],
  snapshot: ["snapshots"],
  seed: ["seeds"],
  source: ["sources"],
  test: ["tests", "data_tests"],
  unit_test: ["unit_tests"],
  analysis: ["models"],
  operation: ["models"],
  exposure: ["exposures"],
  metric: ["metrics"],
  semantic_model: ["semantic-models"],
  saved_query: ["saved-queries"],
};

export interface Resource {
  readonly kind: keyof typeof treeKeys;
  /** In ingot's project: that of the node, the check or the unit test that it becomes. */
  readonly name: string;
  /** As `ref` and `source` name it. */
  readonly declared: string;
  /** The end of its unique id, where that is more than `declared`. */
  readonly key?: string;
  /** For a table of a source. */
  readonly source?: string;
  readonly version?: { readonly v: string; readonly latest: boolean } | undefined;
  readonly owner: Package;
  readonly fqn: readonly string[];
  readonly span: Span;
  /** Its file from the folder of its package, and from that of its kind. */
  readonly file?: Declared["file"];
  /** Its template, as written. */
  readonly code?: string;
  /** Its entry in a schema file, and then that of its version. */
  readonly properties: readonly Entry[];
  /** Where those are, which may be in another package. */
  readonly patch?: Declared | undefined;
  readonly config: Config;
  /** The settings that files give it, with the Jinja of dbt_project.yml left as it is. */
  readonly unrendered?: () => Fields;
  /** Those that it has beside the ones in `config`. */
  readonly tags?: readonly string[];
  /** What a generic test is declared on. */
  readonly subject?: Resource;
  /** Of a source: whether its tests quote the names of its columns. */
  readonly quotesColumns?: boolean;
  readonly location: Location;
  /** What a source is read from, in place of its table. */
  readonly external?: string | undefined;
  readonly references: readonly Reference[];
  /** What its templates called by name, such as `star` or `dbt_utils.star`, when they were first rendered. */
  readonly calls?: readonly string[];
  /** Why it cannot run. The rest of the project still can. */
  readonly fault?: IngotError | undefined;
  /** Set once the whole project is read. */
  readonly links?: Links;
  /** What its entry in the manifest has beside the fields that all of its kind share. */
  fields?(self: Resource): Fields;
  render?(environment: Environment): Span;
}

export interface Links {
  parents(resource: Resource): Resource[];
  /** The generic tests that are declared on it. */
  testsOf(resource: Resource): readonly Resource[];
  /** The unique ids of the macros that its templates call. */
  macrosOf(resource: Resource): readonly string[];
}

/** `own` is what its files say. The root project has the last word on the resources of a package. */
export function configOf(
  site: Site,
  { kind, owner, fqn }: Pick<Resource, "kind" | "owner" | "fqn">,
  ...own: Layer[]
): Required<Pick<Resource, "config" | "unrendered">> {
  const layers = (view: (tree: Entry) => Entry): Layer[] => {
    const trees = ({ settings }: Package): Layer[] =>
      treeKeys[kind].map((key) => treeLayer(view(settings.at(key)), fqn));
    return [...trees(owner), ...own, ...(owner === site.root ? [] : trees(site.root))];
  };
  const materialized = treeKeys[kind].includes("models") ? "view" : kind;
  const defaults = { materialized, enabled: true, tags: [], meta: new Map() };
  return {
    config: mergeConfig(
      Object.entries(defaults).map(([key, value]) => [key, { value, span: nowhere }]),
      ...layers((tree) => tree),
    ),
    unrendered: () => writtenConfig(layers((tree) => tree.rendered(undefined))),
  };
}

/** The kinds that `ref` and `source` name, and that become the nodes of ingot's project. */
export const isRelation = ({ kind }: Resource): boolean => ["model", "snapshot", "seed", "source"].includes(kind);

export const tagsOf = ({ tags = [], config }: Resource): string[] => [
  ...new Set([...tags, ...textsAt(config, "tags")]),
];

/** A test is in the group of what it is declared on. */
export const groupOf = ({ subject, config }: Resource): string | undefined =>
  textAt(subject && subject.kind !== "source" ? subject.config : config, "group");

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

export const uniqueId = ({ kind, owner, declared, key = declared }: Resource): string => `${kind}.${owner.name}.${key}`;
