/** dbt's flags for one command: what was given, then `flags:` in dbt_project.yml, then dbt's defaults. */
import { resolve } from "node:path";
import { type Span, usageError, wholeFile } from "../../core/diagnostic.js";
import type { ReadOptions } from "../../core/model/reader.js";
import { formatInstant, type Instant, parseInstant, shift, type Window } from "../../core/time.js";
import { type Dict, hostObject, own, str, toValue, truthy, type Value } from "../jinja/index.js";
import type { Names } from "./builtins.js";
import { listOf } from "./config.js";
import { type Entry, parseEntry } from "./entry.js";
import { profileFlags } from "./profile.js";
import { type OnWarning, warningPolicy } from "./warnings.js";

export const indirectModes = ["eager", "cautious", "buildable", "empty"] as const;
export type IndirectMode = (typeof indirectModes)[number];

export interface Flags {
  /** dbt's name for the command, such as `build`, `list`, `generate` or `freshness`. */
  readonly which: string;
  /** `invocation_args_dict`, and the `args` of run_results.json. */
  readonly args: Dict;
  readonly empty: boolean;
  readonly sample: Window | undefined;
  readonly storeFailures: boolean;
  readonly writeJson: boolean;
  readonly indirectSelection: IndirectMode;
  /** These folders are absolute. `deferState` is set only under `--defer`. */
  readonly targetPath: string;
  readonly state: string | undefined;
  readonly deferState: string | undefined;
  readonly onWarning: OnWarning;
  /** Any flag by dbt's name for it, such as `fail_fast`, or a behaviour flag of dbt_project.yml. */
  isOn(name: string): boolean;
  text(name: string): string | undefined;
  list(name: string): string[];
}

const defaults: Readonly<Record<string, Value>> = {
  ...{ write_json: true, version_check: true, print: true, quiet: false, indirect_selection: "eager" },
  ...{ defer: false, favor_state: false, introspect: true, cache_selected_only: false, populate_cache: true },
  ...{ partial_parse: true, static_parser: true, use_colors: true, send_anonymous_usage_stats: false },
  ...{ log_format: "default", log_level: "info", printer_width: 80n },
};

/** Those that dbt_project.yml may set, besides the behaviour flags. */
const projectFlags = `cache_selected_only debug fail_fast indirect_selection log_format log_level partial_parse
  populate_cache printer_width static_parser use_colors version_check warn_error warn_error_options write_json`;

const behaviourOn = [
  "require_explicit_package_overrides_for_builtin_materializations",
  "require_resource_names_without_spaces",
  "require_generic_test_arguments_property",
  "source_freshness_run_project_hooks",
];

/** The commands that are neither dbt's nor named otherwise there render templates as a run would. */
function whichOf(command = "run"): string {
  const renamed = { ls: "list", check: "test", "docs generate": "generate", "source freshness": "freshness" };
  const same = "build seed snapshot test compile show parse run-operation deps clean debug".split(" ");
  return own(renamed, command) ?? (same.includes(command) ? command : "run");
}

export function mapArgument(flag: string, text: string, example: string): Entry {
  const entry = parseEntry(wholeFile(flag, text));
  if (entry.isMap) return entry;
  throw usageError({ code: "bad-arguments", message: `${flag} did not get a map.`, help: `Write '${example}'.` });
}

const sampleUnits = { hour: [0, 3600], day: [0, 86_400], month: [1, 0], year: [12, 0] } as const;

function sampleOf(text: string, now: Instant): Window {
  const [, count, unit = ""] = /^(\d{1,5}) (\w+?)s?$/.exec(text.trim().toLowerCase()) ?? [];
  const [months, seconds] = own(sampleUnits, unit) ?? [];
  if (months !== undefined && seconds !== undefined) {
    const length = { months: months * Number(count), micros: seconds * Number(count) * 1e6 };
    return { start: shift(now, length, -1), end: now };
  }
  const bounds = parseEntry(wholeFile("--sample", text));
  const [start, end] = ["start", "end"].map((key) => parseInstant(bounds.at(key).text ?? ""));
  if (start !== undefined && end !== undefined) return { start, end };
  throw usageError({
    code: "bad-arguments",
    message: `--sample got "${text}".`,
    help: "Give hours, days, months or years, as in '3 days', or '{start: 2026-03-01, end: 2026-03-04}'.",
  });
}

export function indirectMode(written: string, span: Span | undefined): IndirectMode {
  const mode = indirectModes.find((each) => each === written.toLowerCase());
  if (mode) return mode;
  const help = `Choose from: ${indirectModes.join(", ")}.`;
  throw usageError({ code: "bad-config", message: `indirect_selection cannot be ${written}.`, help, span });
}

export function readFlags(options: ReadOptions, project: Entry, vars: ReadonlyMap<string, Entry>): Flags {
  const { root, invocation, fullRefresh, startedAt } = options;
  const block = (project.at("flags").isMap ? undefined : profileFlags(options)) ?? project.at("flags");
  const which = whichOf(invocation?.command);
  const args: Dict = new Map(Object.entries(defaults));
  const isOn = (name: string): boolean => truthy(args.get(name) ?? block.at(name).value ?? behaviourOn.includes(name));
  const text = (name: string): string | undefined => (args.has(name) ? str(args.get(name)) : undefined);
  const folder = (path: string | undefined): string | undefined => path && resolve(root, path);

  const written = projectFlags.split(/\s+/).map((name) => [name, block.at(name).value] as const);
  for (const [name, value] of written) if (value !== undefined && value !== null) args.set(name, value);
  for (const [name, value] of Object.entries(invocation?.args ?? {}))
    if (value !== undefined) args.set(name, toValue(value));
  for (const name of ["threads", "limit"]) if (args.has(name)) args.set(name, BigInt(Number(text(name))));
  for (const [name, example] of Object.entries({ warn_error_options: "{error: all}", args: "{days: 3}" })) {
    const given = args.get(name);
    if (typeof given === "string")
      args.set(name, mapArgument(`--${name.replaceAll("_", "-")}`, given, example).value ?? null);
  }
  const passed = args.get("args");
  for (const [name, value] of passed instanceof Map ? passed : []) options.secrets?.give(str(name), value);
  const sample = args.has("sample") ? sampleOf(str(args.get("sample")), startedAt) : undefined;
  if (sample) args.set("sample", toValue({ start: formatInstant(sample.start), end: formatInstant(sample.end) }));
  if (fullRefresh) args.set("full_refresh", true);
  for (const name of ["select", "exclude"]) if (!args.has(name)) args.set(name, []);
  args.set("vars", new Map([...vars].map(([name, { value = null }]) => [name, value])));
  args.set("which", which).set("project_dir", root);
  args.set("invocation_command", ["dbt", ...(invocation?.typed ?? [which])].join(" "));

  const deferState = isOn("defer") ? folder(text("defer_state") ?? text("state")) : undefined;
  if (isOn("defer") && !deferState && !["deps", "clean", "debug", "parse", "list"].includes(which)) {
    const help = "Name the folder that holds production's manifest.json with --state or --defer-state.";
    throw usageError({ code: "bad-arguments", message: "--defer has no saved state to defer to.", help });
  }
  return {
    ...{ which, args, sample, deferState, isOn, text },
    list: (name) => listOf(args.get(name)).map(str),
    empty: isOn("empty"),
    storeFailures: isOn("store_failures"),
    writeJson: isOn("write_json"),
    indirectSelection: indirectMode(str(args.get("indirect_selection")), block.at("indirect_selection").span),
    targetPath: resolve(root, text("target_path") ?? project.at("target-path").text ?? "target"),
    state: folder(text("state")),
    onWarning: warningPolicy(isOn("warn_error"), args.get("warn_error_options")),
  };
}

/** `flags` and `invocation_args_dict` in templates. */
export function flagNames({ args, isOn }: Flags): Names {
  const switches = `full_refresh store_failures empty fail_fast debug quiet warn_error write_json version_check
    partial_parse static_parser use_experimental_parser use_colors send_anonymous_usage_stats log_cache_events
    cache_selected_only introspect`;
  const settings = `which invocation_command indirect_selection warn_error_options log_format log_path printer_width
    profiles_dir target_path no_print`;
  const shown = [
    ...switches.split(/\s+/).map((name) => [name.toUpperCase(), isOn(name)]),
    ...settings.split(/\s+/).map((name) => [name.toUpperCase(), args.get(name) ?? null]),
  ];
  return { flags: hostObject("flags", Object.fromEntries(shown)), invocation_args_dict: args };
}
