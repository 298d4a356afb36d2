/** The result of `run`, `build`, `backbuild`, `seed` and `snapshot`. */

import { counted } from "../../core/counted.js";
import type { Extent } from "../../core/plan/spread.js";
import { formatWindow } from "../../core/time.js";
import { windowsText } from "../../core/windows-text.js";
import { endingsOf } from "../../engine/checks/result.js";
import {
  leftStale,
  methodText,
  type NodeResult,
  nodeJson,
  type RunResult,
  reasonsOf,
  reasonText,
  windowsJson,
} from "../../engine/commands/run/report.js";
import type { Commit } from "../../engine/execute/executor.js";
import { statementsOf } from "../../engine/execute/executor.js";
import type { CommandResult } from "../command.js";
import { printable } from "./text.js";

const extentText = (extent: Extent): string =>
  extent === "all" ? "all" : extent.map(formatWindow).join(" ") || "nothing";
const extentJson = (extent: Extent): unknown => (extent === "all" ? "all" : windowsJson(extent));

function dirtyLines({ dirty, nodes }: RunResult): string[] {
  const built = new Set(nodes.flatMap(({ name, status }) => (status === "fresh" ? [] : name)));
  return [
    ...(dirty?.edges ?? [])
      .filter(({ reader }) => built.has(reader))
      .map(({ reader, input, extent }) => `${reader} <- ${input}: ${extentText(extent)}`),
    ...[...(dirty?.extents ?? [])]
      .filter(([name]) => built.has(name))
      .map(([name, extent]) => `RUN ${name}: ${extentText(extent)}`),
  ];
}

/** Why a model is built, edge by edge. */
export const reasonLines = (node: NodeResult, onlyDue: boolean): string[] => reasonsOf(node, onlyDue).map(reasonText);

function planLines(node: NodeResult): string[] {
  const work =
    node.computed === undefined || node.method === "keys"
      ? methodText(node.method)
      : `${counted(node.computed, "partition")} ${windowsText(node.written ?? [])}`;
  const reads = [...(node.read ?? [])].map(([input, windows]) => `reads ${input} ${windowsText(windows)}`);
  return [`${node.name}: ${work}`.trim(), ...[...reasonLines(node, true), ...reads].map((line) => `  ${line}`)];
}

export const comment = (line: string): string => `-- ${printable(line)}`;
/** A user's statement may end in a comment. */
export const script = (statements: readonly string[]): string[] =>
  statements.map((statement) => (/--[^\n]*$/.test(statement) ? `${statement}\n;` : `${statement};`));

function commitLines(commits: readonly Commit[] = []): string[] {
  const chunks = commits.filter(({ chunk }) => chunk?.length);
  return commits.flatMap((each) => [
    ...(each.chunk?.length
      ? [comment(`chunk ${chunks.indexOf(each) + 1}/${chunks.length}: ${each.chunk.map(formatWindow).join(" ")}`)]
      : []),
    ...each.comments.map(comment),
    ...script(each.statements),
  ]);
}

/** SQL and comments only. */
function dryRunLines(node: NodeResult): string[] {
  const waits = reasonsOf(node, true).some(({ cause }) => cause.kind === "upstream");
  const remarks = [
    ...(waits ? ["A run leaves out what reads only rows that come out as they were."] : []),
    ...(node.commits ? [] : ["Its statements are known only as it runs."]),
  ];
  return [...[...planLines(node), ...remarks].map(comment), ...commitLines(node.commits), ""];
}

function totalsLine({ nodes }: RunResult, dryRun: boolean): string {
  if (nodes.length === 0) return "Nothing is selected.";
  const counts = (["ran", "fresh", "failed", "skipped"] as const).flatMap((status) => {
    const count = nodes.filter((node) => node.status === status).length;
    return count === 0 ? [] : `${count} ${dryRun && status === "ran" ? "to run" : status}`;
  });
  const computed = nodes.reduce((sum, node) => sum + (node.computed ?? 0), 0);
  const partitions = `${dryRun ? "at most " : ""}${counted(computed, "partition")} ${dryRun ? "to compute" : "computed"}`;
  return `${counts.join(", ")}${nodes.some((node) => node.computed !== undefined) ? `; ${partitions}` : ""}.`;
}

function staleLines({ nodes, leftOut }: RunResult): string[] {
  const lines = [
    ...nodes.flatMap((node) =>
      leftStale(node).length > 0 ? `Left stale: ${node.name} ${windowsText(leftStale(node))}` : [],
    ),
    ...(leftOut.length > 0 ? [`Not selected, and may now be stale: ${leftOut.join(", ")}`] : []),
  ];
  return lines.length > 0 ? [...lines, "`ingot run` with no window or selection brings everything up to date."] : [];
}

export interface Shown {
  readonly dryRun?: boolean | undefined;
  readonly statements?: boolean | undefined;
  readonly showPlan?: boolean | undefined;
  /** What a new connection needs before the statements. */
  readonly session?: readonly string[] | undefined;
}

function textOf(result: RunResult, { dryRun = false, statements, showPlan, session = [] }: Shown): string {
  const ran = result.nodes.filter(({ status }) => status === "ran");
  const summary = [totalsLine(result, dryRun), ...staleLines(result)];
  if (dryRun && statements)
    return [
      ...script(session),
      ...dirtyLines(result).map(comment),
      ...commitLines(result.before),
      ...ran.flatMap(dryRunLines),
      ...commitLines(result.after),
      ...summary.map(comment),
    ].join("\n");
  const onlyMoved = result.nodes.filter(({ status, movedFrom }) => dryRun && status === "fresh" && movedFrom);
  const moves = onlyMoved.map((node) => `${node.name}: ${reasonLines(node, true).join(", ")}`);
  return [...dirtyLines(result), ...moves, ...(dryRun || showPlan ? ran.flatMap(planLines) : []), ...summary]
    .map(printable)
    .join("\n");
}

function entryJson(node: NodeResult, { dryRun, statements }: Shown): object {
  const { commits = [], partitions } = node;
  const chunks = commits.flatMap(({ chunk, statements }) =>
    chunk ? { windows: windowsJson(chunk), ...(dryRun && { statements }) } : [],
  );
  const others = statementsOf(commits.filter(({ chunk }) => !chunk));
  return {
    ...nodeJson(node),
    chunks: partitions && chunks,
    statements: statements && others.length > 0 ? others : undefined,
  };
}

export function runResult(result: RunResult, shown: Shown = {}): CommandResult {
  const entries = (kind: NodeResult["kind"]): object[] =>
    result.nodes.filter((node) => node.kind === kind).map((node) => entryJson(node, shown));
  const dirty = result.dirty?.edges.map(({ reader, input, extent }) => ({
    reader,
    input,
    windows: extentJson(extent),
  }));
  const refusedOutright = result.status === "error" && result.nodes.every(({ seconds }) => seconds === 0);
  return {
    json: {
      status: result.status,
      dry_run: shown.dryRun ?? false,
      models: entries("model"),
      seeds: entries("seed"),
      left_out: result.leftOut,
      dirty,
      ...(shown.session && {
        session: shown.session,
        before: statementsOf(result.before),
        after: statementsOf(result.after),
      }),
    },
    text: refusedOutright ? (shown.statements ? comment : String)("Nothing was run.") : textOf(result, shown),
    diagnostics: result.diagnostics,
    ...(!shown.dryRun && { report: { endings: endingsOf(result.nodes, result.diagnostics) } }),
  };
}
