/** `--warn-error` and `--warn-error-options`: which of dbt's warnings fail a command, and which are not shown. */
import { type Diagnostic, usageError } from "../../core/diagnostic.js";
import { own, str, type Value } from "../jinja/index.js";
import { listOf } from "./config.js";

/** Takes the name of one of dbt's events, such as `LogTestResult`. */
export type OnWarning = (event: string) => "error" | "warn" | "silence";

const optionKeys = ["error", "include", "warn", "exclude", "silence"];

export function warningPolicy(warnError: boolean, options: Value | undefined): OnWarning {
  const map = options instanceof Map ? options : new Map<Value, Value>();
  const stray = [...map.keys()].map(str).find((key) => !optionKeys.includes(key));
  if (stray !== undefined) {
    const help = "Its keys are error, warn and silence.";
    throw usageError({ code: "bad-config", message: `warn_error_options has the key ${stray}.`, help });
  }
  const named = (...keys: string[]): string[] => keys.flatMap((key) => listOf(map.get(key)).map(str));
  const [errors, kept, silenced] = [named("error", "include"), named("warn", "exclude"), named("silence")];
  return (event) => {
    if (silenced.includes(event)) return "silence";
    if (warnError) return "error";
    return !kept.includes(event) && [event, "all", "*"].some((each) => errors.includes(each)) ? "error" : "warn";
  };
}

/** dbt's events for ingot's warnings. One that dbt would not give never fails a command. */
const events: Readonly<Record<string, string>> = {
  "template-warning": "JinjaLogWarning",
  "unknown-model": "NodeNotFoundOrDisabled",
  "unknown-source": "NodeNotFoundOrDisabled",
  "unmatched-selector": "NoNodesForSelectionCriteria",
  "nothing-selected": "NothingToDo",
  "nothing-listed": "NoNodesSelected",
  "unused-config": "UnusedResourceConfigPath",
  "unmatched-properties": "NoNodeForYamlKey",
  "deprecated-model": "DeprecatedModel",
  "deprecated-reference": "DeprecatedReference",
  "upcoming-deprecation": "UpcomingReferenceDeprecation",
  "broken-contract": "UnversionedBreakingChange",
  "unpinned-package": "DepsUnpinned",
};

export function judgeWarning(onWarning: OnWarning, warning: Diagnostic): Diagnostic | undefined {
  if (warning.code === "package-not-installed") return { ...warning, severity: "error" };
  const event = own(events, warning.code);
  const verdict = event === undefined ? "warn" : onWarning(event);
  if (verdict !== "error") return verdict === "warn" ? warning : undefined;
  const help = `${warning.help} This warning (${event}) is an error under warn_error or warn_error_options.`.trim();
  return { ...warning, severity: "error", help };
}
