/** A model from its SQL, its frontmatter and what ingot.yml says of it. */
import { nowhere, type Span, textOf } from "../../core/diagnostic.js";
import { type Section, skipComments } from "../../core/frontmatter.js";
import type { Assumptions, Model, Strategy, Waiver } from "../../core/model/project.js";
import { allOf, badSettings } from "../findings.js";
import { parseYaml, validate, type Yaml } from "../yaml.js";
import { columnChecks, type Declared, readClock } from "./columns.js";
import type { Config } from "./config.js";
import { layersOf, merged, type PlaceOf, placesIn } from "./layers.js";
import { chosenTable, formerNames, hooksOf } from "./naming.js";
import { type ModelSettings, modelSchema } from "./schemas.js";

/** An input that a setting names, as it was written. */
export interface InputName {
  readonly text: string;
  readonly span: Span;
}

/** The inputs in its assumptions can be looked up only once the whole project is read. */
export interface DraftModel extends Declared<Model> {
  readonly fullScan: readonly InputName[];
  readonly ignoreChanges: readonly InputName[];
}

function snapshotStrategy(settings: ModelSettings, kind: "merge" | "scd2", placeOf: PlaceOf): Strategy {
  const { unique_key: keys = [], updated_at: time } = settings;
  const { keySpan } = placeOf("strategy");
  if (keys.length === 0) {
    throw badSettings(keySpan, `strategy: ${kind} needs a unique_key.`, "Name the columns that identify a row.");
  }
  if (settings.grain || settings.refresh === "full") {
    const other = settings.grain ? "grain" : "refresh: full";
    throw badSettings(keySpan, `A model cannot have both a strategy and ${other}.`, "Remove one of them.");
  }
  const detect = time ? "time" : "columns";
  return {
    kind: "load",
    method: kind === "merge" ? { kind, keys } : { kind, keys, convention: "bruin", detect, time, missing: "close" },
    onSchemaChange: "append-new-columns",
  };
}

function incrementalStrategy(settings: ModelSettings, placeOf: PlaceOf): Strategy {
  const { unique_key: uniqueKey, timeseries } = settings;
  const grain = settings.grain ?? (uniqueKey ? "key" : timeseries && "partition");
  if (grain === "key") return { kind: "key", uniqueKey };
  if (grain && timeseries) return { kind: "partition" };
  if (!grain) return { kind: "table", refresh: "incremental" };
  const help = "Add timeseries: {partition_column: day, granularity: day}, or remove grain.";
  const message = "An incremental model needs a timeseries to be built by partition.";
  throw badSettings(placeOf("grain").keySpan, message, help);
}

function strategyOf(config: Config, settings: ModelSettings, placeOf: PlaceOf): Strategy {
  const { materialization, refresh, strategy } = settings;
  if (strategy && materialization && materialization !== "table") {
    throw badSettings(placeOf("strategy").keySpan, "A strategy needs a table.", "Write materialization: table.");
  }
  if (strategy) return snapshotStrategy(settings, strategy, placeOf);
  if (refresh === "incremental" && materialization === "view") {
    config.findings.warn({
      code: "unused-key",
      message: "A view stores nothing, so refresh: incremental is not used.",
      help: "Write materialization: table, or remove refresh.",
      span: placeOf("refresh").keySpan,
    });
    return { kind: "view" };
  }
  if (refresh === "incremental" && materialization !== "ephemeral") return incrementalStrategy(settings, placeOf);
  const kind = materialization ?? config.settings.default_materialization;
  const stored = (["refresh", "grain", "timeseries", "target"] as const).find((key) => settings[key]);
  if (kind === "ephemeral" && stored) {
    const message = `An ephemeral model is stored nowhere, so it cannot have ${stored}.`;
    throw badSettings(placeOf(stored).keySpan, message, `Remove ${stored}, or write materialization: table.`);
  }
  if (settings.grain) {
    throw badSettings(placeOf("grain").keySpan, "grain needs refresh: incremental.", "Add it, or remove grain.");
  }
  if (refresh === "full" && kind === "view" && !materialization) {
    config.findings.warn({
      code: "unused-key",
      message: "A model is a view by default, and refresh: full does not make it a table.",
      help: "Write materialization: table, or remove refresh.",
      span: placeOf("refresh").keySpan,
    });
  }
  return kind === "table" && refresh !== "full" ? { kind, refresh: "cheapest" } : { kind };
}

function checkedStrategy(config: Config, settings: ModelSettings, placeOf: PlaceOf): Strategy {
  const strategy = strategyOf(config, settings, placeOf);
  if (!settings.batched || strategy.kind === "partition" || settings.grain === "partition") return strategy;
  const help = "Write refresh: incremental and grain: partition, or remove batched.";
  throw badSettings(placeOf("batched").keySpan, "batched is for models that are built by partition.", help);
}

function refuseIdleUpdatedAt(settings: ModelSettings, placeOf: PlaceOf): void {
  if (!settings.updated_at || settings.strategy === "scd2") return;
  throw badSettings(placeOf("updated_at").keySpan, "updated_at needs strategy: scd2.", "Add it, or remove updated_at.");
}

function refuseFrozenHorizon(settings: ModelSettings, placeOf: PlaceOf): void {
  if (settings.contract?.frozen_horizon === undefined) return;
  const message = "frozen_horizon is not supported: ingot rewrites every partition whose inputs change.";
  const help = "To leave old partitions alone, give their source a changes_within.";
  throw badSettings(placeOf("contract", "frozen_horizon").keySpan, message, help);
}

function refuseEmpty(name: string, { sql }: Section, span: Span): void {
  const text = textOf(sql);
  if (skipComments(text) === text.length)
    throw badSettings(span, `${name} has no query.`, "Write a SELECT, or remove the model.");
}

const planned = "ingot derives its plan from the SQL.";
const unbounded = "To read an input whole, list it under allow_full_scan.";
const unusedModelKeys = {
  backend_hints: planned,
  bounded_domain: planned,
  deterministic: planned,
  functional_dependencies: "To say that a key keeps to one partition, write assume: {determines: {key: column}}.",
  merge_key: "A partition is always replaced whole.",
  contract: "A run brings every selected model up to date.",
  "batched.unique_key": "A partition is always replaced whole.",
  "maintenance.defaults": planned,
  "maintenance.cells": planned,
  "timeseries.assert_monotonic": "Where ingot cannot follow a time expression, it says so.",
};

function noteUnused({ findings, target }: Config, yaml: Yaml, settings: ModelSettings, strategy: Strategy): void {
  const bounds = settings.maintenance?.scan_bounds;
  findings.unused(yaml, {
    ...unusedModelKeys,
    ...(settings.target !== target.name && { target: `This run builds every model on ${target.name}.` }),
    ...(settings.format === "parquet" && { format: "Tables on Spark are Delta tables." }),
    ...(bounds?.require === "none" && { "maintenance.scan_bounds.require": unbounded }),
    ...(bounds?.on_violation === "warn" && { "maintenance.scan_bounds.on_violation": unbounded }),
    ...(strategy.kind !== "key" &&
      strategy.kind !== "load" && { unique_key: "It is for grain: key and for a strategy." }),
  });
  for (const column of Object.keys(settings.columns ?? {})) {
    findings.unused(yaml.at("columns", column), { data_latency: "ingot finds late rows by itself." });
  }
}

const waivers = {
  allow_window_functions: "window-functions",
  allow_having: "having",
  allow_limit: "limit",
  allow_subqueries: "subqueries",
  allow_nondeterministic: "nondeterministic",
  allow_distinct: "distinct",
} as const satisfies Record<string, Waiver>;

function assumptionsOf(settings: ModelSettings, placeOf: PlaceOf): Assumptions {
  const overrides = { ...settings.batched?.safety_overrides, ...settings.safety_overrides };
  const plausible = Object.entries(settings.columns ?? {}).filter(([, column]) => column?.contract === "plausible");
  return {
    determines: Object.entries(settings.assume?.determines ?? {}).map(([key, column]) => {
      return { key, column, span: placeOf("assume", "determines", key).keySpan };
    }),
    waivers: (Object.keys(waivers) as (keyof typeof waivers)[])
      .filter((key) => overrides[key])
      .map((key) => waivers[key]),
    plausibleColumns: [...(settings.batched?.nondeterministic_columns ?? []), ...plausible.map(([name]) => name)],
    fullScan: [],
    ignoreChanges: [],
  };
}

function fullScansOf(maintenance: ModelSettings["maintenance"], place: Yaml): InputName[] {
  return Object.entries(maintenance?.scan_bounds?.per_source ?? {})
    .filter(([, bounds]) => bounds.allow_full_scan)
    .map(([text]) => ({ text, span: place.at("scan_bounds", "per_source", text).keySpan }));
}

const neverWritten = "An ephemeral model is never written.";
const idleHooks = { pre_hook: neverWritten, post_hook: neverWritten };

const noSettings = parseYaml(nowhere);

/** `span` is where the model is declared. */
export function readModel(config: Config, name: string, section: Section, span: Span): DraftModel {
  const front = section.settings ? parseYaml(section.settings) : noSettings;
  const own = section.settings ? validate(modelSchema, front) : {};
  const layers = [...layersOf(config, name), { settings: own, yaml: front }];
  const [settings, placeOf] = [merged(layers), placesIn(layers, front)];
  const { timeseries } = settings;

  const [, strategy, clock, table, renamedFrom] = allOf([
    () => refuseEmpty(name, section, span),
    () => checkedStrategy(config, settings, placeOf),
    () => timeseries && readClock(timeseries, (...key) => placeOf("timeseries", ...key)),
    () => chosenTable(config, name, settings, placeOf),
    () => formerNames(settings, placeOf),
    () => refuseIdleUpdatedAt(settings, placeOf),
    () => refuseFrozenHorizon(settings, placeOf),
  ]);
  for (const layer of layers.toReversed()) noteUnused(config, layer.yaml, layer.settings, strategy);
  if (strategy.kind === "ephemeral") config.findings.unused(front, idleHooks);

  const columns = Object.entries(settings.columns ?? {});
  const listed = (key: "allow_full_scan" | "ignore_changes"): InputName[] =>
    (settings[key] ?? []).map((text, index) => ({ text, span: placeOf(key).at(index).span }));
  return {
    node: {
      ...{ kind: "model", name, span, strategy, description: settings.description, owner: settings.owner },
      ...{ table, renamedFrom, hooks: strategy.kind === "ephemeral" ? undefined : hooksOf(config, table, placeOf) },
      body: { kind: "sql", sql: section.sql },
      tags: settings.tags ?? [],
      clock,
      columns: columns.map(([column, spec]) => ({
        ...{ name: column, description: spec?.description, default: spec?.default, backfill: spec?.backfill },
        span: placeOf("columns", column).keySpan,
      })),
      assumptions: assumptionsOf(settings, placeOf),
      rebuildOnSchemaChange: settings.schema_evolution?.strategy === "full_refresh",
      horizonCeiling: settings.horizon_ceiling,
    },
    checks: columns.flatMap(([column, spec]) =>
      columnChecks(name, column, spec?.tests ?? [], placeOf("columns", column, "tests")),
    ),
    fullScan: [
      ...listed("allow_full_scan"),
      ...fullScansOf(settings.maintenance, placeOf("maintenance")),
      ...fullScansOf(config.settings.maintenance, config.yaml.at("maintenance")),
    ],
    ignoreChanges: listed("ignore_changes"),
  };
}
