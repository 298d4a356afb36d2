import { counted } from "../../core/counted.js";
import type { Comparison } from "../../engine/commands/compare.js";
import type { CommandResult } from "../command.js";
import { renderRowDiff, rowDiffJson } from "./row-diff.js";
import { indented } from "./table.js";
import { printable } from "./text.js";

function details(result: Comparison, targets: readonly [string, string]): string[] {
  const name = printable(result.name);
  if (result.status === "missing") return [`${name} is not built on ${result.on.join(" or ")}.`];
  return result.status === "different" ? [`${name} differs:\n${indented(renderRowDiff(result.diff, targets))}`] : [];
}

const resultJson = (result: Comparison): object => ({
  name: result.name,
  status: result.status,
  ...("diff" in result && rowDiffJson(result.diff)),
  ...("on" in result && { missing_on: result.on }),
});

export function comparisonResult(results: readonly Comparison[], targets: readonly [string, string]): CommandResult {
  const same = results.filter(({ status }) => status === "same").length;
  const total = `${same} of ${counted(results.length, "table")} the same on ${targets.join(" and ")}.`;
  return {
    exitCode: same === results.length ? 0 : 1,
    json: { left: targets[0], right: targets[1], models: results.map(resultJson) },
    text: [...results.flatMap((result) => details(result, targets)), total].join("\n\n"),
    diagnostics: results.flatMap((result) => (result.status === "failed" ? result.diagnostics : [])),
  };
}
