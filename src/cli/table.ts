/** Every command, argument and flag. The parser, `--help`, docs/cli.md and each command's types come from here. */
import {
  dbtDocs,
  dbtEmpty,
  dbtInline,
  dbtKinds,
  dbtLimit,
  dbtListing,
  dbtSample,
  dbtStoreFailures,
  kinds,
  ofDbt,
} from "./dbt-flags.js";
import {
  type Argument,
  amount,
  argumentList,
  choice,
  count,
  type Flag,
  instant,
  mandatory,
  natural,
  optionalArgument,
  period,
  requiredArgument,
  sparkEngine,
  text,
  toggle,
  withDefault,
} from "./flags.js";
import {
  allowDowngrade,
  consent,
  dryRun,
  fullRefresh,
  jobs,
  otherFormatRuns,
  rendering,
  rescan,
  select,
  selection,
  showResults,
  sinceUpstream,
  window,
  writing,
} from "./shared-flags.js";

export interface CommandSpec {
  /** The heading that it stands under in `ingot --help`. */
  readonly section: string;
  readonly summary: string;
  readonly details?: string;
  readonly alias?: string;
  readonly examples?: readonly string[];
  readonly args: Readonly<Record<string, Argument<unknown>>>;
  readonly flags: Readonly<Record<string, Flag<unknown>>>;
}

/** The first words of the commands that have two. */
export const families: Readonly<Record<string, string>> = {
  docs: "Write the project's documentation",
  source: "Check the freshness of a dbt project's sources",
  env: "List and drop environments",
};

const [start, build, inspect, test, move] = ["Start", "Build", "Inspect", "Test", "Targets and environments"];
const dbt = "For dbt projects";
const oneModel = optionalArgument("model", "one model (default: all of them)");
const environment = requiredArgument("environment", "the name that was given to --env");

export const commands = {
  init: {
    section: start,
    summary: "Write a small project that builds at once",
    details: "No existing file is overwritten.",
    examples: ["ingot init demo", "ingot build --project-dir demo"],
    args: { dir: optionalArgument("dir", "the folder to write to (default: this one)") },
    flags: {},
  },
  datagen: {
    section: start,
    summary: "Generate repeatable Parquet feeds",
    examples: ["ingot datagen --config datagen.yaml --scale-factor 0.01"],
    args: {},
    flags: {
      config: text("-c, --config <file>", "the feeds to generate (default: datagen.yaml in the project's folder)"),
      scaleFactor: amount("--scale-factor <x>", "multiply every row count, in place of the file's scale_factor"),
      seed: natural("--seed <n>", "in place of the file's seed"),
      adopt: consent.adopt,
      listGenerators: toggle("--list-generators", "print the generators and their keys"),
    },
  },
  build: {
    section: build,
    summary: "Load seeds, run models, then run their checks",
    details: "A model that fails, or fails a check, stops the models that read it and no others.",
    examples: ["ingot build", "ingot build marts.daily --period 2026-04-01..2026-04-08 --include-upstreams"],
    args: { models: argumentList("selector", "what to build, as for --select") },
    flags: {
      ...selection,
      window,
      period: period("--period <start..end>", "the window, as one value"),
      includeUpstreams: toggle("--include-upstreams", "also build the slices of upstream models that the window reads"),
      fullRefresh,
      ...writing,
      showResults,
      ...otherFormatRuns,
      ...dbtKinds,
      ...dbtEmpty,
      ...dbtSample,
      ...dbtStoreFailures,
    },
  },
  run: {
    section: build,
    summary: "Recompute whatever is stale, or one window",
    details:
      "With no window, finds what changed and brings every table up to date. With a window, recomputes it whether or not it is stale, and says what is left stale.",
    examples: [
      "ingot run",
      "ingot run --select silver.sessions+ --start 2026-04-10 --end 2026-04-11",
      "ingot run --since-upstream --source silver.events_parsed --landed 2026-04-10..2026-04-11",
    ],
    args: { path: optionalArgument("path", "a project's folder, or the file of one model") },
    flags: {
      ...selection,
      window,
      auto: toggle("--auto", "run whatever is stale: the same as giving no window"),
      resume: toggle("--resume", "continue a stopped run: every run with no window does"),
      sinceUpstream,
      fullRefresh,
      dryRun,
      ...writing,
      showSql: toggle("--show-sql", "with --dry-run, print the statements as a script that runs as it is"),
      showPlan: toggle("--show-plan", "print each model's windows"),
      showResults,
      ...otherFormatRuns,
      ...dbtEmpty,
      ...dbtSample,
    },
  },
  backbuild: {
    section: build,
    alias: "rebuild",
    summary: "Backfill a window of a model and its upstreams, in chunks",
    details: "Each chunk commits alone, oldest first.",
    examples: ["ingot backbuild silver.sessions --start 2026-04-01 --end 2026-04-19"],
    args: { selector: requiredArgument("selector", "the models to backfill") },
    flags: { window: mandatory(window), exclude: selection.exclude, dryRun, ...writing },
  },
  seed: {
    section: build,
    summary: "Load the project's CSV files into tables",
    args: {},
    flags: { ...selection, fullRefresh, ...consent, jobs, showResults },
  },
  snapshot: {
    section: build,
    summary: "Run the snapshots of a dbt project",
    args: {},
    flags: { ...selection, ...consent, jobs, ...dbtEmpty },
  },
  explain: {
    section: inspect,
    summary: "Show what each model reads, the clauses that prove it, and what is assumed",
    details: "With --show-sql, stdout holds only SQL and comments, and runs as it is in a fresh connection.",
    examples: [
      "ingot explain silver.sessions",
      "ingot explain silver.sessions --show-sql --period 2026-04-10..2026-04-11",
    ],
    args: { model: oneModel },
    flags: {
      ...selection,
      showSql: toggle("--show-sql", "print the statements that a run sends"),
      period: period("--period <start..end>", "the window to print them for"),
      allowDowngrade,
      ...rendering,
    },
  },
  status: {
    section: inspect,
    summary: "Show fresh, stale and missing partitions, and why",
    details: "Also shows the age of the sources that the models rest on, and exits 1 if one is past its error_after.",
    args: { model: oneModel },
    flags: {
      ...selection,
      since: instant("--since <time>", "only partitions from this time on"),
      until: instant("--until <time>", "only partitions before this time"),
      rescan,
      allowDowngrade,
    },
  },
  freshness: {
    section: inspect,
    summary: "Show how old the newest row of each source is, against its limits",
    details: "Exits 1 if a source is past its error_after, or cannot be measured.",
    examples: ["ingot freshness", "ingot freshness --select sources.orders --json"],
    args: {},
    flags: { ...selection, jobs },
  },
  history: {
    section: inspect,
    summary: "Show recent runs, and where their time went",
    details:
      "Gives each model's time, method and rows, and names the costliest models that are rebuilt whole, with the reason.",
    examples: ["ingot history", "ingot history silver.sessions --limit 30"],
    args: { model: optionalArgument("model", "only runs that included this model") },
    flags: { limit: withDefault(count("-l, --limit <n>", "how many runs to list"), 10) },
  },
  ls: {
    section: inspect,
    alias: "list",
    summary: "List models, seeds and sources in dependency order",
    details: "In a dbt project it prints what dbt prints, tests and the other kinds too.",
    examples: ["ingot ls --select +silver.sessions"],
    args: {},
    flags: {
      ...selection,
      select,
      kinds: kinds("--resource-type, --kind <kind...>"),
      ...dbtListing,
    },
  },
  table: {
    section: inspect,
    summary: "Show the columns and types of a model, seed or source",
    args: { model: requiredArgument("model", "its name") },
    flags: { format: withDefault(choice("--format <format>", "how to print them", ["table", "json"]), "table") },
  },
  lineage: {
    section: inspect,
    summary: "Show the columns that a column comes from, and those that rest on it",
    examples: ["ingot lineage revenue.total", "ingot lineage sources.orders.amount --json"],
    args: { column: requiredArgument("column", "MODEL.COLUMN, of a model, seed or source") },
    flags: {},
  },
  query: {
    section: inspect,
    summary: "Run DuckDB-dialect SQL on the target",
    details: "Models, seeds and sources are named as they are in a model.",
    examples: [
      'ingot query "SELECT count(*) FROM silver.sessions"',
      'ingot query "FROM silver.sessions" --format parquet --output sessions.parquet',
    ],
    args: { sql: requiredArgument("sql", "one query") },
    flags: {
      format: choice("--format <format>", "how to write the rows", ["table", "json", "csv", "arrow", "parquet"]),
      output: text("-o, --output <file>", "write to this file in place of stdout"),
      asOf: instant("--as-of <time>", "read key-grain models as they stood at the end of this input partition"),
    },
  },
  compile: {
    section: inspect,
    summary: "Render each model's SQL without running it",
    args: {},
    flags: { ...selection, fullRefresh, jobs, ...rendering, ...dbtInline, ...dbtEmpty },
  },
  diff: {
    section: inspect,
    summary: "Preview how edited models change their tables; exit 1 if any does",
    details:
      "Shows the columns, the ALTER statements and the partitions to recompute, here and downstream. With --env, shows how the environment's rows differ from production's.",
    examples: ["ingot diff", "ingot diff --against production.json --format markdown"],
    args: {},
    flags: {
      ...selection,
      against: text("--against <file>", "compare with a file that `ingot describe` wrote, and open no target"),
      format: withDefault(choice("--format <format>", "how to print it", ["text", "markdown"]), "text"),
    },
  },
  describe: {
    section: inspect,
    summary: "Save what diff needs to know of a target, without rows or secrets",
    examples: ["ingot describe --target prod --output production.json"],
    args: {},
    flags: { output: text("-o, --output <file>", "write to this file in place of stdout") },
  },
  "docs generate": {
    section: inspect,
    summary: "Write the project's documentation",
    examples: ["ingot docs generate --format html"],
    args: {},
    flags: {
      ...selection,
      format: withDefault(choice("--format <format>", "what to write", ["markdown", "json", "html"]), "markdown"),
      output: text("-o, --output <dir>", "the folder to write to (default: target/docs in the project)"),
      ...consent,
      ...dbtDocs,
      jobs,
    },
  },
  verify: {
    section: test,
    summary: "Rebuild in scratch space and compare with what is stored",
    details: "Compares partition by partition, checks every assumption, and changes nothing.",
    args: { models: argumentList("selector", "what to verify, as for --select") },
    flags: {
      ...selection,
      repeat: toggle("--repeat", "also replay a window twice and compare the results"),
      window,
      jobs,
      allowDowngrade,
      ...rendering,
    },
  },
  test: {
    section: test,
    summary: "Run the project's tests on mocked inputs",
    examples: ["ingot test --select session", "ingot test --incremental --junit report.xml"],
    args: {},
    flags: {
      ...selection,
      incremental: toggle("--incremental", "feed the mock rows one partition at a time, out of order"),
      junit: text("--junit <file>", "write a JUnit XML report"),
      showAll: toggle("--show-all", "list the tests that passed too"),
      seed: natural("--seed <n>", "the seed of the random values that fill omitted columns"),
      jobs,
      ...rendering,
      ...dbtKinds,
      ...dbtStoreFailures,
    },
  },
  check: {
    section: test,
    summary: "Run the data checks, or check that the project is portable",
    examples: ["ingot check", "ingot check --portable spark", "ingot check --portable spark@3.5"],
    args: {},
    flags: {
      ...selection,
      portable: sparkEngine(
        "--portable <engine>",
        "offline: list what cannot give the same result there: spark, or a version such as spark@3.5",
      ),
      jobs,
      ...rendering,
    },
  },
  transpile: {
    section: move,
    summary: "Print SQL as another engine needs it",
    details: "Inside a project, the SQL may name the project's tables.",
    examples: ["ingot transpile --to spark report.sql"],
    args: { file: optionalArgument("file", "a file of DuckDB-dialect SQL (default: stdin)") },
    flags: { to: withDefault(choice("--to <engine>", "the engine to write for", ["spark", "duckdb"]), "spark") },
  },
  copy: {
    section: move,
    summary: "Make one target's sources equal another's",
    details: "Creates schemas, rewrites only the partitions that differ, and turns file sources into tables.",
    examples: ["ingot copy --from dev --to cluster"],
    args: {},
    flags: {
      from: mandatory(text("--from <target>", "the target to read")),
      to: mandatory(text("--to <target>", "the target to write")),
      ...selection,
      ...consent,
      jobs,
    },
  },
  compare: {
    section: move,
    summary: "Compare the schemas and rows of every model on two targets",
    examples: ["ingot compare dev cluster"],
    args: { left: requiredArgument("a", "one target"), right: requiredArgument("b", "the other") },
    flags: { ...selection, jobs },
  },
  promote: {
    section: move,
    summary: "Move an environment's tables into production without recomputing",
    examples: ["ingot run --env trial", "ingot diff --env trial", "ingot promote trial"],
    args: { environment },
    flags: { ...consent, dryRun },
  },
  "env list": { section: move, summary: "List the environments of the target", args: {}, flags: {} },
  "env drop": { section: move, summary: "Drop an environment and its tables", args: { environment }, flags: {} },
  prune: {
    section: move,
    summary: "List the tables that ingot built and no model owns",
    details: "With --yes, drops them and their helper tables. A table that holds history also needs --discard-history.",
    examples: ["ingot prune", "ingot prune --yes"],
    args: {},
    flags: { yes: toggle("-y, --yes", "drop them"), discardHistory: consent.discardHistory },
  },
  vacuum: {
    section: move,
    summary: "Remove the files that the project's tables on a delta target no longer use",
    args: {},
    flags: {
      retainHours: amount("--retain-hours <hours>", "keep files that were in use this recently (default: a week)"),
      force: toggle("--force", "allow fewer hours than a table's own retention"),
      ...consent,
      dryRun,
    },
  },
  deps: {
    section: dbt,
    summary: "Install the packages of packages.yml, and pin them in package-lock.yml",
    args: {},
    flags: ofDbt({
      upgrade: toggle("--upgrade", "resolve the packages again, whatever the lock file pins"),
      lock: toggle("--lock", "write the lock file, and install nothing"),
    }),
  },
  debug: { section: dbt, summary: "Check the project file, the profile and the connection", args: {}, flags: {} },
  parse: { section: dbt, summary: "Read the project and write its manifest", args: {}, flags: { jobs } },
  show: {
    section: dbt,
    summary: "Preview the rows of a model, a test or a query, without storing them",
    examples: ["ingot show --select orders --limit 10", `ingot show --inline "from {{ ref('orders') }}" --output json`],
    args: {},
    flags: { ...selection, fullRefresh, jobs, ...dbtInline, ...dbtLimit },
  },
  "source freshness": {
    section: dbt,
    summary: "Hold the newest row of each source against its freshness limits",
    details: "Exits 1 if a source is past its error_after, or cannot be measured.",
    examples: ["ingot source freshness --select source:landing"],
    args: {},
    flags: { ...selection, jobs, ...ofDbt({ output: text("-o, --output <file>", "where sources.json goes") }) },
  },
  "run-operation": {
    section: dbt,
    summary: "Call a macro",
    examples: ["ingot run-operation drop_old_tables --args '{days: 30}'"],
    args: { macro: requiredArgument("macro", "its name, or package.name") },
    flags: { jobs, ...ofDbt({ args: text("--args <map>", "its arguments, as YAML") }) },
  },
  retry: {
    section: dbt,
    summary: "Repeat the last command on what failed or was skipped",
    args: {},
    flags: { jobs, fullRefresh },
  },
  clean: {
    section: dbt,
    summary: "Remove the folders of clean-targets",
    details: "Databases and the files of sources are kept.",
    args: {},
    flags: {},
  },
} satisfies Record<string, CommandSpec>;

export type CommandName = keyof typeof commands;
