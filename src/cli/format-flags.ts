/** Flags that mean something in only some project formats. None is passed over in silence. */
import { type Diagnostic, warning } from "../core/diagnostic.js";
import type { Project } from "../core/model/project.js";
import type { FlagsOf } from "./command.js";
import { badArguments } from "./flags.js";
import type { Invocation } from "./parse.js";

type Format = Project["format"];
type Flags = Partial<FlagsOf<"run"> & FlagsOf<"query"> & FlagsOf<"test">>;

interface Rule {
  readonly flag: string;
  readonly formats: readonly Format[];
  /** For a flag without which the command would do something else than was asked. The others are only warned of. */
  readonly instead?: string;
}

const titles: Readonly<Record<Format, string>> = {
  native: "an ingot",
  dbt: "a dbt",
  bruin: "a Bruin",
  profiles: "a Profiles",
};

/** The formats whose models are kept by partition. */
const tracked: readonly Format[] = ["native", "profiles"];

const rules: { readonly [Key in keyof Flags]: Rule } = {
  interval: {
    flag: "--start-date, --end-date, --begin_time or --end_time",
    formats: ["bruin", "profiles"],
    instead: "Give a window with --start and --end. Its end is excluded.",
  },
  sinceUpstream: {
    flag: "--since-upstream",
    formats: tracked,
    instead: "Choose what reads the input with --select NAME+, and the period with --start and --end.",
  },
  asOf: { flag: "--as-of", formats: tracked, instead: "Filter on a time column in the query." },
  vars: { flag: "--var", formats: ["native", "dbt", "bruin"] },
  applyIntervalModifiers: { flag: "--apply-interval-modifiers", formats: ["bruin"] },
  variant: { flag: "--variant", formats: ["bruin"], instead: "Set variables with --var." },
  sensorMode: { flag: "--sensor-mode", formats: ["bruin"] },
  profilesDir: { flag: "--profiles-dir", formats: ["dbt"] },
  batchSize: { flag: "--batch-size", formats: tracked },
  perPartition: { flag: "--per-partition", formats: tracked },
  allowDowngrade: { flag: "--allow-downgrade", formats: tracked },
  allowColumnRemoval: { flag: "--allow-column-removal", formats: tracked },
  allowFullRefresh: { flag: "--allow-full-refresh", formats: tracked },
  auto: { flag: "--auto", formats: tracked },
  resume: { flag: "--resume", formats: tracked },
  incremental: { flag: "--incremental", formats: ["native"] },
};

const isGiven = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : Boolean(value) || value === 0);

const textLogs = warning({
  code: "idle-flag",
  message: "ingot does not write dbt's JSON log lines, so --log-format json has no effect.",
  help: "Read target/run_results.json, or add --json.",
});

/** Throws for a flag that cannot be done without. */
function idleFlags({ flags, dbtArgs, dbtOnly }: Invocation, format: Format): Diagnostic[] {
  if (format !== "dbt" && dbtOnly.length > 0)
    throw badArguments(`${dbtOnly[0]} is for dbt projects, and this is ${titles[format]} project.`, "Leave it out.");
  const idle = Object.entries(rules).flatMap(([key, { flag, formats, instead }]) => {
    if (!isGiven(flags[key]) || formats.includes(format)) return [];
    const message = `In ${titles[format]} project, ${flag} has no effect.`;
    if (instead) throw badArguments(message, instead);
    return warning({ code: "idle-flag", message, help: "Leave it out." });
  });
  return dbtArgs.log_format === "json" ? [...idle, textLogs] : idle;
}

/** The flags that have no effect, and the selectors that match nothing. */
export function flagWarnings(invocation: Invocation, { format, tool }: Project): Diagnostic[] {
  const { select, exclude }: Flags = invocation.flags;
  const isNamedOtherwise = Object.values(invocation.args).some(isGiven);
  const selected = select && !isNamedOtherwise ? tool?.select({ select, exclude }) : undefined;
  return [...idleFlags(invocation, format), ...(selected?.warnings ?? [])];
}
