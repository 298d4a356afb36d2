/** The target: from profiles.yml, or from an ingot.yml beside dbt_project.yml. */
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { type Diagnostic, usageError, warning } from "../../core/diagnostic.js";
import type { ReadOptions } from "../../core/model/reader.js";
import type { Target } from "../../core/model/target.js";
import { didYouMean } from "../../core/suggest.js";
import type { Value } from "../jinja/index.js";
import { databasePath, extraTargets, unknownTarget } from "../targets.js";
import { environmentWith, envVar, type Names, yamlRenderer } from "./builtins.js";
import { type Entry, readEntry } from "./entry.js";
import { homeOf, isRemote, modulePathsOf, readOutput, unusedKeys } from "./output.js";

export interface Profile {
  readonly target: Target;
  /** The name of the target's own database. Only a DuckDB target has one. */
  readonly home: string | undefined;
  /** Where a model goes that names no database. */
  readonly database: string | undefined;
  readonly externalRoot: string;
  /** A project may count on its models running one at a time. */
  readonly threads: number | undefined;
  /** Absolute folders from which Python models import. */
  readonly modulePaths: readonly string[];
  /** `target` in templates. */
  readonly value: Value;
  readonly warnings: readonly Diagnostic[];
}

export { isRemote };

/** Where a model goes that names no database: the target's own, or one that is attached to it. */
function databaseOf(target: Target, output: Entry | undefined, options: ReadOptions): string | undefined {
  if (target.type !== "duckdb") return undefined;
  const [home, named] = [homeOf(target.database), output?.at("database").text];
  const attached = target.attach?.map(({ alias, path }) => alias ?? homeOf(path)) ?? [];
  if (named !== undefined && attached.includes(named)) return named;
  if (named === undefined || named === home || options.database !== undefined) return home;
  throw usageError({
    code: "bad-config",
    message: `The profile's database is ${named}, which is neither the file at its path nor attached.`,
    help: `Leave it out, or choose from: ${[home, ...attached].join(", ")}.`,
    span: output?.at("database").span,
  });
}

function threadsOf(output: Entry): number {
  const { text = "1", span } = output.at("threads");
  if (/^\d+$/.test(text)) return Math.max(1, Number(text));
  throw usageError({ code: "bad-config", message: `threads cannot be ${text}.`, help: "Give a whole number.", span });
}

/** The keys that dbt-duckdb shows in `target` as they are written, with their defaults. */
const shownKeys = (): Readonly<Record<string, Value>> => ({
  ...{ config_options: null, extensions: null, extension_repositories: null, settings: new Map(), attach: null },
  ...{ use_credential_provider: null, filesystems: null, plugins: null, disable_transactions: false },
});

function profileOf(
  target: Target,
  name: string,
  options: ReadOptions,
  output?: Entry,
  warnings: readonly Diagnostic[] = [],
): Profile {
  const home = target.type === "duckdb" ? homeOf(target.database) : undefined;
  const database = databaseOf(target, output, options);
  const externalRoot = output?.at("external_root").text ?? ".";
  const threads = Number(options.invocation?.args.threads) || (output && threadsOf(output));
  const shown = {
    ...Object.fromEntries(Object.entries(shownKeys()).map(([key, usual]) => [key, output?.at(key).value ?? usual])),
    ...{ name: target.name, target_name: target.name, profile_name: name, schema: target.schema },
    // Models are DuckDB SQL on every target.
    type: "duckdb",
    database: database ?? null,
    path: output?.at("path").text ?? (target.type === "duckdb" ? target.database : null),
    threads: BigInt(threads ?? 1),
    external_root: externalRoot,
  };
  return {
    ...{ target, home, database, externalRoot, threads, warnings },
    modulePaths: modulePathsOf(output, options.root),
    value: new Map<Value, Value>(Object.entries(shown)),
  };
}

function profilesPath({ root, env, profilesDir }: ReadOptions): string | undefined {
  const chosen = profilesDir ?? env.DBT_PROFILES_DIR;
  if (chosen) return resolve(root, chosen, "profiles.yml");
  return [root, join(env.HOME ?? homedir(), ".dbt")].map((folder) => join(folder, "profiles.yml")).find(existsSync);
}

/** The `config:` block of profiles.yml, in which projects set flags before dbt_project.yml had `flags:`. */
export function profileFlags(options: ReadOptions): Entry | undefined {
  const path = profilesPath(options);
  return path !== undefined && existsSync(path) ? readEntry(options, path).at("config") : undefined;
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
  return profileOf(fallback, name, options, undefined, options.database ? [] : [missing]);
}

/** dbt takes the machine's zone where the profile names none, and ingot never does. */
function unsaidZone(output: Entry, { startedAt }: ReadOptions): Diagnostic[] {
  const keys = ["settings", "config_options"].flatMap((block) => output.at(block).entries());
  const year = new Date(startedAt).getUTCFullYear();
  const isUtc = [0, 6].every((month) => new Date(year, month).getTimezoneOffset() === 0);
  if (isUtc || keys.some(([key]) => key.toLowerCase() === "timezone")) return [];
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const message = `The profile names no TimeZone, so ingot works in UTC, where dbt would work in this machine's zone, ${zone}.`;
  const help = `Give the output \`settings: {TimeZone: ${zone}}\`, or UTC, and both tools give the same rows on any machine.`;
  return [warning({ code: "no-time-zone", message, help })];
}

export function readProfile(project: Entry, names: Names, options: ReadOptions): Profile {
  const chosenName = options.invocation?.args.profile?.toString() ?? options.env.DBT_PROFILE;
  const name = chosenName ?? project.at("profile").text ?? project.need("name");
  const asked = options.target ?? options.env.DBT_TARGET;
  const extras = extraTargets(options);
  const extra = (target: string | undefined): Profile | undefined => {
    const read = target === undefined ? undefined : extras.get(target);
    return read && profileOf(read(), name, options);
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
  const profiles = readEntry(options, path).rendered(render);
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
  return profileOf(readOutput(target, output, options), name, options, output, [
    ...unusedKeys(output, options),
    ...unsaidZone(output, options),
  ]);
}
