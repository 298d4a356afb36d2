/** Sources and seeds. */

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type * as z from "zod";
import { usageError, wholeFile } from "../../core/diagnostic.js";
import { DAY_MICROS, type Interval } from "../../core/interval.js";
import { isInS3, withS3Scheme } from "../../core/location.js";
import type { ProjectNode, Seed, Source } from "../../core/model/project.js";
import { type FileSet, literalGlob, type TableName } from "../../core/relation.js";
import { didYouMean } from "../../core/suggest.js";
import { findNamed } from "../../core/types.js";
import { badSettings } from "../findings.js";
import { readFolder, readLocation } from "../locations.js";
import { readTableName } from "../names.js";
import { withEnvironment } from "../targets.js";
import { isRecord, keysOf, validate, type Yaml } from "../yaml.js";
import { columnChecks, type Declared, readClock } from "./columns.js";
import { addressOf, type Config, inProjectFolder, tableOf } from "./config.js";
import { usableConnection } from "./connections.js";
import { type StoredColumn, seedSchema, sourceSchema, type Timeseries } from "./schemas.js";

const sourceMarks = ["columns", "description", "tags", "timeseries", "materialization"];

/** Whether YAML that may be another tool's is worth parsing. */
export const mayBeSource = (text: string): boolean =>
  new RegExp(`^(?:\\{|(?:${[...sourceMarks, "name", "path", "freshness"].join("|")})[ \\t]*:)`, "m").test(text);

/** `name`, `path` and the like are common keys, so alone they make a source only among the project's own files or keys. */
export function isSource(config: Config, file: string, yaml: Yaml): boolean {
  const keys = keysOf(yaml);
  if (keys.some((key) => sourceMarks.includes(key))) return true;
  const known = keys.filter((key) => Object.hasOwn(sourceSchema.shape, key));
  const located = ["name", "path", "connection", "freshness"].some((key) => known.includes(key));
  return located && (inProjectFolder(config, file) || known.length === keys.length);
}

function shapeOf(
  name: string,
  settings: { readonly columns?: StoredColumn[] | undefined; readonly timeseries?: Timeseries | undefined },
  yaml: Yaml,
): Pick<ProjectNode, "columns" | "clock"> & Pick<Declared, "checks"> {
  const declared = settings.columns ?? [];
  const columns = declared.map(({ name, type, description }, index) => {
    return { name, type, description, span: yaml.at("columns", index, "name").span };
  });
  const repeated = columns.find((column) => findNamed(columns, column.name) !== column);
  if (repeated) throw badSettings(repeated.span, `The column ${repeated.name} is listed twice.`, "Keep one of them.");
  const clock = settings.timeseries && readClock(settings.timeseries, (...key) => yaml.at("timeseries", ...key));
  if (clock && columns.length > 0 && columns.every(({ type }) => type) && !findNamed(columns, clock.column)) {
    const help = `${didYouMean(
      clock.column,
      columns.map(({ name }) => name),
    )}Name one of them, or list it too.`;
    throw badSettings(clock.span, `The partition column ${clock.column} is not among the columns.`, help);
  }
  const checks = declared.flatMap((column, index) =>
    columnChecks(name, column.name, column.tests ?? [], yaml.at("columns", index, "tests")),
  );
  return { columns, clock, checks };
}

function namedTable(config: Config, yaml: Yaml, schema = config.target.schema): TableName | undefined {
  const place = withEnvironment(isRecord(yaml.value) ? yaml.at(config.target.name) : yaml, config.options.env);
  return typeof place.value === "string" ? readTableName(place.value, place.span, schema) : undefined;
}

function foreignOf(config: Config, yaml: Yaml, source: string, clock: string | undefined): Source["foreign"] {
  const { value: connection, span } = yaml.at("connection");
  if (typeof connection !== "string") return undefined;
  const stray = ["path", "format", "delimiter"].find((key) => keysOf(yaml).includes(key));
  if (stray)
    throw badSettings(
      yaml.at(stray).keySpan,
      `${stray} is for files, and this source has a connection.`,
      "Keep one of the two.",
    );
  const { system } = usableConnection(config.connections, connection, config.target, span);
  const table = namedTable(config, yaml.at("name"), system === "postgres" ? "public" : "main");
  if (table && table.catalog === undefined) return { kind: "foreign", source, connection, system, table, clock };
  const message = `The source must name its table in connection ${connection}.`;
  throw badSettings(table ? yaml.at("name").span : span, message, "Write name: schema.table, without a database.");
}

const formats: Readonly<Record<string, FileSet["format"]>> = {
  parquet: "parquet",
  pq: "parquet",
  csv: "csv",
  tsv: "csv",
  json: "json",
  jsonl: "json",
  ndjson: "json",
};

function formatOf(root: string, path: string): FileSet["format"] | undefined {
  const isThere = (name: string): boolean => !isInS3(withS3Scheme(path)) && existsSync(resolve(root, path, name));
  if (isThere("_delta_log")) return "delta";
  const extension = /\.(parquet|pq|csv|tsv|json|jsonl|ndjson)(?:\.gz|\.zst)?$/i.exec(path)?.[1];
  if (extension) return formats[extension.toLowerCase()];
  // A Delta table may be written after the project is read.
  return /[*?[]/.test(path) || isThere("") ? undefined : "delta";
}

function filesOf(
  { options }: Config,
  yaml: Yaml,
  declared: { readonly format?: FileSet["format"] | undefined; readonly delimiter?: string | undefined },
): Source["files"] {
  const { value: path, span } = withEnvironment(yaml, options.env);
  if (typeof path !== "string") return undefined;
  const format = declared.format ?? formatOf(options.root, path);
  if (!format) {
    const help = "End it with the files' extension, as in data/**/*.parquet, or add format: parquet, csv or json.";
    throw badSettings(span, `The path ${path} does not show the format of its files.`, help);
  }
  // Only what the user wrote is a pattern: the project's own folder may have brackets in its name.
  const location =
    format === "delta" ? readFolder(options.root, path, span) : readLocation(literalGlob(options.root), path, span);
  return { kind: "files", format, path: location, delimiter: declared.delimiter };
}

function locationOf(yaml: Yaml): string | undefined {
  const keys = keysOf(yaml).includes("connection") ? ["connection", "name"] : ["path", "format", "delimiter"];
  const values = keys.map((key) => yaml.at(key).value);
  return typeof values[0] === "string" ? JSON.stringify(values) : undefined;
}

const roughMicros = ({ months, micros }: Interval): number => months * 30 * DAY_MICROS + micros;

/** Its mistakes exit 2, so that a monitor can tell them from a late source. */
function freshnessOf(
  written: z.output<typeof sourceSchema>["freshness"],
  yaml: Yaml,
  clock: Source["clock"],
): Source["freshness"] {
  if (!written) return undefined;
  const { column = clock?.column, warn_after: warnAfter, error_after: errorAfter } = written;
  if (column === undefined) {
    const help =
      "Add the column that says when a row arrived, as in column: updated_at, or give the source a timeseries.";
    throw usageError({ code: "bad-settings", message: "freshness has no column.", help, span: yaml.keySpan });
  }
  if (warnAfter && errorAfter && roughMicros(warnAfter) > roughMicros(errorAfter)) {
    const message = "warn_after is longer than error_after, so it would never warn.";
    const help = "Swap them, or remove warn_after.";
    throw usageError({ code: "bad-settings", message, help, span: yaml.at("warn_after").span });
  }
  const span = (written.column === undefined && clock?.span) || yaml.at("column").span;
  return { span: yaml.keySpan, loadedAt: { kind: "column", column, span }, warnAfter, errorAfter };
}

const changesAreFound = "ingot finds late and changed rows by itself.";
const unusedSourceKeys = {
  source_lateness: changesAreFound,
  watermark: changesAreFound,
  ...Object.fromEntries(
    ["lateness", "redelivery", "retractions", "ordered", "delta_identity"].map((key) => [
      `mutation_profile.${key}`,
      changesAreFound,
    ]),
  ),
  unique_key: "To check a key, give its column tests: [unique].",
  referential_integrity: "To check it, give the column a relationships test.",
};
const retentionNeedsClock = { retention: "Rows expire by partition, so give the source a timeseries." };

export function readSource(config: Config, file: string, yaml: Yaml): Declared<Source> {
  const settings = validate(sourceSchema, yaml);
  const name = addressOf(config, file);
  const { checks, ...shape } = shapeOf(name, settings, yaml);
  const { mutation_profile: written, changes_within: changesWithin, description, owner, tags = [] } = settings;
  const profile = typeof written === "string" ? { kind: written, key_recurrence: undefined } : written;
  if (changesWithin && !shape.clock) {
    throw badSettings(
      yaml.at("changes_within").keySpan,
      "changes_within needs a clock.",
      "Give the source a timeseries.",
    );
  }
  config.findings.unused(yaml, { ...unusedSourceKeys, ...(!shape.clock && retentionNeedsClock) });
  const foreign = foreignOf(config, yaml, name, shape.clock?.column);
  const node: Source = {
    ...{ kind: "source", name, description, owner, tags, changesWithin, ...shape },
    span: yaml.span,
    table: (foreign ? undefined : namedTable(config, yaml.at("name"))) ?? tableOf(config, name),
    foreign,
    location: locationOf(yaml),
    files: filesOf(config, yaml.at("path"), settings),
    appendOnly: settings.append_only ?? profile?.kind === "append_only",
    freshness: freshnessOf(settings.freshness, yaml.at("freshness"), shape.clock),
    retention: shape.clock && settings.retention,
    keyRecurrence: profile?.key_recurrence,
  };
  return { node, checks };
}

export function readSeed(config: Config, file: string, sidecar: Yaml | undefined): Declared<Seed> {
  const name = addressOf(config, file);
  const settings = sidecar ? validate(seedSchema, sidecar) : {};
  const { checks, ...shape } = sidecar ? shapeOf(name, settings, sidecar) : { checks: [], columns: [] };
  const required = (settings.columns ?? []).flatMap(({ name: column, nullable, tests }, index) =>
    sidecar && nullable === false && !tests?.includes("not_null")
      ? columnChecks(name, column, ["not_null"], sidecar.at("columns", index, "nullable"))
      : [],
  );
  const { description, owner, tags = [], delimiter } = settings;
  const node: Seed = {
    ...{ kind: "seed", name, description, owner, tags, delimiter, inference: "native", ...shape },
    span: wholeFile(file, ""),
    table: tableOf(config, name),
    path: resolve(config.options.root, file),
    ephemeral: settings.materialization === "ephemeral",
  };
  return { node, checks: [...checks, ...required] };
}
