/** dbt-duckdb's `external` materialization: the table is written to a file, and a view of that takes its place. */
import { posix, resolve } from "node:path";
import { textLiteral } from "../../core/token.js";
import { type Environment, isAbsent, own, renderTemplate, str } from "../jinja/index.js";
import type { Connection } from "./adapter.js";
import { templateAt } from "./builtins.js";
import { badSetting, textAt, textMapAt } from "./config.js";
import type { Manifest } from "./manifest.js";
import { refuseInputs } from "./own-inputs.js";
import { isRemote } from "./profile.js";
import { Relation, tableAt } from "./relation.js";
import { isEphemeral, type Resource, uniqueId } from "./resource.js";
import { formats } from "./sources.js";

/** The name by which a reader takes a writer's option. */
const readNames: Readonly<Record<string, string>> = {
  ...{ delimiter: "delim", sep: "delim", null: "nullstr" },
  ...{ date_format: "dateformat", timestamp_format: "timestampformat" },
};
const csvOptions = ["delim", "quote", "escape", "nullstr", "dateformat", "timestampformat"];
const readName = (key: string): string => own(readNames, key.toLowerCase()) ?? key.toLowerCase();

const isLiteral = (text: string): boolean => /^'.*'$/s.test(text);

function optionText(key: string, value: string): string {
  if (key === "partition_by") return value.startsWith("(") ? value : `(${value})`;
  const isSql = csvOptions.includes(readName(key)) ? isLiteral(value) : /^(\w+|\*|['({[].*)$/s.test(value);
  return isSql ? value : textLiteral(value);
}

/** Where an external model's rows go, and the options of the COPY that puts them there. */
interface Export {
  readonly place: string;
  readonly format: string;
  readonly options: ReadonlyMap<string, string>;
}

function writeOptions({ config, span }: Resource, render: (text: string) => string): Map<string, string> {
  const listed = config.get("options")?.value;
  if (!isAbsent(listed) && !(listed instanceof Map)) throw badSetting(config, "options", span, "a dictionary");
  const given = { format: textAt(config, "format"), delimiter: textAt(config, "delimiter") };
  return new Map(
    [...Object.entries(textMapAt(config, "options")), ...Object.entries(given)].flatMap(([key, value]) =>
      value === undefined ? [] : [[key.toLowerCase(), render(value)] as const],
    ),
  );
}

const compressions: Readonly<Record<string, string>> = { ".gz": "gzip", ".zst": "zstd" };

function exportOf({ site }: Manifest, resource: Resource, environment: Environment): Export {
  const { config, span, location } = resource;
  const render = (text: string): string => renderTemplate(templateAt(text, span), environment);
  const options = writeOptions(resource, render);
  const suffix = options.has("partition_by") ? "" : `.${options.get("format") ?? "parquet"}`;
  const path = render(textAt(config, "location") ?? `${site.profile.externalRoot}/${location.identifier}${suffix}`);
  const compression = own(compressions, posix.extname(path).toLowerCase());
  const extension = posix.extname((compression ? posix.parse(path).name : path).toLowerCase()).slice(1);
  if (!options.has("format")) {
    options.set("format", own(formats, extension) ?? (options.has("delimiter") ? "csv" : "parquet"));
    if (compression && !options.has("compression")) options.set("compression", compression);
  }
  const format = options.get("format")?.replaceAll("'", "").toLowerCase() ?? "";
  if (!["parquet", "csv", "json"].includes(format))
    throw badSetting(config, config.has("format") ? "format" : "options", span, "a format of parquet, csv or json");
  return { place: isRemote(path) ? path : resolve(site.options.root, path), format, options };
}

/** The file, or the pattern of the files in its folder. */
function filesOf({ place, format, options }: Export): string {
  const folders = options.get("partition_by")?.split(",").length ?? 0;
  const isSpread = folders > 0 || /^(true|1)$/i.test(options.get("per_thread_output") ?? "");
  const extension = options.get("file_extension")?.replaceAll("'", "") ?? format;
  return isSpread ? `${place}${"/*".repeat(folders + 1)}.${extension}*` : place;
}

/** Reads back what was written. The model's own options win. `names` are the columns, for a file with no header. */
function readSql({ config }: Resource, exported: Export, names: readonly string[]): string {
  const { format, options: written } = exported;
  const shared = format === "parquet" ? [] : ["compression", ...(format === "csv" ? csvOptions : [])];
  const options = new Map(
    [...written]
      .filter(([key]) => shared.includes(readName(key)))
      .map(([key, value]) => [readName(key), isLiteral(value) ? value : textLiteral(value)]),
  );
  const given = config.get(`${format}_read_options`)?.value;
  for (const [key, value] of given instanceof Map ? given : [])
    options.set(readName(str(key)), typeof value === "string" ? textLiteral(value) : str(value));
  if (/^(false|0)$/i.test(written.get("header") ?? "") && !options.has("header")) {
    options.set("header", "false");
    // The columns of the folders are not in the files.
    const parts = (written.get("partition_by") ?? "").toLowerCase().split(/[\s(),"]+/);
    const held = names.filter((name) => !parts.includes(name.toLowerCase()));
    if (held.length > 0 && !["names", "column_names", "columns"].some((key) => options.has(key)))
      options.set("names", `[${held.map(textLiteral).join(", ")}]`);
  }
  const settings = [...options].map(([key, value]) => `, ${key} = ${value}`).join("");
  return `from read_${format}(${textLiteral(filesOf(exported))}${settings})`;
}

export function exportStatements(
  resource: Resource,
  manifest: Manifest,
  environment: Environment,
  { context, wait }: Connection,
): string[] {
  const exported = exportOf(manifest, resource, environment);
  const { place, format, options } = exported;
  refuseInputs(manifest, resource, place);
  const table = str(new Relation(resource.location));
  const written = [...options].map(([key, value]) => `${key} ${optionText(key, value)}`);
  const copy = `copy ${table} to ${textLiteral(place)} (${written.join(", ")})`;
  const { columns, rows } = wait(() => context.query(`from ${table} limit 1`));
  // Without rows, only a single Parquet file holds the table's columns. Otherwise the table stays.
  if (rows.length === 0 && (format !== "parquet" || filesOf(exported) !== place)) return [copy];
  const names = columns.map(({ name }) => name);
  return [copy, `drop table ${table}`, `create view ${table} as ${readSql(resource, exported, names)}`];
}

/**
 * `register_upstream_external_models`: a view for each external model that the run reads and does not build. A database
 * in memory gets one for every such model that has files, since tests read them too.
 */
export function registerExternal(
  manifest: Manifest,
  selected: readonly string[],
  environmentOf: (resource: Resource) => Environment,
  { context, wait }: Connection,
): void {
  const { resources, parents, site } = manifest;
  const isSelected = (resource: Resource): boolean => selected.includes(uniqueId(resource));
  const read = new Set(resources.filter(isSelected).flatMap((resource) => parents(resource)));
  for (const resource of read) if (isEphemeral(resource)) for (const parent of parents(resource)) read.add(parent);
  const inMemory = "database" in site.profile.target && site.profile.target.database === ":memory:";
  const query = (sql: string) => wait(() => context.query(sql));
  for (const resource of resources) {
    const { config, location } = resource;
    if (textAt(config, "materialized") !== "external" || isSelected(resource) || !(inMemory || read.has(resource)))
      continue;
    if (wait(() => context.describe(tableAt(location, site.profile.home ?? "")))) continue;
    const exported = exportOf(manifest, resource, environmentOf(resource));
    if (
      isRemote(exported.place)
        ? !read.has(resource)
        : query(`from glob(${textLiteral(filesOf(exported))}) limit 1`).rows.length === 0
    )
      continue;
    const [schema, view] = [{ ...location, identifier: undefined }, location].map((each) => str(new Relation(each)));
    query(`create schema if not exists ${schema}; create view ${view} as ${readSql(resource, exported, [])}`);
  }
}
