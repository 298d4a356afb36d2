/**
 * The flags that only dbt has, by dbt's names for them. The project's reader gives them their meaning.
 * Each one works, changes no result and is accepted, or is refused by name.
 */
import {
  badArguments,
  choice,
  choices,
  type Flag,
  grouped,
  integer,
  type OptionSpec,
  repeated,
  text,
  toggle,
} from "./flags.js";

const withOptions = <T>(flag: Flag<T>, more: Partial<OptionSpec>): Flag<T> => ({
  ...flag,
  options: flag.options.map((option) => ({ ...option, ...more })),
});

/** What a flag is called in dbt's artifacts. With `variable`, `DBT_NAME` sets it too. */
export const inDbt = (name: string, variable = true): Pick<OptionSpec, "dbt"> => ({
  dbt: { name, variables: variable ? [name.toUpperCase()] : [] },
});

/** A flag of ours that dbt has too. */
export const sharedWithDbt = <T>(name: string, flag: Flag<T>, more: Partial<OptionSpec> = {}): Flag<T> =>
  withOptions(flag, { ...inDbt(name), ...more });

/** One that no variable sets. The artifacts record it, so that `retry` repeats it. */
export const recordedAs = <T>(name: string, flag: Flag<T>): Flag<T> => withOptions(flag, inDbt(name, false));

/** The flags that no variable sets. */
const typedOnly = new Set(
  "selector output output_keys inline limit args lock upgrade models compile empty_catalog record_timing_info".split(
    " ",
  ),
);

/** Older names of variables, which dbt still reads. */
const oldVariables: Readonly<Record<string, string>> = {
  defer: "DEFER_TO_STATE",
  favor_state: "FAVOR_STATE_MODE",
  state: "ARTIFACT_STATE_PATH",
};

export function ofDbt<Flags extends Record<string, Flag<unknown>>>(flags: Flags): Flags {
  const marked = Object.entries(flags).map(([name, flag]) => {
    const variables = typedOnly.has(name) ? [] : [name.toUpperCase(), oldVariables[name] ?? []].flat();
    return [name, withOptions(flag, { dbt: { name, variables, isOwn: true } })];
  });
  return grouped("Options for dbt projects", Object.fromEntries(marked));
}

const onOff = (syntax: string, help: string): Flag<boolean> => withOptions(toggle(syntax, help), { negatable: true });

export const dbtEverywhere = ofDbt({
  profile: text("--profile <name>", "dbt: use this profile in place of the project's own"),
  target_path: text("--target-path <dir>", "dbt: where artifacts go (default: target)"),
  write_json: onOff("--write-json", "dbt: write artifacts, which is the default; --no-write-json writes none"),
  state: text("--state <dir>", "dbt: the artifacts of an earlier run, for state:, result:, --defer and retry"),
  defer: onOff("--defer", "dbt: read a parent that is not built here from where the saved state has it"),
  defer_state: text("--defer-state <dir>", "dbt: the artifacts for --defer, in place of --state"),
  favor_state: onOff("--favor-state", "dbt: defer every parent that is not selected, built or not"),
  indirect_selection: choice("--indirect-selection <mode>", "dbt: which tests come with a selected node", [
    "eager",
    "cautious",
    "buildable",
    "empty",
  ]),
  warn_error: toggle("--warn-error", "dbt: fail on what dbt warns of"),
  warn_error_options: text("--warn-error-options <map>", "dbt: the warnings to fail on, to keep and to silence"),
});

const resourceTypes = [
  ..."model seed snapshot source test unit_test analysis exposure".split(" "),
  ..."metric semantic_model saved_query function default all".split(" "),
];

export const kinds = (syntax: string): Flag<readonly string[]> =>
  sharedWithDbt("resource_types", choices(syntax, "only these kinds", resourceTypes), {
    aliases: ["--resource-types"],
  });

export const dbtSelector = ofDbt({ selector: text("--selector <name>", "dbt: a selector of selectors.yml") });
export const dbtKinds = ofDbt({
  resource_types: kinds("--resource-type <kind...>"),
  exclude_resource_types: withOptions(
    choices("--exclude-resource-type <kind...>", "dbt: leave out these kinds", resourceTypes),
    { aliases: ["--exclude-resource-types"] },
  ),
});
export const dbtEmpty = ofDbt({ empty: onOff("--empty", "dbt: read no rows from any ref or source") });
export const dbtSample = ofDbt({
  sample: text("--sample <window>", "dbt: read only this span of event_time: '3 days', or {start: ..., end: ...}"),
});
export const dbtStoreFailures = ofDbt({
  store_failures: toggle("--store-failures", "dbt: keep each test's failing rows in a table"),
});
export const dbtInline = ofDbt({
  inline: text("--inline <sql>", "dbt: this query, with its Jinja, in place of a selection"),
  output: choice("--output <format>", "dbt: how to print it", ["text", "json"]),
});
export const dbtLimit = ofDbt({ limit: integer("--limit <n>", "how many rows to show; -1 shows all (default: 5)") });

export const dbtListing = ofDbt({
  exclude_resource_types: dbtKinds.exclude_resource_types,
  models: withOptions(repeated("-m, --models <selector...>", "dbt: only these, and only models"), {
    aliases: ["--model"],
  }),
  output: choice("--output <format>", "dbt: what to print of each", ["selector", "name", "path", "json"]),
  output_keys: repeated("--output-keys <key...>", "dbt: the keys that --output json prints"),
});

const switches = (names: string): [string, Flag<unknown>][] =>
  names.split(/\s+/).map((name) => [name.replaceAll("-", "_"), onOff(`--${name}`, "")]);
const settings = (names: string): [string, Flag<unknown>][] =>
  names.split(/\s+/).map((name) => [name.replaceAll("-", "_"), text(`--${name} <value>`, "")]);

const refused = (flag: Flag<unknown>, help: string): Flag<unknown> => ({
  ...flag,
  read(...typed) {
    const name = /--[\w-]+/.exec(flag.options[0]?.syntax ?? "")?.[0];
    if (flag.read(...typed)) throw badArguments(`ingot does not support dbt's ${name}.`, help);
  },
});

export const dbtDocs = ofDbt({
  compile: {
    ...onOff("--compile", "dbt: put the compiled SQL in manifest.json, which is the default; --no-compile does not"),
    read: (typed: readonly string[] = []) => typed.at(-1) !== "false",
  },
  empty_catalog: onOff("--empty-catalog", "dbt: list no table in catalog.json"),
  static: refused(toggle("--static", "dbt: not supported"), "For a site in one file, use --format html."),
});

const levels = ["debug", "info", "warn", "error", "none"];

/** Taken by every command, and left out of its help. docs/dbt.md says which have an effect. */
export const dbtUnlisted: Readonly<Record<string, Flag<unknown>>> = ofDbt({
  debug: onOff("-d, --debug", ""),
  log_level: choice("--log-level <level>", "", levels),
  log_format: choice("--log-format <format>", "", ["text", "debug", "json", "default"]),
  ...Object.fromEntries([
    ...switches("print version-check single-threaded clean-project-files-only connection"),
    // These tune dbt's parser, caches, log files and telemetry.
    ...switches(`cache-selected-only populate-cache log-cache-events introspect macro-debugging partial-parse
      partial-parse-file-diff static-parser use-experimental-parser use-fast-test-edges use-colors use-colors-file
      send-anonymous-usage-stats show-all-deprecations show-resource-report export-saved-queries include-saved-query`),
    ...settings(`log-path log-level-file log-format-file log-file-max-bytes printer-width partial-parse-file-path
      sqlparse`),
  ]),
  add_package: refused(text("--add-package <name>", ""), "Add it to packages.yml, then run `ingot deps`."),
  inline_direct: refused(text("--inline-direct <sql>", ""), "Use `ingot query`, or --inline."),
  record_timing_info: refused(
    text("-r, --record-timing-info <file>", ""),
    "Leave it out. run_results.json has the time of each node.",
  ),
  upload_to_artifacts_ingest_api: refused(
    onOff("--upload-to-artifacts-ingest-api", ""),
    "Leave it out, and upload the files of the target folder yourself.",
  ),
});

/** dbt's commands that ingot lacks, each with what to do instead. */
export const dbtCommandsRefused: Readonly<Record<string, string>> = {
  clone: "Read production's tables in place with --defer, or work over them with --env NAME.",
  "docs serve": "Run `ingot docs generate --format html`, and open the page that it writes.",
};
