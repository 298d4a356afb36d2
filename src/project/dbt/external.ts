/** dbt-duckdb's `external` materialization: the table is written to a file, and a view of that takes its place. */
import { posix, resolve } from "node:path";
import { textLiteral } from "../../core/token.js";
import { type Environment, own, renderTemplate, str } from "../jinja/index.js";
import type { Connection } from "./adapter.js";
import { templateAt } from "./builtins.js";
import { textAt, textMapAt } from "./config.js";
import type { Manifest } from "./manifest.js";
import { refuseInputs } from "./own-inputs.js";
import { isRemote } from "./profile.js";
import { Relation } from "./relation.js";
import type { Resource } from "./resource.js";
import { formats } from "./sources.js";

const readNames: Readonly<Record<string, string>> = { delimiter: "delim", sep: "delim", null: "nullstr" };

function optionText(key: string, value: string): string {
  if (key === "partition_by") return value.startsWith("(") ? value : `(${value})`;
  return /^(\w+|['({[].*)$/s.test(value) && !["delimiter", "quote", "escape", "null"].includes(key)
    ? value
    : textLiteral(value);
}

/** The options that read back what was written with `written`. The model's own come last, and win. */
function readOptions({ config }: Resource, format: string, written: ReadonlyMap<string, string>): string {
  const shared =
    format === "csv"
      ? ["delimiter", "quote", "escape", "null", "compression"]
      : format === "json"
        ? ["compression"]
        : [];
  const options = new Map(
    shared.flatMap((key) => {
      const value = written.get(key)?.replace(/^'(.*)'$/s, "$1");
      return value === undefined ? [] : [[readNames[key] ?? key, textLiteral(value)] as const];
    }),
  );
  const own = config.get(`${format}_read_options`)?.value;
  for (const [key, value] of own instanceof Map ? own : [])
    options.set(readNames[str(key)] ?? str(key), typeof value === "string" ? textLiteral(value) : str(value));
  return [...options].map(([key, value]) => `, ${key} = ${value}`).join("");
}

export function exportStatements(
  resource: Resource,
  manifest: Manifest,
  environment: Environment,
  { context, wait }: Connection,
): string[] {
  const { config, span, location } = resource;
  const {
    profile,
    options: { root },
  } = manifest.site;
  const render = (text: string): string => renderTemplate(templateAt(text, span), environment);
  const given = { format: textAt(config, "format"), delimiter: textAt(config, "delimiter") };
  const options = new Map(
    [...Object.entries(textMapAt(config, "options")), ...Object.entries(given)].flatMap(([key, value]) =>
      value === undefined ? [] : [[key.toLowerCase(), render(value)] as const],
    ),
  );
  const suffix = options.has("partition_by") ? "" : `.${options.get("format") ?? "parquet"}`;
  const path = render(textAt(config, "location") ?? `${profile.externalRoot}/${location.identifier}${suffix}`);
  const extension = posix
    .extname(path.replace(/\.(gz|zst)$/i, ""))
    .slice(1)
    .toLowerCase();
  const implied = own(formats, extension) ?? (options.has("delimiter") ? "csv" : "parquet");
  if (!options.has("format")) options.set("format", implied);
  const written = [...options].map(([key, value]) => `${key} ${optionText(key, value)}`);
  const [table, place] = [str(new Relation(location)), isRemote(path) ? path : resolve(root, path)];
  refuseInputs(manifest, resource, place);
  const copy = `copy ${table} to ${textLiteral(place)} (${written.join(", ")})`;

  const format = options.get("format")?.toLowerCase() ?? "";
  const folders = options.get("partition_by")?.split(",").length ?? 0;
  const isSpread = folders > 0 || /^true$/i.test(options.get("per_thread_output") ?? "");
  // Such files do not hold the table's columns, so it stays.
  const isHeadless = /^(false|0)$/i.test(options.get("header") ?? "");
  if (isHeadless || wait(() => context.query(`from ${table} limit 1`)).rows.length === 0) return [copy];
  const files = isSpread ? `${place}${"/*".repeat(folders + 1)}.${format}*` : place;
  const read = `read_${format}(${textLiteral(files)}${readOptions(resource, format, options)})`;
  return [copy, `drop table ${table}`, `create view ${table} as from ${read}`];
}
