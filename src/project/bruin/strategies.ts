/** An asset's materialization as one of ingot's strategies. */
import type { Load, LoadMethod } from "../../core/model/load.js";
import type { Strategy } from "../../core/model/project.js";
import { badSettings } from "../findings.js";
import { loadedName } from "./columns.js";
import type { Asset } from "./pipeline.js";
import { isRestricted, type Run, renderSetting } from "./render.js";

function methodOf(run: Run, asset: Asset): LoadMethod | undefined {
  const { materialization = {}, columns = [] } = asset.settings;
  const { strategy = "create+replace", incremental_key: time } = materialization;
  const missing = (what: string, help: string): Error =>
    badSettings(asset.placeOf("materialization", "strategy").span, `The strategy ${strategy} needs ${what}.`, help);
  const need = <Key extends keyof typeof materialization>(key: Key): NonNullable<(typeof materialization)[Key]> => {
    const value = materialization[key];
    if (value === undefined) throw missing(key, "Add it under materialization.");
    return value;
  };
  const values = columns.filter((column) => !column.primary_key);
  const keys = (): string[] => {
    if (values.length === columns.length) throw missing("a primary key", "Give the key's columns primary_key: true.");
    return columns.filter((column) => column.primary_key).map(({ name }) => name);
  };

  switch (strategy) {
    case "create+replace":
      return undefined;
    case "append":
      return { kind: "append" };
    case "truncate+insert":
      return { kind: "truncate-insert" };
    case "delete+insert":
      return { kind: "delete-insert", keys: [need("incremental_key")] };
    case "time_interval":
      return { kind: "time-interval", column: need("incremental_key"), granularity: need("time_granularity") };
    case "merge":
      return {
        kind: "merge",
        keys: keys(),
        columns: columns.map(({ name }) => name),
        update: values.filter((column) => column.update_on_merge || column.merge_sql).map(({ name }) => name),
        expressions: Object.fromEntries(values.flatMap(({ name, merge_sql: sql }) => (sql ? [[name, sql]] : []))),
        predicates: materialization.incremental_predicate
          ? [renderSetting(run, asset, "materialization", "incremental_predicate")]
          : [],
        aliases: { target: "target", source: "source" },
      };
    case "scd2_by_column":
      return {
        kind: "scd2",
        convention: "bruin",
        missing: "close",
        keys: keys(),
        detect: "columns",
        compared: values.map(({ name }) => name),
        time,
      };
    case "scd2_by_time":
      return {
        kind: "scd2",
        convention: "bruin",
        missing: "close",
        keys: keys(),
        detect: "time",
        time: need("incremental_key"),
      };
    case "ddl":
      if (columns.length > 0 && columns.every(({ type }) => type)) return { kind: "ddl" };
      throw missing("columns, each with a type", "List them under columns.");
    default: {
      const help =
        "Use create+replace, append, truncate+insert, delete+insert, time_interval, merge, scd2_by_column, scd2_by_time or ddl.";
      throw badSettings(asset.placeOf("materialization", "strategy").span, `There is no strategy ${strategy}.`, help);
    }
  }
}

export function strategyOf(run: Run, asset: Asset): Strategy {
  const { type = "none", strategy } = asset.settings.materialization ?? {};
  if (type === "view" && strategy && strategy !== "create+replace") {
    const { span } = asset.placeOf("materialization", "strategy");
    throw badSettings(span, `A view cannot have the strategy ${strategy}.`, "Write type: table, or remove strategy.");
  }
  if (type === "view") return { kind: "view" };
  const method: LoadMethod | undefined = type === "none" ? { kind: "script" } : methodOf(run, asset);
  if (!method) return { kind: "table" };
  const keepsTable = method.kind === "ddl" || isRestricted(asset);
  return { kind: "load", method, onSchemaChange: "ignore", fullRefresh: keepsTable ? false : undefined };
}

export const asScript: Load = { kind: "load", method: { kind: "script" }, onSchemaChange: "ignore" };

/** Bruin's loader writes every column that Python gives, and adds those that are new. */
export function pythonStrategyOf(run: Run, asset: Asset): Load {
  const {
    type = "none",
    strategy = "create+replace",
    incremental_predicate: predicate,
  } = asset.settings.materialization ?? {};
  if (type === "none") return asScript;
  if (type === "view" || predicate || !["create+replace", "append", "merge", "delete+insert"].includes(strategy)) {
    const what =
      type === "view" ? "be a view" : predicate ? "have an incremental_predicate" : `have the strategy ${strategy}`;
    const help = "Write type: table, with create+replace, append, merge or delete+insert.";
    throw badSettings(asset.placeOf("materialization").span, `A Python asset cannot ${what}.`, help);
  }
  const usual = methodOf(run, asset) ?? { kind: "replace" };
  const method: LoadMethod =
    usual.kind === "merge" || usual.kind === "delete-insert"
      ? { kind: usual.kind, keys: usual.keys.map((key) => loadedName(asset.settings, key)) }
      : usual;
  const fullRefresh = isRestricted(asset) ? false : undefined;
  return { kind: "load", method, onSchemaChange: "append-new-columns", fullRefresh, byProgram: true };
}
