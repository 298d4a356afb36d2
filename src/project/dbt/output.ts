/** One output of profiles.yml, as a DuckDB target. */
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { globSync } from "tinyglobby";
import { type Diagnostic, type IngotError, usageError, warning } from "../../core/diagnostic.js";
import type { ReadOptions } from "../../core/model/reader.js";
import type { Attachment, DuckDbTarget } from "../../core/model/target.js";
import { quoteName, quoteText } from "../../core/quote.js";
import { didYouMean } from "../../core/suggest.js";
import { isAbsent, str, truthy, type Value } from "../jinja/index.js";
import { databasePath } from "../targets.js";
import { unsupported } from "./config.js";
import type { Entry } from "./entry.js";

/** One letter before the colon is a drive. */
export const isRemote = (path: string): boolean => /^\w{2,}:/.test(path);

/** The name that DuckDB gives the database at a path. */
export const homeOf = (path: string): string =>
  path === ":memory:"
    ? "memory"
    : (basename(path.replace(/^\w{2,}:/, ""))
        .split(".")
        .find(Boolean) ?? "");

/** DuckDB keeps these for each connection. */
const ofSession =
  /^(timezone|calendar|search_path|schema|current_dialect|active_grammar_extensions|operator_memory_limit)$/i;
/** These only report on a statement, or say how its rows are handed over. */
const ofNoEffect = /progress_bar|profil|tracked_metrics|streaming_buffer_size|^motherduck_token$/i;

const knownKeys = `type path database schema threads config_options settings extensions extension_repositories secrets
  external_root use_credential_provider attach filesystems plugins module_paths remote flights is_ducklake capabilities
  disable_transactions keep_open retries motherduck_token`.split(/\s+/);
const attachmentKeys = ["path", "type", "alias", "secret", "read_only", "options", "is_ducklake", "capabilities"];

const badValue = (entry: Entry, message: string, help: string): IngotError =>
  usageError({ code: "bad-config", message, help, span: entry.keySpan });
/** At the key, since the value may be a credential. */
const refusal = (entry: Entry, feature: string, help: string): IngotError =>
  usageError(unsupported(feature, entry.keySpan, help));

const localPath = (path: string, { root, env }: ReadOptions): string =>
  databasePath(
    root,
    path.replace(/^~(?=\/)/, () => env.HOME ?? homedir()),
  );

/** It stands bare in SQL. */
function word(text: string, entry: Entry): string {
  if (/^\w+$/.test(text)) return text;
  throw badValue(entry, "This name is not one word.", "Use only letters, digits and underscores.");
}

function flag(entry: Entry): boolean {
  const { value } = entry;
  if (isAbsent(value) || /^(true|false|0|1|)$/i.test(str(value))) return /^(true|1)$/i.test(str(value ?? false));
  throw badValue(entry, "This must be true or false.", "Write one of them.");
}

function literal(value: Value | undefined): string {
  if (Array.isArray(value)) return `[${value.map((item) => quoteText(str(item))).join(", ")}]`;
  if (!(value instanceof Map)) return quoteText(str(value));
  return `MAP {${[...value].map(([key, item]) => `${quoteText(str(key))}: ${quoteText(str(item))}`).join(", ")}}`;
}

function attachOption([key, entry]: [string, Entry]): string[] {
  const { value } = entry;
  if (isAbsent(value)) return [];
  // dbt-duckdb takes a value that is already in quotes as it is meant.
  const text = typeof value === "string" ? literal(value.replace(/^\s*(['"])(.*)\1\s*$/s, "$2")) : undefined;
  const isPlain = ["boolean", "bigint", "number"].includes(typeof value);
  return [`${word(key, entry).toUpperCase()} ${text ?? (isPlain ? str(value).toLowerCase() : literal(value))}`];
}

function readAttachment(entry: Entry, options: ReadOptions): Attachment {
  const given = entry.at("options").entries();
  const both = (key: string): Entry[] => [
    entry.at(key),
    ...given.filter(([name]) => name.toLowerCase() === key).map(([, each]) => each),
  ];
  const named = (key: string): string | undefined => {
    const [found, twin] = both(key).filter(({ text }) => text !== undefined);
    if (twin) throw badValue(twin, `This attachment sets ${key} twice.`, "Set it beside path or under options.");
    return found && word(found.text ?? "", found);
  };
  const [type, secret, path] = [named("type"), named("secret"), entry.need("path")];
  if (/^(md|motherduck):/i.test(path) || /^(md|motherduck)$/i.test(type ?? ""))
    throw refusal(entry.at("path"), "MotherDuck", "Attach a DuckDB file.");
  const isFile = !isRemote(path) && /^(duckdb|sqlite|ducklake)$/i.test(type ?? "duckdb");
  options.secrets?.note("path", path);
  options.secrets?.note("password", /\b(?:password|passwd|pwd)=('[^']*'|[^\s;&]+)/i.exec(path)?.[1]);
  for (const [key, { value }] of given) options.secrets?.note(key === "secret" ? "name" : key, value);
  const isReadOnly = both("readonly").some(flag) || both("read_only").some(flag);
  return {
    path: isFile ? localPath(path, options) : path,
    alias: entry.at("alias").text?.replace(/^"(.*)"$/, "$1"),
    readOnly: isReadOnly,
    options: [
      ...(type ? [`TYPE ${type}`] : []),
      ...(secret ? [`SECRET ${quoteName(secret)}`] : []),
      ...given.filter(([key]) => !/^(type|secret|read_?only)$/i.test(key)).flatMap(attachOption),
    ],
  };
}

/** The parts of a secret that are no credentials. */
const openParts =
  /^(type|name|provider|scope|persistent|region|endpoint|url_style|use_ssl|chain|host|port|database|user)$/i;

function secretStatement(entry: Entry, index: number, { secrets }: ReadOptions): string {
  entry.need("type");
  const parts = entry.entries().flatMap(([key, each]) => {
    const { value } = each;
    if (!openParts.test(key)) secrets?.note("secret", value);
    if (isAbsent(value) || key === "name" || key === "persistent") return [];
    return `${word(key, each)} ${key === "type" || key === "provider" ? word(str(value), each) : literal(value)}`;
  });
  const name = quoteName(entry.at("name").text ?? `_dbt_secret_${index + 1}`);
  return `CREATE OR REPLACE ${flag(entry.at("persistent")) ? "PERSISTENT " : ""}SECRET ${name} (${parts.join(", ")})`;
}

function readSecrets(output: Entry, options: ReadOptions): string[] {
  const listed = output
    .at("secrets")
    .items()
    .map((each, index) => secretStatement(each, index, options));
  const provider = output.at("use_credential_provider");
  if (!truthy(provider.value)) return listed;
  if (provider.text !== "aws") throw badValue(provider, "use_credential_provider can only be aws.", "Use secrets.");
  return [...listed, `CREATE OR REPLACE SECRET _dbt_secret_${listed.length + 1} (type s3, provider credential_chain)`];
}

function extensionSources(output: Entry): Record<string, string> {
  const declared = output.at("extension_repositories");
  const custom = declared.items().map((each) => (each.isMap ? each.need("name") : each.text));
  const sources = output
    .at("extensions")
    .items()
    .flatMap((each) => (each.at("repo").text ? [[each.need("name"), each.need("repo")] as const] : []));
  const [name] = sources.find(([, repo]) => custom.includes(repo)) ?? [];
  if (name === undefined) return Object.fromEntries(sources);
  throw refusal(declared, "extension_repositories", `Install ${name} with DuckDB once, and list it without a repo.`);
}

/** These act only on a source or a model that names them, and such a one is refused where it does. */
const dormantPlugins = ["delta", "excel", "glue", "gsheet", "iceberg", "sqlalchemy"];

function changesConnection(module: string, folders: readonly string[]): boolean {
  if (dormantPlugins.includes(module.replace("dbt.adapters.duckdb.plugins.", ""))) return false;
  const file = folders.map((folder) => `${join(folder, ...module.split("."))}.py`).find(existsSync);
  return (
    !file || /configure_(connection|cursor)|modify_cursor|update_connection_config/.test(readFileSync(file, "utf8"))
  );
}

export const modulePathsOf = (output: Entry | undefined, root: string): string[] =>
  (output?.at("module_paths").items() ?? []).map(({ value }) => resolve(root, str(value)));

/** Whether a path of this protocol is written anywhere in the project or the output. */
function isNamed(protocol: string, output: Entry, root: string): boolean {
  const aliases = { s3: "s3a?", gcs: "gc?s", gs: "gc?s", abfs: "(abfss?|az)", az: "(abfss?|az)", http: "https?" };
  const spelled = Object.entries(aliases).find(([name]) => name === protocol)?.[1] ?? protocol.replace(/\W/g, ".");
  const pattern = new RegExp(`\\b${spelled}:(//|:)`);
  const files = globSync(["**/*.{sql,yml,yaml,py}"], { cwd: root, absolute: true, ignore: ["target", "profiles.yml"] });
  return pattern.test(str(output.value)) || files.some((file) => pattern.test(readFileSync(file, "utf8")));
}

/** Throws for what could change a result and needs Python or a server. Warns of what is merely of no use. */
export function unusedKeys(output: Entry, { root }: ReadOptions): Diagnostic[] {
  if (truthy(output.at("remote").value))
    throw refusal(output.at("remote"), "remote in a profile", "Remove it, and give the path of a DuckDB file.");
  if (flag(output.at("flights").at("enabled_by_default")))
    throw refusal(output.at("flights"), "flights in a profile", "Remove it, and Python models run on this machine.");
  for (const plugin of output.at("plugins").items()) {
    const module = plugin.need("module");
    if (!changesConnection(module, [...modulePathsOf(output, root), root])) continue;
    const help = "Remove it from plugins. Use attach for another database, and CREATE MACRO in a hook for a function.";
    throw refusal(plugin.at("module"), `the plugin ${module}, which may change the connection`, help);
  }
  const filesystems = output
    .at("filesystems")
    .items()
    .map((each) => {
      const protocol = each.need("fs");
      const found = unsupported(
        `the fsspec protocol ${protocol} in filesystems`,
        each.at("fs").keySpan,
        "Remove it, and give DuckDB's own file systems their credentials under secrets.",
      );
      if (isNamed(protocol, output, root)) throw usageError(found);
      return warning({ ...found, help: "No path in the project uses it, so the build goes on." });
    });
  const strays = (owner: Entry, known: readonly string[]): Diagnostic[] =>
    owner
      .entries()
      .filter(([key]) => !known.includes(key))
      .map(([key, { keySpan }]) =>
        warning({
          code: "unknown-key",
          message: `${key} is not a key of a dbt-duckdb profile, and has no effect.`,
          help: `${didYouMean(key, known)}Correct or remove it.`,
          span: keySpan,
        }),
      );
  const attachments = output.at("attach").items();
  return [...filesystems, ...strays(output, knownKeys), ...attachments.flatMap((each) => strays(each, attachmentKeys))];
}

function ownDatabase(name: string, output: Entry, options: ReadOptions): string {
  if (options.database !== undefined) return databasePath(options.root, options.database);
  const path = output.at("path").text ?? ":memory:";
  if (!isRemote(path)) return localPath(path, options);
  // A connection string may hold a password, so its line is not shown.
  const help = `Use a DuckDB file in the output ${name}.`;
  throw usageError(unsupported(`a database behind ${path.split(":")[0]}:`, output.span, help));
}

export function readOutput(name: string, output: Entry, options: ReadOptions): DuckDbTarget {
  const type = output.need("type");
  if (type !== "duckdb") {
    const help = "Choose a duckdb output with --target, or name Spark and Delta targets in an ingot.yml.";
    throw usageError(unsupported(`the dbt adapter ${type}`, output.at("type").span, help));
  }
  const given = [...output.at("config_options").entries(), ...output.at("settings").entries()];
  for (const [key, { value }] of given) options.secrets?.note(key, value);
  const settings = given.filter(([key]) => !ofNoEffect.test(key)).map(([key, { value }]) => [key, str(value)] as const);
  return {
    type,
    name,
    schema: output.at("schema").text ?? "main",
    database: ownDatabase(name, output, options),
    settings: Object.fromEntries(settings.filter(([key]) => !ofSession.test(key))),
    sessionSettings: Object.fromEntries(settings.filter(([key]) => ofSession.test(key))),
    extensions: output
      .at("extensions")
      .items()
      .map((each) => (each.isMap ? each.need("name") : str(each.value))),
    extensionSources: extensionSources(output),
    createSecrets: readSecrets(output, options),
    attach: output
      .at("attach")
      .items()
      .map((each) => readAttachment(each, options)),
  };
}
