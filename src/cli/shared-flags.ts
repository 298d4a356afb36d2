/** Flags that several commands take. */
import type { Window } from "../core/time.js";
import { dbtEverywhere, dbtSelector, inDbt, recordedAs, sharedWithDbt } from "./dbt-flags.js";
import {
  amount,
  badArguments,
  choice,
  count,
  type Flag,
  grouped,
  repeated,
  text,
  timeWindow,
  toggle,
} from "./flags.js";
import { readPeriod } from "./windows.js";

/** Bruin calls a target an environment. */
const target: Flag<string | undefined> = {
  options: [
    {
      syntax: "-t, --target <name>",
      help: "the target to use (default: the project's own, or dev)",
      ...inDbt("target"),
    },
    { syntax: "--environment <name>", help: "Bruin's name for --target" },
  ],
  read: (targets = [], environments = []) => targets.at(-1) ?? environments.at(-1),
};

const common = grouped("Options of every command", {
  projectDir: sharedWithDbt(
    "project_dir",
    text("--project-dir <dir>", "the project's folder (default: the nearest one at or above this folder)"),
  ),
  target,
  database: recordedAs(
    "ingot_database",
    text("--database <file>", "use this DuckDB file in place of the target's own"),
  ),
  scope: text("--scope <prefix>", "complete short model names with this prefix; '' turns completion off"),
  vars: repeated("--vars, --var <name=value>", "set a variable; dbt and Bruin projects also take a map; repeatable"),
  env: recordedAs("ingot_env", text("--env <name>", "work in this environment: a schema of its own over production")),
  profilesDir: sharedWithDbt(
    "profiles_dir",
    text("--profiles-dir <dir>", "the folder of a dbt project's profiles.yml"),
  ),
  variant: text("--variant <name>", "the variant of a Bruin pipeline"),
  lockTimeout: amount("--lock-timeout <seconds>", "how long to wait for another run to release the target"),
  json: toggle("--json", "print one JSON document on stdout, on failure too"),
  quiet: sharedWithDbt("quiet", toggle("-q, --quiet", "show no progress"), { negatable: true }),
  verbose: toggle("-v, --verbose", "show more detail"),
  failFast: sharedWithDbt("fail_fast", toggle("-x, --fail-fast", "start nothing more after the first failure"), {
    negatable: true,
  }),
});

export const everyCommand = { ...common, ...dbtEverywhere };

export const select = recordedAs(
  "select",
  repeated("-s, --select <selector...>", "only these: a name, tag:x, +name with ancestors, name+ with descendants"),
);

export const selection = {
  select: sharedWithDbt("select", select, { ...inDbt("select", false), aliases: ["-m, --models", "--model"] }),
  exclude: recordedAs("exclude", repeated("-e, --exclude <selector...>", "leave these out")),
  ...dbtSelector,
};

export const window = timeWindow(
  {
    syntax: "--start, --event-time-start <time>",
    help: "the start of the window: a date or a time, in UTC or the time_zone of a clock",
    ...inDbt("event_time_start"),
  },
  { syntax: "--end, --event-time-end <time>", help: "the end of the window, excluded", ...inDbt("event_time_end") },
);

export const jobs = recordedAs("threads", count("--threads, --jobs <n>", "how many models to work on at once"));
export const dryRun = toggle("--dry-run", "print what would run, and change nothing");
export const fullRefresh = sharedWithDbt(
  "full_refresh",
  toggle("-f, --full-refresh", "rebuild the selected tables from scratch, but for their history"),
);
export const rescan = toggle("--rescan", "hash every input row; trust no file time, append_only or changes_within");
export const showResults = sharedWithDbt(
  "show",
  toggle("--show-results", "print the first rows of each table afterwards"),
  { ...inDbt("show", false), aliases: ["--show"] },
);
export const allowDowngrade = toggle("--allow-downgrade", "rebuild a model whole where its reach cannot be proved");

/** What every command that writes takes. Each names the one thing that may be lost. */
export const consent = {
  adopt: repeated("--adopt <name>", "take over this table or file, which ingot did not build; repeatable"),
  discardHistory: repeated(
    "--discard-history <name>",
    "let this model lose rows that no rebuild gives back; repeatable",
  ),
};

/** What every command that writes models takes. */
export const writing = {
  ...consent,
  jobs,
  rescan,
  batchSize: count("--batch-size <days>", "write at most this many days in one transaction"),
  perPartition: toggle("--per-partition", "write one partition in each transaction"),
  preferIncrements: toggle("--prefer-increments", "take an increment wherever one is proved, whatever it costs"),
  allowDowngrade,
  allowColumnRemoval: toggle("--allow-column-removal", "drop stored columns that a model no longer has"),
  allowFullRefresh: toggle("--allow-full-refresh", "rebuild a table whose columns cannot be changed in place"),
};

/** As typed: each format has its own reading of these bounds. */
export interface IntervalText {
  readonly start: string | undefined;
  readonly end: string | undefined;
}

const interval: Flag<IntervalText | undefined> = {
  options: [
    { syntax: "--start-date <time>", help: "Bruin: the start of the interval (default: yesterday)" },
    { syntax: "--end-date <time>", help: "Bruin: the end of the interval, included" },
    { syntax: "--begin_time <time>", help: "Profiles: leave out input rows before this time" },
    { syntax: "--end_time <time>", help: "Profiles: leave out input rows after this time" },
  ],
  read(startDates = [], endDates = [], beginTimes = [], endTimes = []) {
    const start = startDates.at(-1) ?? beginTimes.at(-1);
    const end = endDates.at(-1) ?? endTimes.at(-1);
    return start === undefined && end === undefined ? undefined : { start, end };
  },
};

const otherFormats = "Options for Bruin and Profiles projects";

/** What the templates of other formats are rendered with. */
export const rendering = grouped(otherFormats, {
  interval,
  applyIntervalModifiers: toggle("--apply-interval-modifiers", "Bruin: shift the interval by each asset's modifiers"),
  sensorMode: choice("--sensor-mode <mode>", "Bruin: how sensors are run, by default once", ["once", "wait", "skip"]),
});

export const otherFormatRuns = {
  ...rendering,
  ...grouped(otherFormats, {
    downstream: toggle("--downstream", "Bruin: also run everything that reads the selected assets"),
    tags: repeated("--tag <tag>", "Bruin: only assets with this tag; repeatable"),
    excludeTags: repeated("--exclude-tag <tag>", "Bruin: leave out assets with this tag; repeatable"),
    rebaseIncremental: toggle("--rebase_incremental", "Profiles: rebuild from the inputs, ignoring earlier outputs"),
  }),
};

export interface Landing {
  readonly source: string;
  readonly window: Window;
}

/** Undefined without `--since-upstream`; otherwise at least one. */
export const sinceUpstream: Flag<readonly Landing[] | undefined> = {
  options: [
    { syntax: "--since-upstream", help: "run only what the landed periods make stale" },
    { syntax: "--source <name>", help: "the model or source in which data landed; repeatable" },
    { syntax: "--landed <start..end>", help: "the period that landed, one for each --source" },
  ],
  read(on = [], sources = [], periods = []) {
    if (on.length + sources.length + periods.length === 0) return undefined;
    const usage = "Write --since-upstream --source NAME --landed START..END, and repeat the pair for each input.";
    if (on.length === 0) throw badArguments("--source and --landed need --since-upstream.", usage);
    if (sources.length === 0 || sources.length !== periods.length) {
      throw badArguments(`--since-upstream got ${sources.length} --source and ${periods.length} --landed.`, usage);
    }
    return sources.map((source, index) => ({ source, window: readPeriod("--landed", periods[index] ?? "") }));
  },
};
