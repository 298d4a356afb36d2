/** What ingot makes of each type of asset. */
import { usageError } from "../../core/diagnostic.js";
import { unknownToLoader } from "./columns.js";
import type { Asset } from "./pipeline.js";
import { type Run, renderSetting } from "./render.js";

const known = /^(?:duckdb|spark|databricks)\.(sql|seed|source|sensor\.query|sensor\.table)$/;
export type Kind = "sql" | "seed" | "source" | "sensor.query" | "sensor.table" | "python";

/** Python and R files are what they are, whatever the pipeline's default type. */
export function typeOf({ settings, span, sql, python }: Asset): string {
  if (python) return "python";
  return /\.r$/i.test(span.file.path) ? "r" : (settings.type ?? (sql ? "duckdb.sql" : "empty"));
}

export const kindOf = (asset: Asset): Kind | undefined =>
  asset.python ? "python" : (known.exec(typeOf(asset))?.[1] as Kind | undefined);

export const returnsRows = ({ python, settings }: Asset): boolean =>
  python !== undefined && settings.materialization?.type === "table";

export const connectionOf = (asset: Asset): string | undefined =>
  typeOf(asset).startsWith("duckdb.") || returnsRows(asset)
    ? (asset.settings.connection ?? asset.pipeline.defaultConnection)
    : undefined;

export function isEnabled(run: Run, asset: Asset): boolean {
  const { enabled = true } = asset.settings;
  if (typeof enabled === "boolean") return enabled;
  const word = renderSetting(run, asset, "enabled").trim();
  if (/^(true|false)$/i.test(word)) return word.toLowerCase() === "true";
  const { span } = asset.placeOf("enabled");
  throw usageError({
    code: "bad-value",
    message: `enabled gives "${word}".`,
    help: "Make it give true or false.",
    span,
  });
}

const forLineage = `appsflyer.export.bq dbt dbt.test domo gooddata grafana looker looker_studio metabase modebi powerbi
  qliksense qlikview quicksight redash sisense superset tableau`.split(/\s+/);

/** Bruin itself runs nothing for it: it stands for a dashboard, or a table elsewhere, in the lineage. */
export function isPlaceholder(asset: Asset, connection: string | undefined): boolean {
  const type = typeOf(asset);
  if (type.endsWith(".source")) return obstacleTo(asset, connection) !== undefined;
  return type === "empty" || forLineage.includes(type);
}

function obstacleToSeed({ settings }: Asset): string | undefined {
  const { path, file_type: type = "csv" } = settings.parameters ?? {};
  const isForeign = /^[a-z]+:\/\/|\.(?:parquet|pq|json|jsonl|ndjson|avro)$/i.test(String(path));
  return type !== "csv" || isForeign ? "it is no local CSV file" : undefined;
}

/** Why ingot cannot run the asset on this connection, if it cannot. */
export function obstacleTo(asset: Asset, connection: string | undefined): string | undefined {
  const { settings } = asset;
  const [kind, own] = [kindOf(asset), connectionOf(asset)];
  if (!kind) return `it is of type ${typeOf(asset)}`;
  if (own && connection && own !== connection) return `it is on the connection ${own}, and this run on ${connection}`;
  const isLoaded = kind === "seed" || returnsRows(asset);
  const setting = isLoaded ? unknownToLoader(settings) : undefined;
  if (setting) return `it sets ${setting}`;
  if (settings.materialization?.strategy === "ddl" && settings.columns?.some(({ collation }) => collation))
    return "it declares a collation";
  if (settings.extends?.length && /^(merge|scd2|ddl)/.test(settings.materialization?.strategy ?? ""))
    return "its strategy needs the columns that it takes from the glossary";
  return kind === "seed" ? obstacleToSeed(asset) : undefined;
}
