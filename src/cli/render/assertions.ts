/** The results of checks and tests. */

import { counted } from "../../core/counted.js";
import { locate, placeOf } from "../../core/diagnostic.js";
import type { AssertionResult } from "../../engine/checks/result.js";
import type { CommandResult } from "../command.js";
import { renderRowDiff, rowDiffJson, rowsJson } from "./row-diff.js";
import { indented, renderRows } from "./table.js";
import { printable } from "./text.js";

/** The rows behind a failure. Empty where there are none to show. */
export function evidence({ sample, failures = 0, diff, arrivals }: AssertionResult): string {
  const order = arrivals?.length ? `The rows arrived in this order: ${printable(arrivals.join(", "))}.\n\n` : "";
  if (diff) return order + renderRowDiff({ ...diff, columns: [] }, ["expected", "actual"]);
  if (!sample?.rows.length) return "";
  const heading = `${counted(failures, "offending row")}${sample.rows.length < failures ? ", such as" : ""}:`;
  return `${heading}\n${indented(renderRows(sample))}`;
}

function section(result: AssertionResult): string {
  const rows = evidence(result);
  const heading = printable(`${result.status} ${result.kind} ${result.name} (${placeOf(result.span)})`);
  return rows ? `${heading}\n${indented(rows)}\n` : heading;
}

function totalsLine(results: readonly AssertionResult[], kind: AssertionResult["kind"]): string[] {
  const own = results.filter((result) => result.kind === kind);
  const counts = (["passed", "warned", "failed", "error", "skipped"] as const).flatMap((status) => {
    const count = own.filter((result) => result.status === status).length;
    return count === 0 ? [] : status === "error" ? counted(count, "error") : `${count} ${status}`;
  });
  return own.length === 0 ? [] : [`${counted(own.length, kind)}: ${counts.join(", ")}.`];
}

function resultJson({ name, status, span, failures, sample, diff, arrivals, seconds }: AssertionResult): object {
  const { file, line } = locate(span);
  const rows = { failures, sample: sample && rowsJson(sample), diff: diff && rowDiffJson(diff), arrivals };
  return { name, status, file, line, ...rows, seconds: Math.round(seconds * 1000) / 1000 };
}

export function assertionsResult(
  results: readonly AssertionResult[],
  showAll = false,
): Required<Pick<CommandResult, "json" | "text" | "diagnostics">> {
  const shown = results.filter(({ status }) => showAll || (status !== "passed" && status !== "skipped"));
  const entries = (kind: AssertionResult["kind"]): object[] =>
    results.filter((result) => result.kind === kind).map(resultJson);
  return {
    json: { tests: entries("test"), checks: entries("check") },
    text: [...shown.map(section), ...totalsLine(results, "test"), ...totalsLine(results, "check")].join("\n"),
    diagnostics: results.flatMap(({ diagnostics }) => diagnostics),
  };
}
