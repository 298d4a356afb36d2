/** The tables of a package's sources, and the files that dbt-duckdb reads in their place. */
import { resolve } from "node:path";
import { failure, type IngotError, present, type Span } from "../../core/diagnostic.js";
import type { Source } from "../../core/model/project.js";
import { textLiteral } from "../../core/token.js";
import { braceFormat, own, percentFormat, str, TemplateFault, type Value } from "../jinja/index.js";
import { type Layer, layerOf, unsupported, valuesOf } from "./config.js";
import type { Entry, Setting } from "./entry.js";
import { dictOf, type Fields, fieldsIn, textsOf } from "./fields.js";
import { configFields } from "./node.js";
import { configOf, type Resource } from "./resource.js";
import { type Contents, type Declared, descriptionOf } from "./schema-files.js";
import type { Site } from "./site.js";

/** dbt-duckdb takes its options from `meta` and from the configuration alike. */
function optionsOf({ config, declared, location }: Resource): Map<string, Value> {
  const meta = config.get("meta")?.value;
  const all = [
    ...Object.entries({ name: declared, ...location }),
    ...(meta instanceof Map ? meta : []),
    ...valuesOf(config),
  ];
  return new Map(all.map(([key, value]) => [str(key), value ?? null]));
}

function filledIn(template: string, options: Map<string, Value>): string {
  const formatter = options.get("formatter");
  if (formatter === "oldstyle") return percentFormat(template, new Map(options));
  if (formatter !== "template") return braceFormat(template, [], options);
  return template.replace(/\$(?:\$|(\w+)|\{(\w+)\})/g, (_, bare, braced) => str(options.get(bare ?? braced) ?? "$"));
}

function externalOf(source: Resource): { readonly external?: string; readonly fault?: IngotError } {
  const { span } = source;
  const options = optionsOf(source);
  const template = options.get("external_location");
  if (options.has("plugin"))
    return { fault: failure(unsupported("source plugins", span, "Give the source an external_location or a table.")) };
  if (!template) return {};
  try {
    const location = filledIn(str(template), options).trim();
    return { external: location.includes("(") || location.startsWith("'") ? location : textLiteral(location) };
  } catch (error) {
    if (!(error instanceof TemplateFault)) throw error;
    const help = "Where the location holds braces of its own, set `formatter: oldstyle`.";
    return { fault: failure({ code: "bad-config", message: `external_location: ${error.message}`, help, span }) };
  }
}

/** What describes one table of a source, outermost first. */
interface Levels {
  readonly source: readonly Entry[];
  readonly table: readonly Entry[];
}

const isSet = (entry: Entry): boolean => entry.rendered(undefined).value !== undefined;

/** A key may stand in an entry or in its `config`. */
const placesOf = (entries: readonly Entry[], key: string): Entry[] =>
  entries.flatMap((entry) => [entry.at(key), entry.at("config").at(key)]).filter(isSet);

const noTime = { count: null, period: null };

/** Each threshold is inherited by itself. Null switches off one of them, or all. */
function freshnessOf(places: readonly Setting[]): Fields | null {
  const none: Fields = { warn_after: noTime, error_after: noTime, filter: null };
  return places.reduce<Fields | null>((outer, { value }) => {
    if (!(value instanceof Map)) return null;
    const own = Object.entries(fieldsIn(value)).map(([key, item]) => [
      key,
      item instanceof Map ? { ...noTime, ...fieldsIn(item) } : item,
    ]);
    return { ...(outer ?? none), ...Object.fromEntries(own) };
  }, none);
}

/** The settings that dbt merges by rules of their own. They replace those of dbt_project.yml, but for meta. */
function mergedLayer({ source, table }: Levels, span: Span): Layer {
  const places = (key: string): Entry[] => placesOf([...source, ...table], key);
  const own = (key: string): Entry | undefined => placesOf(table, key).at(-1);
  const field = places("loaded_at_field").at(-1);
  const query = own("loaded_at_query") ?? (own("loaded_at_field") ? undefined : places("loaded_at_query").at(-1));
  const freshness = places("freshness");
  const merged = {
    ...(freshness.length > 0 && { freshness: freshnessOf(freshness) }),
    ...{ loaded_at_field: field?.text, loaded_at_query: query?.rendered(undefined).text },
    meta: Object.assign({}, ...places("meta").map(({ value }) => fieldsIn(value))),
    tags: [...new Set(places("tags").flatMap(textsOf))].sort(),
  };
  return [...dictOf(merged)].map(([key, value]) => [str(key), { value, span }]);
}

function sourceOf(
  site: Site,
  { owner, folders, file }: Declared,
  levels: Levels,
  patch: Declared | undefined,
): Resource {
  const [parent, table] = [present(levels.source[0]), present(levels.table[0])];
  const [source, name] = [parent.need("name"), table.need("name")];
  const last = (entries: readonly Entry[], key: string): Entry =>
    (entries.findLast((entry) => isSet(entry.at(key))) ?? present(entries[0])).at(key);
  const all = [...levels.source, ...levels.table];
  const identity = { kind: "source", owner, fqn: [owner.name, ...folders, source, name] } as const;
  const merged = mergedLayer(levels, table.span);
  const written = all.map((entry) => layerOf(entry.at("config")).filter(([key]) => !mergedKeys.includes(key)));
  const { config, unrendered } = configOf(site, identity, ...written, merged);
  const quoting = Object.assign({}, ...placesOf(all, "quoting").map(({ value }) => fieldsIn(value)));
  const resource: Resource = {
    ...{ ...identity, name: `${source}.${name}`, declared: name, key: `${source}.${name}`, source, span: table.span },
    ...{ references: [], unrendered, file: { original: file.original, path: file.original } },
    // An override has the last word on the columns and tests, as a version has on a model's.
    properties: levels.table,
    config: new Map([...config, ["quoting", { value: dictOf(quoting), span: table.span }]]),
    tags: all.flatMap((entry) => textsOf(entry.at("tags"))),
    quotesColumns: quoting.column === true,
    location: {
      database: site.profile.database && (last(levels.source, "database").text ?? site.profile.database),
      schema: last(levels.source, "schema").text ?? source,
      identifier: last(levels.table, "identifier").text ?? name,
    },
    fields(self) {
      const { loaded_at_field, loaded_at_query, ...settings } = configFields({ ...self, config });
      const freshness = freshnessOf([config.get("freshness") ?? []].flat());
      const external = last(levels.table, "external");
      return {
        ...{ source_name: source, loader: last(levels.source, "loader").text ?? "", patch_path: patch?.file.original },
        source_description: descriptionOf(levels.source.findLast((entry) => isSet(entry.at("description")))) ?? "",
        source_meta: Object.assign({}, ...placesOf(levels.source, "meta").map(({ value }) => fieldsIn(value))),
        quoting: { database: null, schema: null, identifier: null, column: null, ...quoting },
        ...{ freshness, loaded_at_field, loaded_at_query },
        config: { ...settings, freshness, loaded_at_field, loaded_at_query },
        external: external.isMap ? { ...noExternal, ...fieldsIn(external.value) } : null,
        unrendered_database: last(levels.source, "database").rendered(undefined).text,
        unrendered_schema: last(levels.source, "schema").rendered(undefined).text,
      };
    },
  };
  return { ...resource, ...externalOf(resource) };
}

const mergedKeys = ["freshness", "loaded_at_field", "loaded_at_query", "meta", "tags"];
const noExternal = { location: null, file_format: null, row_format: null, tbl_properties: null, partitions: null };

/** A source with `overrides` changes the one of its name in that package. */
export function readSources(site: Site, contents: readonly Contents[]): Resource[] {
  const all = contents.flatMap(({ declared }) => declared("sources"));
  const overridden = ({ entry }: Declared): string | undefined => entry.at("overrides").text;
  const overrides = all.filter(overridden);
  return all
    .filter((each) => !overridden(each))
    .flatMap((each) => {
      const name = each.entry.need("name");
      const patch = overrides.find(
        (other) => overridden(other) === each.owner.name && other.entry.need("name") === name,
      );
      const patched = patch?.entry.at("tables").items() ?? [];
      return each.entry
        .at("tables")
        .items()
        .map((table) => {
          const source = patch ? [each.entry, patch.entry] : [each.entry];
          const same = patched.filter((other) => other.need("name") === table.need("name"));
          return sourceOf(site, each, { source, table: [table, ...same] }, patch);
        });
    });
}

export const formats = {
  parquet: "parquet",
  csv: "csv",
  tsv: "csv",
  json: "json",
  jsonl: "json",
  ndjson: "json",
} as const;

/** The files of a location that is a plain local path, so that `copy` can take them to another target. */
export function filesAt(root: string, external: string | undefined): Source["files"] {
  const [, path, extension = ""] = /^'((?!\w{2,}:)[^']+?\.(\w+)(?:\.gz)?)'$/.exec(external ?? "") ?? [];
  const format = own(formats, extension.toLowerCase());
  return path && format ? { kind: "files", format, path: resolve(root, path) } : undefined;
}
