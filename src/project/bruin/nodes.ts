/** Assets as models, seeds and sources, and which of them ingot leaves out. */
import { dirname, resolve } from "node:path";
import { failure, type Span } from "../../core/diagnostic.js";
import { noAssumptions, type ProjectNode } from "../../core/model/project.js";
import type { Target } from "../../core/model/target.js";
import { didYouMean } from "../../core/suggest.js";
import { quoted } from "../../core/token.js";
import { badSettings } from "../findings.js";
import { own, spliced } from "../jinja/index.js";
import { readTableName } from "../names.js";
import type { Asset } from "./pipeline.js";
import { assetTemplate, type Run, renderSetting } from "./render.js";
import { strategyOf } from "./strategies.js";

const platforms = ["duckdb", "spark", "databricks"];
const kinds = new Map<string, ProjectNode["kind"]>(
  platforms.flatMap((platform) => [
    [`${platform}.sql`, "model"],
    [`${platform}.seed`, "seed"],
    [`${platform}.source`, "source"],
  ]),
);

/** Python and R files are what they are, whatever the pipeline's default type. */
export function typeOf({ settings, span, sql }: Asset): string {
  if (/\.(?:py|r)$/i.test(span.file.path)) return span.file.path.toLowerCase().endsWith(".py") ? "python" : "r";
  return settings.type ?? (sql ? "duckdb.sql" : "empty");
}

export const connectionOf = (asset: Asset): string | undefined =>
  typeOf(asset).startsWith("duckdb.") ? (asset.settings.connection ?? asset.pipeline.defaultConnection) : undefined;

/** Why ingot does not build the asset on this connection, if it does not. */
export function reasonToLeaveOut(run: Run, asset: Asset, connection: string | undefined): string | undefined {
  const kind = kinds.get(typeOf(asset));
  const own = connectionOf(asset);
  const { enabled } = asset.settings;
  if (typeof enabled === "string" ? /^\s*false\s*$/i.test(renderSetting(run, asset, "enabled")) : enabled === false)
    return "it is not enabled";
  if (!kind) return `it is of type ${typeOf(asset)}`;
  if (own && connection && own !== connection) return `it is on the connection ${own}, and this run on ${connection}`;
  const foreignSeed = /^[a-z]+:\/\/|\.(?:parquet|pq|json|jsonl|ndjson|avro)$/i;
  return kind === "seed" && foreignSeed.test(String(asset.settings.parameters?.path))
    ? "it is no local CSV file"
    : undefined;
}

/** The built assets that must finish first, seen through those that are left out. `all` is by name in lower case. */
export function dependenciesOf(asset: Asset, all: ReadonlyMap<string, Asset>, built: ReadonlySet<Asset>): string[] {
  const direct = (of: Asset): Asset[] =>
    (of.settings.depends ?? []).flatMap((entry, index) => {
      const name = typeof entry === "string" ? entry : entry.mode === "symbolic" ? undefined : entry.asset;
      const found = name === undefined ? [] : all.get(name.toLowerCase());
      if (found) return found;
      throw failure({
        code: "unknown-input",
        message: `${of.name} depends on ${name}, and there is no such asset.`,
        help: `${didYouMean(String(name), all.keys())}List only assets here; a table from elsewhere needs no entry.`,
        span: of.placeOf("depends", index).span,
      });
    });
  const reached = new Set(direct(asset));
  for (const each of reached) if (!built.has(each)) for (const further of direct(each)) reached.add(further);
  return [...reached].filter((each) => built.has(each)).map(({ name }) => name);
}

/** A `ddl` asset has no query, so it gets one with its columns and no rows. */
function declaredShape({ settings, span }: Asset): Span {
  const items = (settings.columns ?? []).map(({ name, type }) => `CAST(NULL AS ${type}) AS ${quoted(name)}`);
  return spliced(span, [`SELECT ${items.join(", ")} WHERE false`]);
}

/** Bruin's loader has one size of number, and takes other engines' names. */
const seedTypes = { float: "DOUBLE", float64: "DOUBLE", number: "DOUBLE", int: "BIGINT", integer: "BIGINT" };

/** Bruin's loader renames a seed's columns: `LocationID` is `location_id`. Letters of any alphabet are kept. */
const snakeCase = (name: string): string =>
  name
    .trim()
    .replace(/([^_])([A-Z][a-z])/g, "$1_$2")
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .replace(/[^\p{L}\p{M}\p{N}]+/gu, "_")
    .replace(/^(?=\d)/, "_")
    .toLowerCase();

export function nodeOf(run: Run, target: Target, asset: Asset, dependsOn: readonly string[]): ProjectNode {
  const { name, span, settings } = asset;
  const { description, owner, tags = [] } = settings;
  const columns = (settings.columns ?? []).map(({ name, type, description, primary_key: primaryKey }, index) => {
    return { name, type, description, primaryKey, span: asset.placeOf("columns", index, "name").span };
  });
  const table = readTableName(name, asset.placeOf("name").span, target.schema);
  const described = { name, span, table, description, owner, tags, columns };
  const kind = kinds.get(typeOf(asset));
  // Bruin's columns document a source, and need be neither complete nor in DuckDB's types.
  if (kind === "source")
    return { ...described, kind, appendOnly: false, columns: columns.map((each) => ({ ...each, type: undefined })) };
  if (kind === "seed") {
    const file = settings.parameters?.path;
    if (typeof file !== "string")
      throw badSettings(span, `The seed ${name} names no file.`, "Add parameters: {path: file.csv}.");
    const path = resolve(run.options.root, dirname(span.file.path), file);
    const isTyped = String(settings.parameters?.enforce_schema) !== "false";
    const loaded = columns.map(({ name, type, ...rest }) => ({
      ...rest,
      name: snakeCase(name),
      type: isTyped && type ? (own(seedTypes, type.toLowerCase()) ?? type) : undefined,
    }));
    return { ...described, kind, path, columns: loaded, rename: snakeCase, inference: "native", ephemeral: false };
  }
  const strategy = strategyOf(run, asset);
  const sql = strategy.kind === "load" && strategy.method.kind === "ddl" ? declaredShape(asset) : asset.sql;
  if (!sql)
    throw badSettings(
      span,
      `${name} has no SQL.`,
      "Put its definition at the top of a .sql file, or name one with run.",
    );
  return {
    ...described,
    kind: "model",
    strategy,
    assumptions: noAssumptions,
    body: assetTemplate(run, asset, table, sql, dependsOn),
  };
}
