/** How a model or snapshot is written, from its configuration. */
import { failure } from "../../core/diagnostic.js";
import type { Load, LoadMethod, OnSchemaChange } from "../../core/model/load.js";
import type { Strategy } from "../../core/model/project.js";
import { type Grain, parseInstant } from "../../core/time.js";
import { numeric, str, truthy, type Value } from "../jinja/index.js";
import { badSetting, flagAt, listOf, textAt, textMapAt, textsAt, unsupported } from "./config.js";
import { isPython } from "./python-calls.js";
import type { Resource } from "./resource.js";

function refuse({ config, span }: Resource, key: string, feature: string, help: string): Error {
  return failure(unsupported(feature, config.get(key)?.span ?? span, help));
}

function required({ config, span }: Resource, key: string, wanted: string): string[] {
  const texts = textsAt(config, key);
  if (texts.length === 0) throw badSetting(config, key, span, wanted);
  return texts;
}

function oneOf<T extends string>({ config, span }: Resource, key: string, choices: readonly T[], fallback?: T): T {
  const text = textAt(config, key) ?? fallback;
  const choice = choices.find((each) => each === text);
  if (choice === undefined) throw badSetting(config, key, span, `one of ${choices.join(", ")}`);
  return choice;
}

const orAbsent = (texts: string[]): string[] | undefined => (texts.length > 0 ? texts : undefined);
const conjunction = (texts: readonly string[]): string | undefined =>
  texts.map((text) => `(${text})`).join(" and ") || undefined;

function microbatch(resource: Resource): LoadMethod {
  const { config, span } = resource;
  const [column = ""] = required(resource, "event_time", "the column that dates a row");
  const begin = parseInstant(textAt(config, "begin") ?? "");
  if (begin === undefined) throw badSetting(config, "begin", span, "a date, such as '2026-01-01'");
  const lookback = Number(numeric(config.get("lookback")?.value ?? 1n));
  if (!Number.isInteger(lookback) || lookback < 0) throw badSetting(config, "lookback", span, "a number of batches");
  const grain = oneOf<Grain>(resource, "batch_size", ["hour", "day", "month", "year"]);
  return { kind: "microbatch", column, grain, begin, lookback };
}

/** With merge_clauses, the statement is written by macros. These settings would have no part in it. */
export function checkMergeClauses(resource: Resource): void {
  const { config, span } = resource;
  const clauses = config.get("merge_clauses")?.value;
  const isList = (value: Value): boolean =>
    Array.isArray(value) && value.length > 0 && value.every((clause) => clause instanceof Map);
  const isMoment = (key: Value): boolean => key === "when_matched" || key === "when_not_matched";
  if (!(clauses instanceof Map) || ![...clauses].every(([key, value]) => isMoment(key) && isList(value)))
    throw badSetting(config, "merge_clauses", span, "lists of clauses under when_matched and when_not_matched");
  const rival = ["update_condition", "insert_condition", "update_columns", "exclude_columns", "update_set_expressions"]
    .map((key) => `merge_${key}`)
    .find((key) => truthy(config.get(key)?.value));
  if (rival) throw badSetting(config, rival, span, "none, and say the same in merge_clauses");
}

function merge(resource: Resource, keys: string[], predicates: string[] | undefined): LoadMethod {
  const { config } = resource;
  const matched = orAbsent(textsAt(config, "merge_on_using_columns")) ?? keys;
  if (matched.length === 0) return { kind: "append" };
  return {
    kind: "merge",
    keys: matched,
    predicates,
    update: orAbsent(textsAt(config, "merge_update_columns")),
    exclude: orAbsent(textsAt(config, "merge_exclude_columns")),
    expressions: textMapAt(config, "merge_update_set_expressions"),
    updateIf: conjunction(textsAt(config, "merge_update_condition")),
    insertIf: conjunction(textsAt(config, "merge_insert_condition")),
    aliases: { target: "DBT_INTERNAL_DEST", source: "DBT_INTERNAL_SOURCE" },
  };
}

function incrementalMethod(resource: Resource): LoadMethod {
  const { config } = resource;
  const keys = textsAt(config, "unique_key").filter(Boolean);
  const predicates = orAbsent(textsAt(config, "predicates")) ?? orAbsent(textsAt(config, "incremental_predicates"));
  const name = textAt(config, "incremental_strategy") || "default";
  switch (name) {
    case "append":
      return { kind: "append" };
    case "default":
    case "delete+insert":
      return keys.length > 0
        ? { kind: "delete-insert", keys, predicates, alias: "DBT_INCREMENTAL_TARGET" }
        : { kind: "append" };
    case "merge":
      return merge(resource, keys, predicates);
    case "insert_overwrite": {
      const parts = listOf(config.get("partition_by")?.value);
      return {
        kind: "insert-overwrite",
        partitionBy: parts.map((part) => str(part instanceof Map ? part.get("field") : part)),
      };
    }
    case "microbatch":
      if (predicates)
        throw refuse(resource, "incremental_predicates", "predicates on a microbatch model", "Remove them.");
      return microbatch(resource);
    default:
      throw refuse(
        resource,
        "incremental_strategy",
        `the incremental strategy ${name}`,
        `Use append, delete+insert, merge, insert_overwrite or microbatch, or define the macro get_incremental_${name}_sql.`,
      );
  }
}

const schemaChanges: Readonly<Record<string, OnSchemaChange>> = {
  ignore: "ignore",
  fail: "fail",
  append_new_columns: "append-new-columns",
  sync_all_columns: "sync-all-columns",
};

const incremental = (resource: Resource): Load => ({
  kind: "load",
  method: incrementalMethod(resource),
  onSchemaChange: schemaChanges[oneOf(resource, "on_schema_change", Object.keys(schemaChanges), "ignore")] ?? "ignore",
  fullRefresh: flagAt(resource.config, "full_refresh"),
});

function snapshot(resource: Resource): Load {
  const { config } = resource;
  const byTime = oneOf(resource, "strategy", ["timestamp", "check"]) === "timestamp";
  const compared = byTime ? [] : required(resource, "check_cols", "a list of columns, or all");
  const legacy = flagAt(config, "invalidate_hard_deletes") ? "invalidate" : "ignore";
  const deletes = oneOf(resource, "hard_deletes", ["ignore", "invalidate", "new_record"], legacy);
  const method: LoadMethod = {
    kind: "scd2",
    convention: "dbt",
    keys: required(resource, "unique_key", "the column that identifies a row"),
    detect: byTime ? "time" : "columns",
    compared: byTime || textAt(config, "check_cols") === "all" ? undefined : compared,
    time: byTime ? required(resource, "updated_at", "the column that dates a change")[0] : textAt(config, "updated_at"),
    missing: ({ ignore: "keep", invalidate: "close", new_record: "new-record" } as const)[deletes],
    renamed: textMapAt(config, "snapshot_meta_column_names"),
    openEnd: textAt(config, "dbt_valid_to_current"),
  };
  // History cannot be rebuilt.
  return { kind: "load", method, onSchemaChange: "append-new-columns", fullRefresh: false };
}

const load = (kind: "replace" | "script"): Load => ({ kind: "load", method: { kind }, onSchemaChange: "ignore" });

/** Its file is written on every run. */
function external(resource: Resource): Load {
  const plugin = ["plugin", "glue_register"].find((key) => truthy(resource.config.get(key)?.value));
  if (plugin)
    throw refuse(resource, plugin, "dbt-duckdb's plugins", `Remove ${plugin}, and register the file in a later step.`);
  return load("replace");
}

function ofSql(resource: Resource): Strategy {
  if (resource.kind === "snapshot") return snapshot(resource);
  const name = textAt(resource.config, "materialized");
  if (name === "view" || name === "table" || name === "ephemeral") return { kind: name };
  if (name === "external") return external(resource);
  if (name === "table_function") return load("script");
  if (name === "incremental") return incremental(resource);
  const help = "Use view, table, incremental, ephemeral, external or table_function, or define it among the macros.";
  throw refuse(resource, "materialized", `the materialization ${name}`, help);
}

function ofPython(resource: Resource): Load {
  const name = oneOf(resource, "materialized", ["table", "incremental", "external"]);
  const usual = name === "table" ? load("replace") : name === "external" ? external(resource) : incremental(resource);
  return { ...usual, byProgram: true };
}

/** A model that macros write is a script, whatever they call themselves. */
export function strategyOf(resource: Resource, isByMacros: boolean): Strategy {
  if (isByMacros) return { ...load("script"), fullRefresh: flagAt(resource.config, "full_refresh") };
  return isPython(resource) ? ofPython(resource) : ofSql(resource);
}
