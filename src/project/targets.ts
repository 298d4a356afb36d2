/** The `targets` of ingot.yml, which may also stand beside another tool's project file. */

import { resolve } from "node:path";
import * as z from "zod";
import { usageError } from "../core/diagnostic.js";
import type { Folder, ReadOptions } from "../core/model/reader.js";
import type { Target } from "../core/model/target.js";
import { changesResults } from "../core/plan/basis.js";
import { didYouMean } from "../core/suggest.js";
import { firstExisting } from "./files.js";
import { readFolder } from "./locations.js";
import { sparkAddress } from "./spark-address.js";
import { keysOf, mapStrings, readYaml, validate, withValue, type Yaml } from "./yaml.js";

export const projectFileNames = ["ingot.yml", "ingot.yaml", "smelt.yml", "smelt.yaml"] as const;

const reference = /\$(?:\$|\{(\w+)\})/g;

/** The environment variables that a text names. */
export const namesIn = (text: string): string[] => [...text.matchAll(reference)].flatMap(([, name]) => name ?? []);

/** Fills in each `${NAME}` from the environment. `$$` is a dollar sign. */
export const withEnvironment = (yaml: Yaml, env: ReadOptions["env"]): Yaml =>
  mapStrings(yaml, (text, place) =>
    text.replace(reference, (_, name: string | undefined) => {
      if (name === undefined) return "$";
      const value = env[name];
      if (typeof value === "string") return value;
      throw usageError({
        code: "unset-variable",
        message: `The environment variable ${name} is not set.`,
        help: "Set it, or write $$ for a dollar sign.",
        span: place.span,
      });
    }),
  );

const name = z.string().min(1, "It cannot be empty.");
export const scalarText = z.union([z.string(), z.number(), z.boolean()]).transform(String);
// What comes from the environment is text.
const numeric = z.union([z.number(), z.string().transform(Number)]);
const toggle = z.union([z.boolean(), z.enum(["true", "false"]).transform((text) => text === "true")]);
const seconds = numeric.refine((value) => value > 0, "Give a number of seconds above 0.");
const port = numeric.refine(
  (value) => Number.isInteger(value) && value > 0 && value < 65_536,
  "Give a port from 1 to 65535.",
);
const settings = z.record(z.string(), scalarText).optional().describe("DuckDB settings, each applied with SET.");

const duckdb = z.strictObject({
  type: z.literal("duckdb"),
  database: name.describe("The database file, from the project's folder."),
  publish: name.optional().describe("A read-only copy of the database, which readers can keep open during a run."),
  schema: name.default("main"),
  settings,
});

const spark = z.strictObject({
  type: z.literal("spark"),
  host: name.optional().describe("The host of a Thrift or Spark Connect server."),
  port: port.optional().describe("10000 by default, or 15002 for Spark Connect."),
  connect_url: name.optional().describe("A Spark Connect URL, sc://host:port/;name=value, in place of host and port."),
  schema: name.default("default"),
  catalog: name.optional(),
  transport: z
    .enum(["tcp", "binary", "http", "connect"])
    .optional()
    .describe("Thrift over tcp (the default) or http, or Spark Connect."),
  http_path: name.optional(),
  tls: z
    .union([toggle, z.strictObject({ ca: name.optional().describe("A PEM file of certificates to trust.") })])
    .optional(),
  user: scalarText.optional(),
  password: scalarText.optional(),
  token: scalarText.optional(),
  staging: name.optional().describe("A folder that both ingot and the server can see, for loading through Parquet."),
  connect_timeout: seconds.optional(),
  query_timeout: seconds.optional(),
  format: z.literal("delta").optional(),
  warehouse: name.optional().describe("Not used: the server decides where tables are stored."),
});

const delta = z.strictObject({
  type: z.literal("delta"),
  path: name.describe("The folder that holds <schema>/<table>: from the project's folder, or s3://bucket/key."),
  schema: name.default("main"),
  settings,
});

export const targetSchema = z.discriminatedUnion("type", [duckdb, spark, delta]);

/** Partitions, and the rows that every target must agree on, are in UTC and the Gregorian calendar. */
const fixedSettings = new Map([
  [
    "timezone",
    {
      allowed: /^(etc\/)?(utc|uct|gmt|zulu|universal)$/i,
      instead: "write `column AT TIME ZONE 'Europe/Paris'` where a model needs local time",
    },
  ],
  ["calendar", { allowed: /^gregorian$/i, instead: "look up the dates of another calendar in a seed" }],
]);

function refuseOtherClocks(yaml: Yaml, settings: Readonly<Record<string, string>> = {}): void {
  for (const [key, value] of Object.entries(settings)) {
    const fixed = fixedSettings.get(key.toLowerCase());
    if (!fixed || fixed.allowed.test(value)) continue;
    throw usageError({
      code: "time-zone",
      message: `A target cannot set ${key} to ${value}: models run in the time zone UTC and the Gregorian calendar.`,
      help: `Remove the setting, and ${fixed.instead}.`,
      span: yaml.at("settings", key).keySpan,
    });
  }
}

/** A DuckDB file's absolute path, or `:memory:`. */
export const databasePath = (root: string, database: string): string =>
  database === ":memory:" ? database : resolve(root, database);

/** The absolute path of a target's copy for readers. */
function readPublish(root: string, database: string, written: string, { span }: Yaml): string {
  const copy = resolve(root, written);
  const refuse = (message: string, help: string): Error => usageError({ code: "bad-value", message, help, span });
  const example = "Name another file, such as readers.duckdb.";
  if (process.platform === "win32")
    throw refuse("Windows cannot replace a file that a reader has open.", "Remove publish, or use a delta target.");
  if (database === ":memory:") throw refuse("A database in memory has no file to publish.", "Give database a path.");
  if (written === ":memory:" || /^\w{2,}:\/\/|\/$/.test(written))
    throw refuse("publish takes the path of a local file.", example);
  if (copy === database || copy.startsWith(`${database}.wal`) || database === `${copy}.wal`)
    throw refuse("The published copy cannot be the database itself, or its log.", example);
  return copy;
}

/** One entry of `targets`. Paths start at the project's folder. */
export function readTarget(name: string, yaml: Yaml, { root, env, database, secrets }: ReadOptions): Target {
  for (const each of namesIn(JSON.stringify(yaml.value ?? ""))) secrets?.note(each, env[each]);
  const target = validate(targetSchema, withEnvironment(yaml, env));
  const { schema } = target;
  if (target.type !== "spark") refuseOtherClocks(yaml, target.settings);
  if (target.type === "duckdb") {
    const [own, used] = [databasePath(root, target.database), databasePath(root, database ?? target.database)];
    const publish = target.publish && readPublish(root, own, target.publish, yaml.at("publish"));
    // What is built in another file must not reach the readers of the target's own.
    return { ...target, name, database: used, publish: used === own ? publish : undefined };
  }
  if (database !== undefined) {
    throw usageError({
      code: "bad-arguments",
      message: `--database replaces a DuckDB file, and ${name} is a ${target.type} target.`,
      help: "Leave out --database, or choose a duckdb target with --target.",
    });
  }
  if (target.type === "delta") return { ...target, name, path: readFolder(root, target.path, yaml.at("path").span) };
  const { catalog, password, staging } = target;
  const address = sparkAddress(target, yaml, (path) => resolve(root, path));
  // The variable that holds a URL need not have a secret's name.
  if (target.connect_url) secrets?.note("connect_url", { ...address.headers, token: address.token });
  return {
    ...{ type: "spark", name, schema, catalog, password, ...address },
    httpPath: target.http_path,
    staging: staging && resolve(root, staging),
    connectTimeoutSeconds: target.connect_timeout,
    queryTimeoutSeconds: target.query_timeout,
  };
}

export const unknownTarget = (name: string, known: readonly string[], place?: Yaml): Error =>
  usageError({
    code: "unknown-target",
    message: `There is no target named ${name}.`,
    help: known.length
      ? `${didYouMean(name, known)}Choose one of ${known.join(", ")} with --target.`
      : "Add one to ingot.yml, such as `targets: {dev: {type: duckdb, database: dev.duckdb}}`.",
    span: place?.keySpan,
  });

/** All of an entry that decides what is built, and nothing by which it could be reached. */
function unreachedTarget(
  name: string,
  yaml: Yaml,
  described: NonNullable<ReadOptions["described"]>,
  env: ReadOptions["env"],
): Target {
  const written = (key: "schema" | "catalog"): unknown => {
    const { value } = yaml.at(key);
    return namesIn(String(value)).length > 0 ? described[key] : withEnvironment(yaml.at(key), env).value;
  };
  const settings = keysOf(yaml.at("settings"))
    .filter(changesResults)
    .map((key) => [key, withEnvironment(yaml.at("settings", key), env).value]);
  const type = withEnvironment(yaml.at("type"), env).value;
  // SQL may call a database by its file's name.
  const file = namesIn(String(yaml.at("database").value)).length > 0 ? ":memory:" : yaml.at("database").value;
  const place =
    type === "spark"
      ? { catalog: written("catalog") }
      : { ...(type === "delta" ? { path: ":memory:" } : { database: file }), settings: Object.fromEntries(settings) };
  const target = validate(targetSchema, withValue(yaml, { type, schema: written("schema"), ...place }));
  if (target.type !== "spark") return { ...target, name };
  return { type: "spark", name, schema: target.schema, catalog: target.catalog, host: "", port: 0, transport: "tcp" };
}

/** The target asked for, or `dev`, or the only one. The others are not read, so their variables need not be set. */
export function chooseTarget(targets: Yaml, options: ReadOptions): Target {
  const names = keysOf(targets);
  const name = options.target ?? (names.length === 1 ? names[0] : undefined) ?? "dev";
  if (!names.includes(name)) throw unknownTarget(name, names, targets);
  if (options.described) return unreachedTarget(name, targets.at(name), options.described, options.env);
  return readTarget(name, targets.at(name), options);
}

export const anyIsSpark = (targets: Yaml | undefined): boolean =>
  targets !== undefined && keysOf(targets).some((name) => targets.at(name, "type").value === "spark");

/** For other formats: the targets of an ingot.yml beside their project file, by name. Each is read when it is called. */
export function extraTargets(options: ReadOptions): ReadonlyMap<string, () => Target> {
  const targets = targetsBeside(options);
  return new Map(targets && keysOf(targets).map((name) => [name, () => readTarget(name, targets.at(name), options)]));
}

export function targetsBeside(folder: Folder): Yaml | undefined {
  const file = firstExisting(folder.root, projectFileNames);
  return file === undefined ? undefined : readYaml(folder, file).at("targets");
}
