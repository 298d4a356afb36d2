/** A resource as dbt 1.11 shows it: in `model`, `graph` and `results`, and in manifest.json. */
import { repr, str, truthy, type Value } from "../jinja/index.js";
import { flagAt, listOf, textAt } from "./config.js";
import type { Entry } from "./entry.js";
import {
  checksumOf,
  dictOf,
  digest,
  type Field,
  type Fields,
  fieldsIn,
  isList,
  type Json,
  type JsonObject,
  jsonOf,
  objectAt,
  pick,
  textsOf,
} from "./fields.js";
import { Relation } from "./relation.js";
import { columnsOf, groupOf, isEphemeral, isRelation, type Resource, tagsOf, uniqueId } from "./resource.js";
import { descriptionOf } from "./schema-files.js";

/** The fields that every kind has. Only some have `depends_on`. */
export interface DbtNode extends JsonObject {
  readonly unique_id: string;
  readonly resource_type: string;
  readonly name: string;
  readonly package_name: string;
  readonly fqn: readonly string[];
  readonly path: string;
  readonly original_file_path: string;
  readonly config: JsonObject;
  readonly tags?: readonly string[];
  readonly depends_on?: { readonly nodes?: readonly string[]; readonly macros?: readonly string[] };
}

/** Where a test keeps its failing rows, unless it names a schema. */
export const AUDIT_SCHEMA = "dbt_test__audit";

const common = { enabled: true, alias: null, schema: null, database: null, tags: [], meta: {}, group: null };
const queryDefaults = {
  ...{ ...common, static_analysis: null, materialized: "view", incremental_strategy: null, batch_size: null },
  ...{ lookback: 1n, begin: null, persist_docs: {}, "post-hook": [], "pre-hook": [], quoting: {}, column_types: {} },
  ...{ full_refresh: null, unique_key: null, on_schema_change: "ignore", on_configuration_change: "apply" },
  ...{ grants: {}, packages: [], docs: { show: true, node_color: null } },
  ...{ contract: { enforced: false, alias_types: true }, event_time: null, concurrent_batches: null },
};
const snapshotColumns = ["dbt_valid_to", "dbt_valid_from", "dbt_scd_id", "dbt_updated_at", "dbt_is_deleted"];
const semanticDefaults = { enabled: true, group: null, meta: {} };

const configDefaults: Readonly<Record<Resource["kind"], Fields>> = {
  model: { ...queryDefaults, access: "protected", freshness: null },
  seed: { ...queryDefaults, delimiter: ",", quote_columns: null },
  snapshot: {
    ...{ ...queryDefaults, strategy: null, target_schema: null, target_database: null, updated_at: null },
    ...{ check_cols: null, dbt_valid_to_current: null },
    snapshot_meta_column_names: Object.fromEntries(snapshotColumns.map((name) => [name, null])),
  },
  analysis: queryDefaults,
  operation: queryDefaults,
  test: {
    ...{ ...common, schema: AUDIT_SCHEMA, static_analysis: null, materialized: "test", severity: "ERROR" },
    ...{ store_failures: null, store_failures_as: null, where: null, limit: null, fail_calc: "count(*)" },
    ...{ warn_if: "!= 0", error_if: "!= 0" },
  },
  source: {
    ...{ enabled: true, event_time: null, freshness: null, loaded_at_field: null, loaded_at_query: null },
    ...{ meta: {}, tags: [], static_analysis: null },
  },
  unit_test: { tags: [], meta: {}, enabled: true, static_analysis: null },
  exposure: { enabled: true, tags: [], meta: {} },
  metric: semanticDefaults,
  semantic_model: semanticDefaults,
  saved_query: { ...semanticDefaults, export_as: null, schema: null, cache: { enabled: false } },
};

const hookFields = (hook: Value): Fields => ({
  ...{ sql: "", transaction: true, index: null },
  ...(hook instanceof Map ? fieldsIn(hook) : { sql: str(hook) }),
});

/** `store_failures_as` decides where both are set. */
export function storedAs({ config }: Resource): string | undefined {
  const isStored = flagAt(config, "store_failures");
  return textAt(config, "store_failures_as") ?? (isStored === undefined ? undefined : isStored ? "table" : "ephemeral");
}

const isFields = (field: Field): field is Fields => field?.constructor === Object;

/** With every setting that dbt has a default for. */
export function configFields(resource: Resource): Fields {
  const { kind, config } = resource;
  const fields: Record<string, Field> = { ...configDefaults[kind] };
  for (const [key, { value }] of config) {
    const fallback = fields[key];
    if (key === "pre_hook" || key === "post_hook") fields[key.replace("_", "-")] = listOf(value).map(hookFields);
    else if (isFields(fallback)) fields[key] = { ...fallback, ...fieldsIn(value) };
    else if (Array.isArray(fallback)) fields[key] = listOf(value);
    else if (key === "enabled" || key === "full_refresh") fields[key] = flagAt(config, key) ?? fallback;
    else if (fallback !== undefined || !(key === "materialized" || (key === "tags" && !truthy(value))))
      fields[key] = value;
  }
  const stored = kind === "test" ? storedAs(resource) : undefined;
  return stored ? { ...fields, store_failures: stored !== "ephemeral", store_failures_as: stored } : fields;
}

const docBlocks = (entry: Entry | undefined, { owner }: Resource): string[] =>
  [...(entry?.at("description").rendered(undefined).text ?? "").matchAll(docCall)].map(
    ([, first, second]) => `doc.${second ? `${first}.${second}` : `${owner.name}.${first}`}`,
  );
const docCall = /\bdoc\(\s*["'](\w+)["']\s*(?:,\s*["'](\w+)["']\s*)?\)/g;

const constraintFields = (entry: Entry): Fields =>
  pick(entry, {
    ...{ type: "custom", name: null, expression: null, warn_unenforced: true, warn_unsupported: true },
    ...{ to: null, to_columns: [] },
  });

function columnFields(entry: Entry, resource: Resource): Fields {
  const places = [entry, entry.at("config")];
  const meta = Object.assign({}, ...places.map((each) => fieldsIn(each.at("meta").value)));
  const tags = [...new Set(places.flatMap((each) => textsOf(each.at("tags"))))];
  return {
    ...{
      name: entry.need("name"),
      description: descriptionOf(entry) ?? "",
      meta,
      data_type: entry.at("data_type").text,
    },
    ...{ constraints: entry.at("constraints").items().map(constraintFields), quote: entry.at("quote").value },
    ...{ config: { meta, tags }, tags, granularity: entry.at("granularity").text },
    doc_blocks: docBlocks(entry, resource),
  };
}

/** Of its version where that has the key, and otherwise its own. */
export const propertyOf = ({ properties }: Resource, key: string): Entry | undefined =>
  properties.findLast((entry) => truthy(entry.at(key).rendered(undefined).value));

/** In ISO form, and in UTC unless it has an offset. */
export const deprecationDate = (model: Resource): string | undefined =>
  propertyOf(model, "deprecation_date")
    ?.at("deprecation_date")
    .text?.replace(" ", "T")
    .replace(/^[^T]+$/, "$&T00:00:00")
    .replace(/T[\d:.]+$/, "$&+00:00");

export const modelConstraints = (resource: Resource): Entry[] =>
  propertyOf(resource, "constraints")?.at("constraints").items() ?? [];

/** YAML reads `v: 2` as a number. */
export const versionValue = (text: string | undefined): Field =>
  text !== undefined && /^\d+$/.test(text) ? BigInt(text) : text;

/** By a constraint, or else by the tests of its columns. */
function primaryKey(model: Resource): string[] {
  const isKey = (entry: Entry): boolean => entry.at("type").text === "primary_key";
  const whole = modelConstraints(model).find(isKey);
  if (whole) return textsOf(whole.at("columns"));
  const column = columnsOf(model).find((entry) => entry.at("constraints").items().some(isKey));
  if (column) return [column.need("name")];
  const tests = (model.links?.testsOf(model) ?? []).map((test) => objectAt(nodeOf(test), "test_metadata"));
  const tested = (...names: string[]): string[] =>
    tests
      .filter(({ name }) => names.includes(String(name)))
      .map((test) => objectAt(test, "kwargs"))
      .flatMap((kwargs): Json | undefined => kwargs.column_name ?? kwargs.combination_of_columns)
      .filter((name) => typeof name === "string");
  const [unique, filled] = [[...new Set(tested("unique", "unique_combination_of_columns"))], tested("not_null")];
  const both = unique.filter((name) => filled.includes(name));
  return (both.length > 0 ? both : unique).sort();
}

/** dbt hashes the text that Python prints for the columns and constraints, and another dbt compares that hash. */
function contractChecksum(model: Resource, columns: Fields, constraints: readonly Fields[]): string {
  const printed = (list: Field, level: string): string => {
    const items = (isList(list) ? list : []).filter(isFields).map(({ type, ...rest }) => {
      const parts = [...dictOf(rest)].map(([key, value]) => `${str(key)}=${repr(value)}`);
      return `${level}LevelConstraint(type=<ConstraintType.${type}: '${type}'>, ${parts.join(", ")})`;
    });
    return `[${items.join(", ")}]`;
  };
  const each = Object.keys(columns)
    .sort()
    .map((name) => columns[name])
    .filter(isFields)
    .map((column) => `|${column.name}${column.data_type ?? "None"}${printed(column.constraints, "Column")}`);
  const materialized = textAt(model.config, "materialized") ?? "";
  const whole = ["table", "incremental"].includes(materialized) ? materialized + printed(constraints, "Model") : "";
  return digest("sha256", each.join("") + whole);
}

function modelFields(model: Resource, columns: Fields, config: Fields): Fields {
  const constraints = modelConstraints(model).map((entry) => ({
    ...constraintFields(entry),
    columns: textsOf(entry.at("columns")),
  }));
  const contract = isFields(config.contract) ? config.contract : {};
  const spine = model.properties[0]?.at("time_spine");
  return {
    contract: { ...contract, checksum: contract.enforced ? contractChecksum(model, columns, constraints) : null },
    ...{ access: config.access, constraints, version: versionValue(model.version?.v), latest_version: null },
    deprecation_date: deprecationDate(model),
    primary_key: primaryKey(model),
    time_spine: spine?.isMap ? pick(spine, { standard_granularity_column: "", custom_granularities: [] }) : null,
  };
}

export function referenceFields({ references }: Resource): Record<"refs" | "sources" | "metrics", Field> {
  const of = (kind: string) => references.filter((each) => each.kind === kind);
  return {
    refs: of("ref").map(({ name, within, version }) => ({ name, package: within, version: versionValue(version) })),
    sources: [...new Map(of("source").map(({ within, name }) => [`${within}.${name}`, [within, name]])).values()],
    metrics: of("metric").map(({ name }) => [name]),
  };
}

export const dependsOnFields = (resource: Resource): Fields => ({
  macros: resource.links?.macrosOf(resource) ?? [],
  // dbt lists sources first.
  nodes:
    resource.links
      ?.parents(resource)
      .toSorted((a, b) => Number(b.kind === "source") - Number(a.kind === "source"))
      .map(uniqueId) ?? [],
});

export function relationName(resource: Resource): string | undefined {
  const isStored = resource.kind === "test" && (storedAs(resource) ?? "ephemeral") !== "ephemeral";
  if (!isStored && (!isRelation(resource) || isEphemeral(resource))) return undefined;
  return resource.external ?? str(new Relation(resource.location));
}

/** Of what has a table, or could have one. */
function tableFields(resource: Resource, config: Fields): Fields {
  const { kind, location, patch, code = "" } = resource;
  const described = propertyOf(resource, "description");
  const columns = Object.fromEntries(
    columnsOf(resource).map((entry) => [entry.need("name"), columnFields(entry, resource)]),
  );
  const shared = {
    ...{ database: location.database, schema: location.schema, relation_name: relationName(resource) },
    ...{ tags: tagsOf(resource), description: descriptionOf(described) ?? "", columns, meta: config.meta },
    ...{
      patch_path: patch && `${patch.owner.name}://${patch.file.original}`,
      doc_blocks: docBlocks(described, resource),
    },
  };
  if (kind === "source") return { ...shared, identifier: location.identifier };
  const built = {
    ...{ ...shared, alias: location.identifier, checksum: checksumOf(code), raw_code: code, build_path: null },
    ...{ group: groupOf(resource), docs: config.docs ?? queryDefaults.docs },
  };
  if (kind === "seed") return { ...built, depends_on: { macros: dependsOnFields(resource).macros } };
  return {
    ...{ ...built, language: "sql", ...referenceFields(resource), functions: [] },
    ...{ depends_on: dependsOnFields(resource), compiled_path: null },
    contract: { ...queryDefaults.contract, checksum: null },
    ...(kind === "model" && modelFields(resource, columns, config)),
  };
}

/** The kinds that the manifest lists under `nodes`. */
export const isNode = ({ kind }: Resource): boolean =>
  ["model", "snapshot", "seed", "test", "analysis", "operation"].includes(kind);

function nodeFields(resource: Resource): Fields {
  const { kind, declared, owner, fqn, file } = resource;
  const config = configFields(resource);
  return {
    ...{ name: declared, resource_type: kind, package_name: owner.name, unique_id: uniqueId(resource), fqn },
    ...{ path: file?.path ?? "", original_file_path: file?.original ?? "", config },
    ...(kind !== "unit_test" && { unrendered_config: resource.unrendered?.() ?? {} }),
    ...(isNode(resource) || kind === "source"
      ? tableFields(resource, config)
      : { depends_on: dependsOnFields(resource) }),
    ...resource.fields?.(resource),
  };
}

/** A fresh copy for a template, which may change it. */
export const resourceValue = (resource: Resource): Map<Value, Value> => dictOf(nodeFields(resource));

const known = new WeakMap<Resource, DbtNode>();

/** As manifest.json has it before it is compiled. */
export function nodeOf(resource: Resource): DbtNode {
  const node = known.get(resource) ?? (jsonOf(nodeFields(resource)) as DbtNode);
  known.set(resource, node);
  return node;
}
