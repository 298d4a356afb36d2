/** The target: from profiles.yml, or from an ingot.yml beside dbt_project.yml. */
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { type Diagnostic, usageError, warning } from "../../core/diagnostic.js";
import type { ReadOptions } from "../../core/model/reader.js";
import type { DuckDbTarget, Target } from "../../core/model/target.js";
import { didYouMean } from "../../core/suggest.js";
import { str, truthy, type Value } from "../jinja/index.js";
import { databasePath, extraTargets, unknownTarget } from "../targets.js";
import { environmentWith, envVar, type Names, yamlRenderer } from "./builtins.js";
import { unsupported } from "./config.js";
import { type Entry, readEntry } from "./entry.js";

export interface Profile {
  readonly target: Target;
  /** The name of the target's own database. Only a DuckDB target has one. */
  readonly home: string | undefined;
  /** Where a model goes that names no database. */
  readonly database: string | undefined;
  readonly externalRoot: string;
  /** A project may count on its models running one at a time. */
  readonly threads: number | undefined;
  /** `target` in templates. It holds no secret. */
  readonly value: Value;
  readonly warnings: readonly Diagnostic[];
}

/** One letter before the colon is a drive. */
export const isRemote = (path: string): boolean => /^\w{2,}:/.test(path);

const homeOf = (path: string): string =>
  path === ":memory:" ? "memory" : (basename(path).split(".").find(Boolean) ?? "");

function profileOf(target: Target, name: string, output?: Entry, warnings: readonly Diagnostic[] = []): Profile {
  const home = target.type === "duckdb" ? homeOf(target.database) : undefined;
  const named = output?.at("database").text;
  const attached =
    target.type === "duckdb" && target.attach?.some(({ alias, path }) => (alias ?? homeOf(path)) === named);
  const database = attached ? named : home;
  const externalRoot = output?.at("external_root").text ?? ".";
  const threads = output && Math.max(1, Number.parseInt(output.at("threads").text ?? "", 10) || 1);
  const shown = {
    ...{ name: target.name, target_name: target.name, profile_name: name, schema: target.schema },
    // Models are DuckDB SQL on every target.
    type: "duckdb",
    database: database ?? null,
    path: output?.at("path").text ?? (target.type === "duckdb" ? target.database : null),
    threads: BigInt(threads ?? 1),
    external_root: externalRoot,
  };
  return {
    target,
    home,
    database,
    externalRoot,
    threads,
    warnings,
    value: new Map<Value, Value>(Object.entries(shown)),
  };
}

const ofSession = /^(timezone|calendar|search_path|schema)$/i;

function readOutput(name: string, output: Entry, { root, database }: ReadOptions): DuckDbTarget {
  const type = output.need("type");
  if (type !== "duckdb") {
    const help = "Choose a duckdb output with --target, or name Spark and Delta targets in an ingot.yml.";
    throw usageError(unsupported(`the dbt adapter ${type}`, output.at("type").span, help));
  }
  const localPath = (entry: Entry): string => {
    const path = entry.text ?? ":memory:";
    if (!isRemote(path)) return databasePath(root, path);
    // A connection string may hold a password, so its line is not shown.
    const help = `Use a DuckDB file in the output ${name}.`;
    throw usageError(unsupported(`a database behind ${path.split(":")[0]}:`, output.span, help));
  };
  const settings = [...output.at("config_options").entries(), ...output.at("settings").entries()]
    .filter(([key]) => !key.includes("progress_bar"))
    .map(([key, { value }]) => [key, str(value)] as const);
  return {
    type,
    name,
    schema: output.at("schema").text ?? "main",
    database: database === undefined ? localPath(output.at("path")) : databasePath(root, database),
    settings: Object.fromEntries(settings.filter(([key]) => !ofSession.test(key))),
    sessionSettings: Object.fromEntries(settings.filter(([key]) => ofSession.test(key))),
    extensions: output
      .at("extensions")
      .items()
      .map((each) => (each.isMap ? each.need("name") : str(each.value))),
    attach: output
      .at("attach")
      .items()
      .map((each) => ({
        path: localPath(each.at("path")),
        alias: each.at("alias").text,
        readOnly: truthy(each.at("read_only").value),
      })),
  };
}

const ignoredKeys = (output: Entry): Diagnostic[] =>
  ["plugins", "secrets", "filesystems", "remote"]
    .filter((key) => output.at(key).items().length > 0)
    .map((key) =>
      warning(unsupported(`${key} in a profile`, output.at("type").span, "Models that need them will fail.")),
    );

function profilesPath({ root, env, profilesDir }: ReadOptions): string | undefined {
  const chosen = profilesDir ?? env.DBT_PROFILES_DIR;
  if (chosen) return resolve(root, chosen, "profiles.yml");
  return [root, join(env.HOME ?? homedir(), ".dbt")].map((folder) => join(folder, "profiles.yml")).find(existsSync);
}

/** Many projects keep their profile out of the repository. */
function withoutProfile(name: string, asked: Entry, options: ReadOptions): Profile {
  const { root, database = `${name}.duckdb`, target = "dev" } = options;
  const missing = warning({
    code: "no-profile",
    message: `There is no profiles.yml, so tables go to ${database}.`,
    help: "Put profiles.yml beside dbt_project.yml, or name its folder with --profiles-dir.",
    span: asked.span,
  });
  const fallback: Target = { type: "duckdb", name: target, schema: "main", database: databasePath(root, database) };
  return profileOf(fallback, name, undefined, options.database ? [] : [missing]);
}

export function readProfile(project: Entry, names: Names, options: ReadOptions): Profile {
  const name = options.env.DBT_PROFILE ?? project.at("profile").text ?? project.need("name");
  const asked = options.target ?? options.env.DBT_TARGET;
  const extras = extraTargets(options);
  const extra = (target: string | undefined): Profile | undefined => {
    const read = target === undefined ? undefined : extras.get(target);
    return read && profileOf(read(), name);
  };
  const chosen = extra(asked);
  if (chosen) return chosen;
  const path = profilesPath(options);
  if (path === undefined) {
    if (extras.size === 0) return withoutProfile(name, project.at("profile"), options);
    const only = asked === undefined ? extra(extras.size === 1 ? [...extras.keys()][0] : "dev") : undefined;
    if (only) return only;
    throw unknownTarget(asked ?? "dev", [...extras.keys()]);
  }
  const render = yamlRenderer(environmentWith({ ...names, env_var: envVar(options, "profile") }));
  const profiles = readEntry(options.root, path).rendered(render);
  const profile = profiles.at(name);
  if (!profile.isMap) {
    const known = profiles.entries().map(([key]) => key);
    throw usageError({
      code: "unknown-profile",
      message: `There is no profile named ${name} in ${profiles.span.file.path}.`,
      help: `${didYouMean(name, known)}Add it, or name another folder with --profiles-dir.`,
      span: project.at("profile").span,
    });
  }
  const outputs = new Map(profile.at("outputs").entries());
  const target = asked ?? profile.at("target").text ?? "default";
  const output = outputs.get(target);
  if (!output) throw unknownTarget(target, [...outputs.keys(), ...extras.keys()]);
  return profileOf(readOutput(target, output, options), name, output, ignoredKeys(output));
}
