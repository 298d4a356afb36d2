/** The keys of every native file. The JSON Schemas in schemas/ are generated from these. */

import * as z from "zod";
import { parseInterval } from "../../core/interval.js";
import { encodings } from "../../core/time.js";
import { scalarText, targetSchema } from "../targets.js";
import { connectionSchema } from "./connections.js";

const name = z.string().min(1, "It cannot be empty.");
const names = z.union([name.transform((one) => [one]), z.array(name)]);
const tags = z.union([scalarText.transform((one) => [one]), z.array(scalarText)]);
const description = scalarText.nullish().transform((text) => text ?? undefined);
const unused = z.unknown().describe("Accepted for smelt projects, and not used.");

const interval = z.string().transform((text, context) => {
  const length = parseInterval(text);
  if (length && length.months >= 0 && length.micros >= 0) return length;
  context.addIssue({ code: "custom", message: "Write a length of time, such as 7 days or 1 hour 30 minutes." });
  return z.NEVER;
});

const timeseries = z
  .strictObject({
    partition_column: name.describe("The date, timestamp, text or integer column that puts a row in a partition."),
    granularity: z.enum(["hour", "day", "week", "month", "quarter", "year"]),
    event_time_column: name.describe("A column that is assumed to lie in its row's partition."),
    week_start: z.enum(["monday", "sunday"]),
    time_zone: name.describe("Partitions are this zone's days, weeks or months, such as Europe/Oslo. Default: UTC."),
    encoding: z
      .enum(encodings)
      .describe("How an integer column holds a time. local_time is a TIMESTAMP that is in time_zone already."),
    assert_monotonic: unused,
  })
  .partial()
  .describe("The clock: how rows fall into partitions.");

const columnTest = z.union([
  z.enum(["not_null", "unique"]),
  z.strictObject({ accepted_values: z.array(scalarText).min(1, "List at least one value.") }),
  z.strictObject({ relationships: z.strictObject({ to: name, field: name }) }),
]);

const modelColumn = z
  .strictObject({
    description,
    default: scalarText.describe("SQL for the rows that were stored before the column existed."),
    backfill: scalarText.describe("The same, and it may use the row's other columns."),
    contract: z.enum(["exact", "plausible"]).describe("A plausible column may differ between runs."),
    tests: z.array(columnTest),
    data_latency: unused,
  })
  .partial();

const storedColumn = z.strictObject({
  name: scalarText,
  type: name.optional(),
  nullable: z.boolean().optional(),
  description: description.optional(),
  tests: z.array(columnTest).optional(),
});

const safetyOverrides = z
  .strictObject({
    allow_window_functions: z.boolean(),
    allow_having: z.boolean(),
    allow_limit: z.boolean(),
    allow_subqueries: z.boolean(),
    allow_nondeterministic: z.boolean(),
    allow_distinct: z.boolean(),
  })
  .partial()
  .describe("Constructs that are taken on trust to stay inside one partition.");

const maintenance = z
  .strictObject({
    scan_bounds: z
      .strictObject({
        require: z.enum(["partition_local", "none"]),
        on_violation: z.enum(["error", "warn"]),
        per_source: z.record(
          z.string(),
          z.strictObject({ allow_full_scan: z.boolean(), max_lookback: unused }).partial(),
        ),
      })
      .partial(),
    defaults: unused,
    cells: unused,
  })
  .partial();

const materialization = z.enum(["view", "table", "ephemeral"]);

const byTarget = <Value extends z.ZodType>(value: Value) => z.union([value, z.record(z.string(), value)]);
const hooks = byTarget(z.union([name, z.array(name)]));

export const modelSchema = z
  .strictObject({
    materialization,
    schema: byTarget(name).describe("The schema of its table, or a map from target to that."),
    alias: name.describe("The name of its table."),
    renamed_from: names.describe("The address that it had. Its table, state and history carry over."),
    pre_hook: hooks.describe("SQL to run before it is written, or a map from target to that. {{ this }} is its table."),
    post_hook: hooks.describe("The same, for after it is written."),
    refresh: z.enum(["full", "incremental"]),
    grain: z
      .enum(["partition", "key"])
      .describe("What an incremental model keeps up to date: partitions, or GROUP BY keys."),
    timeseries,
    strategy: z.enum(["merge", "scd2"]).describe("For a snapshot with no clock: upsert it, or keep its history."),
    unique_key: names.describe("The columns that identify a row, for grain: key and for a strategy."),
    updated_at: name.describe("For scd2: the column that dates a version. Without it, any change starts one."),
    assume: z
      .strictObject({
        determines: z.record(z.string(), name).describe("Rows that share the key share the column's partition."),
      })
      .partial(),
    ignore_changes: names.describe("Inputs without a clock whose changes make nothing stale."),
    allow_full_scan: names.describe("Inputs that may be read whole although they have a clock."),
    safety_overrides: safetyOverrides,
    batched: z
      .strictObject({ safety_overrides: safetyOverrides, nondeterministic_columns: names, unique_key: unused })
      .partial(),
    columns: z.record(z.string(), modelColumn.nullable()),
    schema_evolution: z.strictObject({ strategy: z.enum(["alter_and_backfill", "full_refresh"]) }).partial(),
    horizon_ceiling: interval.describe("Warn when a derived reach is longer than this."),
    maintenance,
    description,
    owner: scalarText,
    tags,
    name: scalarText.describe("Not used: a model is named by its file."),
    target: name.describe("Not used: a run builds every model on one target."),
    format: z.enum(["delta", "parquet"]),
    contract: z.strictObject({ frozen_horizon: unused, deferral: unused, cells: unused }).partial(),
    backend_hints: unused,
    merge_key: unused,
    functional_dependencies: unused,
    bounded_domain: unused,
    deterministic: unused,
  })
  .partial();

const mutationKind = z.enum(["append_only", "mutable_snapshot", "change_feed"]);
const keyRecurrence = z
  .strictObject({ key: names, window: interval })
  .describe("Rows that share the key lie within this long of each other.");

export const sourceSchema = z
  .strictObject({
    name: z.union([name, z.record(z.string(), name)]).describe("schema.table, or a map from target to that."),
    connection: name.describe("One of the project's connections. Then name is a table of that database."),
    path: name.describe(
      "A glob of Parquet, CSV or JSON-lines files, or a Delta folder: from the project's folder, or s3://bucket/key.",
    ),
    format: z.enum(["parquet", "csv", "json", "delta"]).describe("Needed only where the path does not show it."),
    delimiter: name.describe("Of CSV files. By default, the comma, semicolon, tab or bar of each header."),
    columns: z.array(storedColumn),
    timeseries,
    append_only: z.boolean().describe("Rows are never changed or deleted, so counting them finds every change."),
    changes_within: interval.describe("Only partitions this close to the newest can change."),
    retention: interval.describe(
      "Rows expire this long before the newest partition. Models keep what they made of them.",
    ),
    freshness: z
      .strictObject({
        column: name.describe("Its greatest value is the source's age. Default: the partition column."),
        warn_after: interval,
        error_after: interval,
      })
      .partial()
      .describe("How old the newest row may be."),
    mutation_profile: z.union([
      mutationKind,
      z.strictObject({
        kind: mutationKind,
        key_recurrence: keyRecurrence.optional(),
        ...z
          .object({
            lateness: unused,
            redelivery: unused,
            retractions: unused,
            ordered: unused,
            delta_identity: unused,
          })
          .partial().shape,
      }),
    ]),
    description,
    owner: scalarText,
    tags,
    source_lateness: unused,
    unique_key: unused,
    watermark: unused,
    referential_integrity: unused,
  })
  .partial();

export const seedSchema = z
  .strictObject({
    columns: z.array(storedColumn),
    materialization: z.enum(["table", "ephemeral"]),
    delimiter: name,
    timeseries,
    description,
    owner: scalarText,
    tags,
  })
  .partial();

export const projectSchema = z.strictObject({
  name: scalarText.optional(),
  version: z.int().optional(),
  paths: z.array(name).default(["models"]).describe("Folders that are left out of addresses."),
  targets: z.record(z.string(), targetSchema),
  connections: z.record(z.string(), connectionSchema).nullish().describe("Other databases that sources are read from."),
  default_materialization: materialization.default("view"),
  models: z
    .record(z.string(), modelSchema.nullable())
    .nullish()
    .describe("Settings by model or folder. Frontmatter wins."),
  vars: z.record(z.string(), scalarText.nullable()).nullish().describe("Read in SQL as smelt.config.var('name')."),
  python: name.optional().describe("The interpreter for Python models."),
  maintenance: maintenance.optional(),
  state: unused.optional(),
  probes: unused.optional(),
  unstable_schema: unused.optional(),
});

const annotations = { description, owner: scalarText, tags };

export const checkSchema = z.strictObject({ severity: z.enum(["error", "warn"]), ...annotations }).partial();

export const testSchema = z
  .strictObject({
    test: z.strictObject({ check_order: z.boolean(), cases: z.int().min(1).max(10_000) }).partial(),
    ...annotations,
  })
  .partial();

export const functionHints = ["deterministic", "idempotent", "append_only", "backends", "provenance", "joins"] as const;

export const functionSchema = z
  .strictObject({ ...Object.fromEntries(functionHints.map((key) => [key, unused])), ...annotations })
  .partial();

export type ModelSettings = z.output<typeof modelSchema>;
export type Timeseries = z.output<typeof timeseries>;
export type ColumnTest = z.output<typeof columnTest>;
export type StoredColumn = z.output<typeof storedColumn>;
