/** Whether a project's own macros have a part in writing a resource's table. */
import { failure } from "../../core/diagnostic.js";
import { own, type Statement, str, truthy } from "../jinja/index.js";
import { textAt, unsupported } from "./config.js";
import type { Resource } from "./resource.js";
import type { Site } from "./site.js";

/** A macro, and the package that has it. */
export interface Found {
  readonly from: string;
  readonly name: string;
  readonly block: Statement;
}

function first({ macros }: Site, packages: readonly string[], names: readonly string[]): Found | undefined {
  for (const name of names) {
    for (const from of packages) {
      const block = macros.find(from, name);
      if (block) return { from, name, block };
    }
  }
  return undefined;
}

/** dbt-duckdb has its own of these, which outranks any that is written for the default adapter. */
const forDuckDb = ["view", "table", "incremental", "external", "table_function"];
const builtIn = [...forDuckDb, "ephemeral", "seed", "snapshot", "test", "unit"];

/** A package's materialization takes the place of one of dbt's only where the project's flags allow it. */
export function ownMaterialization(site: Site, name: string): Found | undefined {
  const isStrict = site.root.settings.at("flags").at("require_explicit_package_overrides_for_builtin_materializations");
  const packages = builtIn.includes(name) && isStrict.value !== false ? [site.root] : site.packages;
  const adapters = forDuckDb.includes(name) ? ["duckdb"] : ["duckdb", "default"];
  return first(
    site,
    packages.map((each) => each.name),
    adapters.map((adapter) => `materialization_${name}_${adapter}`),
  );
}

const words = (text: string): string[] => text.split(" ");
const deleteInsert = "get_incremental_delete_insert_sql get_delete_insert_merge_sql";

/** The macros of dbt's that it would call, by materialization, by incremental strategy, and by setting. */
const byMaterialization: Readonly<Record<string, string>> = {
  view: "create_view_as get_create_view_as_sql",
  table: "create_table_as",
  external: "create_table_as write_to_file external_location",
  incremental:
    "create_table_as process_schema_changes check_for_schema_changes sync_column_schemas alter_column_type alter_relation_add_remove_columns",
  seed: "create_csv_table load_csv_rows reset_csv_table",
  snapshot:
    "create_table_as build_snapshot_table snapshot_staging_table snapshot_merge_sql snapshot_get_time snapshot_hash_arguments snapshot_timestamp_strategy snapshot_check_strategy",
};
const byStrategy: Readonly<Record<string, string>> = {
  default: `get_incremental_default_sql ${deleteInsert}`,
  "delete+insert": deleteInsert,
  append: "get_incremental_append_sql get_insert_into_sql",
  merge: "get_incremental_merge_sql get_merge_sql get_merge_update_columns",
  microbatch: "get_incremental_microbatch_sql",
};
const bySetting = {
  pre_hook: "run_hooks",
  post_hook: "run_hooks",
  grants: "apply_grants",
  indexes: "create_indexes get_create_index_sql",
  persist_docs: "persist_docs alter_relation_comment alter_column_comment",
};

export const strategyName = ({ config }: Resource): string => textAt(config, "incremental_strategy") || "default";

function calledFor(resource: Resource): string[] {
  const { config } = resource;
  const name = textAt(config, "materialized") ?? "";
  const settings = Object.entries(bySetting).filter(([key]) => truthy(config.get(key)?.value));
  return [
    own(byMaterialization, name),
    name === "incremental" ? own(byStrategy, strategyName(resource)) : undefined,
    ...(name === "ephemeral" ? [] : settings.map(([, macros]) => macros)),
  ].flatMap((macros) => (macros ? words(macros) : []));
}

/** A macro of the project's that replaces one of those, by its name or through dispatch. */
export function ownMacro(site: Site, resource: Resource): Found | undefined {
  const rule = site.root.settings
    .at("dispatch")
    .items()
    .find((each) => each.at("macro_namespace").text === "dbt");
  const order = rule?.at("search_order").items() ?? [];
  const searched = rule ? order.map(({ value }) => str(value)) : [site.root.name];
  const called = calledFor(resource);
  return (
    first(site, [resource.owner.name, site.root.name], called) ??
    first(
      site,
      searched.includes("dbt") ? searched.slice(0, searched.indexOf("dbt")) : searched,
      called.flatMap((name) => [`duckdb__${name}`, `default__${name}`]),
    )
  );
}

/** The macro of an incremental strategy that dbt does not have. */
export function ownStrategy(site: Site, resource: Resource): Found | undefined {
  const name = strategyName(resource);
  if (textAt(resource.config, "materialized") !== "incremental" || own(byStrategy, name)) return undefined;
  return first(site, [resource.owner.name, site.root.name], [`get_incremental_${name.replaceAll("+", "_")}_sql`]);
}

export const cannotReplace = ({ name, block }: Found, resource: Resource, what: string): Error =>
  failure(
    unsupported(
      `a project's own ${name} for ${what}, such as ${resource.name}`,
      block.span,
      `Remove the macro, or leave ${resource.name} out with --exclude.`,
    ),
  );
