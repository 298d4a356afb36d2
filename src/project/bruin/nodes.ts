/** Assets as models, seeds and sources. */
import { dirname, resolve } from "node:path";
import { failure, IngotError, type Span } from "../../core/diagnostic.js";
import type { Rendered } from "../../core/model/body.js";
import {
  type ColumnSpec,
  type Model,
  noAssumptions,
  type ProjectNode,
  type Strategy,
} from "../../core/model/project.js";
import { type TableName, tableName } from "../../core/relation.js";
import { didYouMean } from "../../core/suggest.js";
import { quoted } from "../../core/token.js";
import { badSettings } from "../findings.js";
import { spliced } from "../jinja/index.js";
import { readTableName } from "../names.js";
import { noteVariablesNamedIn } from "../python/access.js";
import { loadedName, loadedType } from "./columns.js";
import { kindOf, obstacleTo, returnsRows } from "./kinds.js";
import type { Asset } from "./pipeline.js";
import { assetTemplate, type Run } from "./render.js";
import { sensorOf } from "./sensors.js";
import { asScript, pythonStrategyOf, strategyOf } from "./strategies.js";
import type { Destination } from "./target.js";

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
  // What the pipeline's default depends on gets that default too.
  const isInherited = (each: Asset): boolean => each === asset && asset.pipeline.defaults.depends !== undefined;
  return [...reached].filter((each) => built.has(each) && !isInherited(each)).map(({ name }) => name);
}

/** A `ddl` asset has no query, so it gets one with its columns and no rows. */
function declaredShape({ settings, span }: Asset): Span {
  const items = (settings.columns ?? []).map(({ name, type }) => `CAST(NULL AS ${type}) AS ${quoted(name)}`);
  return spliced(span, [`SELECT ${items.join(", ")} WHERE false`]);
}

/** An asset that makes no table may have a name that none could have. */
function tableOf(asset: Asset, schema: string, makesTable: boolean): TableName {
  try {
    return readTableName(asset.name, asset.placeOf("name").span, schema);
  } catch (error) {
    if (makesTable || !(error instanceof IngotError)) throw error;
    return tableName(schema, asset.name);
  }
}

function columnsOf(asset: Asset): ColumnSpec[] {
  const isDeclared = asset.settings.materialization?.strategy === "ddl";
  return (asset.settings.columns ?? []).map((column, index) => {
    const { name, type, description, primary_key: primaryKey } = column;
    const { span } = asset.placeOf("columns", index, "name");
    return { name, type, description, primaryKey, span, ...(isDeclared && { default: column.default }) };
  });
}

function seedOf(run: Run, { name, span, settings }: Asset, columns: readonly ColumnSpec[]) {
  const file = settings.parameters?.path;
  if (typeof file !== "string")
    throw badSettings(span, `The seed ${name} names no file.`, "Add parameters: {path: file.csv}.");
  const isTyped = String(settings.parameters?.enforce_schema) !== "false";
  const rename = (written: string): string => loadedName(settings, written);
  return {
    path: resolve(run.options.root, dirname(span.file.path), file),
    rename,
    columns: columns.map(({ name, type, ...rest }) => ({
      ...rest,
      name: rename(name),
      type: isTyped && type ? loadedType(type) : undefined,
    })),
  };
}

const cannotRun = ({ name, span }: Asset, obstacle: string): Error =>
  failure({
    code: "unsupported-asset",
    message: `ingot cannot run ${name}: ${obstacle}.`,
    help: `Run it with Bruin first, and leave it out here with --exclude ${name}.`,
    span,
  });

/** One that ingot cannot run is a model that fails, so that its readers are skipped. */
export function nodeOf(run: Run, destination: Destination, asset: Asset, dependsOn: readonly string[]): ProjectNode {
  const { name, span, settings, python } = asset;
  const { description, owner, tags = [] } = settings;
  const { target, connection } = destination;
  const [kind, obstacle, columns] = [kindOf(asset), obstacleTo(asset, connection), columnsOf(asset)];
  const table = tableOf(asset, target.schema, !obstacle && (kind === "sql" || kind === "seed" || returnsRows(asset)));
  const described = { name, span, table, description, owner, tags, columns };
  const model = { ...described, kind: "model", assumptions: noAssumptions } as const;
  const working = (strategy: Strategy, render: () => Rendered): Model => ({
    ...model,
    strategy,
    body: { kind: "template", dependsOn, render: async () => render() },
  });
  if (obstacle) {
    return working(asScript, () => {
      throw cannotRun(asset, obstacle);
    });
  }
  // Bruin's columns document a source, and need be neither complete nor in DuckDB's types.
  if (kind === "source")
    return { ...described, kind, appendOnly: false, columns: columns.map((each) => ({ ...each, type: undefined })) };
  if (kind === "seed")
    return { ...described, kind, ...seedOf(run, asset, columns), inference: "native", ephemeral: false };
  if (kind === "sensor.query" || kind === "sensor.table")
    return working(asScript, sensorOf(run, target, asset, kind === "sensor.query" ? "query" : "table"));
  if (python) {
    noteVariablesNamedIn(python, run.options);
    return working(pythonStrategyOf(run, asset), () => ({
      sql: python,
      perform: async (context) =>
        (await import("./python.js")).runAsset(run, destination, { asset, code: python, table }, context),
    }));
  }
  const strategy = strategyOf(run, asset);
  const sql = strategy.kind === "load" && strategy.method.kind === "ddl" ? declaredShape(asset) : asset.sql;
  if (!sql)
    throw badSettings(
      span,
      `${name} has no SQL.`,
      "Put its definition at the top of a .sql file, or name one with run.",
    );
  return { ...model, strategy, body: assetTemplate(run, asset, table, sql, dependsOn) };
}
