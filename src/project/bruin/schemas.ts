/** The keys of Bruin's files that bear on what is built. */
import * as z from "zod";
import { scalarText } from "../targets.js";
import { isRecord, validate, withValue, type Yaml } from "../yaml.js";

const name = scalarText;
const oneOf = <const T extends readonly [string, ...string[]]>(values: T) =>
  z.string().toLowerCase().pipe(z.enum(values));
// Bruin's YAML parser takes these words for booleans wherever it expects one.
const flag = z.union([
  z.boolean(),
  oneOf(["yes", "no", "on", "off"]).transform((word) => word === "yes" || word === "on"),
]);

const blocking = flag.default(true);

export const UNKNOWN_CHECK = "unknown";
export const checkNames =
  "not_null unique positive non_negative negative relationships min max accepted_values pattern".split(" ");

/** Bruin passes over a check that it does not know. */
const markUnknown = (check: unknown): unknown =>
  isRecord(check) && !checkNames.includes(String(check.name)) ? { name: UNKNOWN_CHECK } : check;

const columnCheck = z.discriminatedUnion("name", [
  z.object({ name: z.literal(UNKNOWN_CHECK), blocking }),
  z.object({ name: z.enum(["not_null", "unique", "positive", "non_negative", "negative", "relationships"]), blocking }),
  z.object({ name: z.enum(["min", "max"]), value: z.union([z.number(), z.string()]), blocking }),
  z.object({
    name: z.literal("accepted_values"),
    value: z.array(scalarText).min(1, "List at least one value."),
    blocking,
  }),
  z.object({ name: z.literal("pattern"), value: scalarText, blocking }),
]);

const ownColumn = z.object({
  name,
  type: z.string().optional(),
  precision: z.int().optional(),
  scale: z.int().optional(),
  length: z.int().optional(),
  collation: name.optional(),
  default: scalarText.optional(),
  source_column: name.optional(),
  mask: scalarText.optional(),
  description: scalarText.optional(),
  primary_key: flag.optional(),
  update_on_merge: flag.optional(),
  merge_sql: scalarText.optional(),
  foreign_key: z.object({ table: name, column: name }).optional(),
  checks: z.array(z.preprocess(markUnknown, columnCheck)).default([]),
});

/** `decimal` with a precision and a scale is `decimal(10, 2)`. */
function withSize(column: z.output<typeof ownColumn>): typeof column {
  const { type, precision, scale, length } = column;
  const size = (precision === undefined ? [length] : [precision, scale]).filter((each) => each !== undefined);
  return type && !type.includes("(") && size.length > 0 ? { ...column, type: `${type}(${size.join(", ")})` } : column;
}

/** A column that extends an attribute of the glossary may take its name from there. */
const column = z.preprocess(
  (written) =>
    isRecord(written) && written.extends ? { name: String(written.extends).split(".").at(-1), ...written } : written,
  ownColumn.transform(withSize),
);

const materialization = z
  .object({
    type: oneOf(["table", "view", "none"]),
    // Seeds and the assets of other platforms have strategies of their own.
    strategy: z.string().toLowerCase(),
    incremental_key: name,
    incremental_predicate: z.string(),
    time_granularity: oneOf(["date", "timestamp"]),
  })
  .partial();

const hooks = z.array(z.object({ query: z.string() }));

export const assetSchema = z
  .object({
    name,
    type: z.string(),
    enabled: z.union([flag, z.string().includes("{")]),
    run: z.string(),
    connection: name,
    description: scalarText,
    owner: scalarText,
    tags: z.array(scalarText),
    depends: z.preprocess(
      (written) => [written].flat(),
      z.array(z.union([name, z.object({ asset: name, uri: name, mode: oneOf(["full", "symbolic"]) }).partial()])),
    ),
    secrets: z.array(z.object({ key: name, inject_as: name.optional() })),
    extends: z.array(name),
    timeout: scalarText,
    start_date: scalarText,
    unit_tests: z.array(z.unknown()),
    materialization,
    full_refresh_restricted: flag,
    refresh_restricted: flag,
    interval_modifiers: z.object({ start: scalarText, end: scalarText }).partial(),
    hooks: z.object({ pre: hooks, post: hooks }).partial(),
    parameters: z.record(z.string(), z.unknown()),
    columns: z.array(column),
    custom_checks: z.array(
      z.object({ name, query: z.string(), value: scalarText.default("0"), count: z.int().optional(), blocking }),
    ),
  })
  .partial();

/** They schedule, document or deploy an asset. */
export const inertAssetKeys = `uri domains meta metadata image instance retries rerun_cooldown
  notifications routing tier connections snowflake athena bigquery clickhouse doris starrocks`.split(/\s+/);

export const variableTypes = ["string", "integer", "number", "boolean", "array", "object", "null"] as const;

const variable = z.object({
  type: z.union([z.enum(variableTypes), z.array(z.enum(variableTypes))]).optional(),
  enum: z.array(z.unknown()).optional(),
  minimum: z.number().optional(),
  maximum: z.number().optional(),
});

/** They are read first, since the other settings are rendered with them. */
export const variablesSchema = z
  .object({ variables: z.record(z.string(), variable), variants: z.record(z.string(), z.looseObject({})) })
  .partial();

export const pipelineSchema = z
  .object({
    name,
    start_date: scalarText,
    default_connections: z.record(z.string(), name),
    default: assetSchema,
  })
  .partial();

/** They schedule, document or deploy a pipeline, or serve Bruin's unit tests. */
export const inertPipelineKeys = `id tags domains meta owner schedule notifications catchup metadata_push retries
  rerun_cooldown concurrency max_active_steps agent fixtures`.split(/\s+/);

const duckdbConnection = z.object({
  name,
  path: z.string(),
  read_only: flag.optional(),
  lakehouse: z.unknown().optional(),
});

export const environmentSchema = z.object({
  schema_prefix: scalarText.optional(),
  connections: z.object({ duckdb: z.array(duckdbConnection).optional() }).optional(),
});

export type AssetSettings = z.output<typeof assetSchema>;
export type Column = z.output<typeof column>;
export type Variable = z.output<typeof variable>;

function withoutEmpties(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutEmpties);
  if (!isRecord(value)) return value;
  const filled = Object.entries(value).filter(([, item]) => item !== null && item !== "");
  return Object.fromEntries(filled.map(([key, item]) => [key, withoutEmpties(item)]));
}

/** To Bruin, a key that is left empty is one that is not there. */
export const settingsOf = <T>(schema: z.ZodType<T>, yaml: Yaml): T =>
  validate(schema, withValue(yaml, withoutEmpties(yaml.value) ?? {}));
