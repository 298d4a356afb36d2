/** Where a Bruin project is built: a DuckDB connection of .bruin.yml, or a target of an ingot.yml beside it. */
import { dirname, join } from "node:path";
import { usageError } from "../../core/diagnostic.js";
import type { ReadOptions } from "../../core/model/reader.js";
import type { Target } from "../../core/model/target.js";
import { didYouMean } from "../../core/suggest.js";
import { firstExisting } from "../files.js";
import type { Findings } from "../findings.js";
import { databasePath, extraTargets, unknownTarget, withEnvironment } from "../targets.js";
import { keysOf, readYaml, type Yaml } from "../yaml.js";
import { environmentSchema, settingsOf } from "./schemas.js";

export interface Destination {
  readonly target: Target;
  /** The Bruin connection that the target is, if it is one. */
  readonly connection?: string | undefined;
  /** All those of the environment, by type. Python assets may ask for any. */
  readonly connections?: Yaml | undefined;
}

/** Bruin keeps the file at the top of the repository, which may be above the pipeline. */
function findConfig(folder: string): string | undefined {
  const name = firstExisting(folder, [".bruin.yml", ".bruin.yaml"]);
  if (name) return join(folder, name);
  return folder === dirname(folder) || firstExisting(folder, [".git"]) ? undefined : findConfig(dirname(folder));
}

const USUAL_DATABASE = "duckdb.db";

const duckdb = (name: string, database: string): Target => ({ type: "duckdb", name, schema: "main", database });

/** Bruin keeps .bruin.yml out of the repository. */
function withoutConfig(options: ReadOptions, extras: ReturnType<typeof extraTargets>, findings: Findings): Target {
  if (options.target !== undefined && extras.size > 0) throw unknownTarget(options.target, [...extras.keys()]);
  const read = extras.get("dev") ?? (extras.size === 1 ? [...extras.values()][0] : undefined);
  if (read) return read();
  if (extras.size > 0) throw unknownTarget("dev", [...extras.keys()]);
  if (options.database === undefined) {
    findings.warn({
      code: "no-target",
      message: `There is no .bruin.yml in or above ${options.root}, so tables go to ${USUAL_DATABASE}.`,
      help: "Add one with a duckdb connection, or name a DuckDB file with --database.",
    });
  }
  return duckdb(options.target ?? "default", databasePath(options.root, options.database ?? USUAL_DATABASE));
}

/** `wanted` is the connection that the assets name, if they do. */
export function destinationOf(options: ReadOptions, wanted: string | undefined, findings: Findings): Destination {
  const extras = extraTargets(options);
  const extra = extras.get(options.target ?? "");
  if (extra) return { target: extra() };
  const file = findConfig(options.root);
  if (!file) return { target: withoutConfig(options, extras, findings) };

  const config = readYaml(options, file);
  const environments = config.at("environments");
  const names = keysOf(environments);
  const name = options.target ?? String(config.at("default_environment").value ?? "default");
  if (!names.includes(name)) throw unknownTarget(name, [...names, ...extras.keys()], environments);
  const yaml = environments.at(name);
  const environment = settingsOf(environmentSchema, yaml);
  if (environment.schema_prefix) {
    throw usageError({
      code: "unsupported",
      message: "schema_prefix is not supported: the SQL would still name the tables without the prefix.",
      help: "Give this environment a DuckDB file of its own, and remove schema_prefix.",
      span: yaml.at("schema_prefix").keySpan,
    });
  }
  const connections = environment.connections?.duckdb?.map((each) => each.name) ?? [];
  const connection = wanted ?? (connections.length === 1 ? connections[0] : undefined) ?? "duckdb-default";
  const all = { connection, connections: yaml.at("connections") };
  if (options.database !== undefined)
    return { ...all, target: duckdb(name, databasePath(options.root, options.database)) };
  if (!connections.includes(connection)) {
    throw usageError({
      code: "no-target",
      message: `The environment ${name} has no duckdb connection named ${connection}.`,
      help: `${didYouMean(connection, connections)}Add it, or give the project Spark or Delta targets in an ingot.yml.`,
      span: yaml.at("connections").keySpan,
    });
  }
  const at = connections.indexOf(connection);
  const written = yaml.at("connections", "duckdb", at);
  const special = (["read_only", "lakehouse"] as const).find((key) => environment.connections?.duckdb?.[at]?.[key]);
  if (special) {
    throw usageError({
      code: "unsupported",
      message: `ingot cannot build in the connection ${connection}, which sets ${special}.`,
      help: "Use a connection to a plain DuckDB file, or name one with --database.",
      span: written.at(special).keySpan,
    });
  }
  const path = withEnvironment(written.at("path"), options.env);
  return { ...all, target: duckdb(name, databasePath(dirname(file), String(path.value))) };
}
