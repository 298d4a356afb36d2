/** How long ago rows last landed in each source, against the limits that it declares. */

import { type Diagnostic, placedOr, warning } from "../../core/diagnostic.js";
import { ancestors } from "../../core/graph.js";
import { formatInterval, type Interval } from "../../core/interval.js";
import type { SourceAge } from "../../core/model/artifacts.js";
import { type Selection, selectNodes } from "../../core/selectors.js";
import { formatInstant, type Instant, shift } from "../../core/time.js";
import type { Workspace } from "../workspace.js";
import { eachNode } from "./each-node.js";
import { runHooks } from "./hooks.js";
import { newestRow, type Watched } from "./newest-row.js";

export interface FreshnessOptions extends Selection {
  readonly jobs?: number | undefined;
}

/** The greatest age that passes. Its `seconds` count back from the measurement, since months differ in length. */
export interface Limit {
  readonly text: string;
  readonly seconds: number;
}

export interface FreshnessResult extends SourceAge {
  readonly warnAfter: Limit | undefined;
  readonly errorAfter: Limit | undefined;
  /** It is past a limit. */
  readonly isLate: boolean;
  readonly diagnostics: readonly Diagnostic[];
}

function limitsOf({ freshness }: Watched, now: Instant): Pick<FreshnessResult, "warnAfter" | "errorAfter"> {
  const limit = (length: Interval | undefined): Limit | undefined =>
    length && { text: formatInterval(length), seconds: (now - shift(now, length, -1)) / 1000 };
  return { warnAfter: limit(freshness.warnAfter), errorAfter: limit(freshness.errorAfter) };
}

const lateSource = ({ name, freshness }: Watched, loadedAt: Instant | undefined, limit: Limit): Diagnostic => ({
  code: "stale-source",
  message:
    loadedAt === undefined
      ? `Source ${name} has no row with a load time.`
      : `The newest row of ${name} landed at ${formatInstant(loadedAt)} UTC, more than ${limit.text} ago.`,
  help: "Check what loads it, or raise its limit.",
  span: freshness.span,
});

const futureRows = ({ name, freshness }: Watched, future: Instant, isOnlyTime: boolean): Diagnostic =>
  warning({
    code: "future-rows",
    message: `${name} has load times in the future, up to ${formatInstant(future)} UTC. ${isOnlyTime ? "Its age tells nothing" : "They do not count for its age"}.`,
    help: "Correct those rows, or the clock or zone of what loads it. A time without a zone is taken as UTC.",
    span: freshness.span,
  });

/** A source without rows is older than any limit. */
async function measure(ws: Workspace, source: Watched): Promise<FreshnessResult> {
  const started = performance.now();
  const { loadedAt, future } = await newestRow(ws, source);
  const [measuredAt, seconds] = [Date.now(), (performance.now() - started) / 1000];
  const limits = limitsOf(source, measuredAt);
  const age = loadedAt === undefined ? Infinity : (measuredAt - loadedAt) / 1000;
  const passed = [limits.errorAfter, limits.warnAfter].find((limit) => limit && age > limit.seconds);
  const isError = passed !== undefined && passed === limits.errorAfter;
  const isOnlyTime = future !== undefined && future === loadedAt;
  const late = passed ? [lateSource(source, loadedAt, passed)] : [];
  return {
    ...{ name: source.name, loadedAt, measuredAt, seconds, ...limits, isLate: passed !== undefined },
    // Another tool's query is judged as in that tool.
    status: isError ? "failed" : passed || (isOnlyTime && !ws.project.tool) ? "warned" : "passed",
    diagnostics: [
      ...(isError ? late : late.map(warning)),
      ...(future === undefined ? [] : [futureRows(source, future, isOnlyTime)]),
    ],
  };
}

const watchedAmong = (ws: Workspace, names: readonly string[]): Watched[] =>
  names.map(ws.compiler.node).filter((node): node is Watched => node.kind === "source" && node.freshness !== undefined);

/** Of those of the nodes that are sources with a `freshness`. One that cannot be measured stops no other. */
export async function agesOf(ws: Workspace, names: readonly string[], jobs?: number): Promise<FreshnessResult[]> {
  const sources = watchedAmong(ws, names);
  // A target that is out of reach is one error, not one for each.
  if (sources.length > 0) await ws.backend();
  const found = await eachNode(ws, sources, { jobs, work: (source) => measure(ws, source) });
  return sources.flatMap((source, at): FreshnessResult | [] => {
    const each = found[at];
    if (!each || "measuredAt" in each) return each ?? [];
    const measuredAt = Date.now();
    return {
      ...{ name: source.name, status: "error", measuredAt, seconds: 0, isLate: false, ...limitsOf(source, measuredAt) },
      message: each.diagnostics.map(({ message }) => message).join("\n"),
      diagnostics: each.diagnostics.map((diagnostic) => placedOr(diagnostic, source.freshness.span)),
    };
  });
}

/** The ages of the selected sources, between the project's hooks. */
export async function freshness(ws: Workspace, options: FreshnessOptions = {}): Promise<FreshnessResult[]> {
  const selected = selectNodes(ws.project, ws.graph, options);
  // A monitor that names a model must not pass for want of a source. Another tool's selectors keep their meaning.
  const wanted =
    ws.project.tool || watchedAmong(ws, selected).length > 0 || options.exclude?.length
      ? selected
      : [...ancestors(ws.graph, selected)];
  const names = watchedAmong(ws, wanted).map(({ name }) => name);
  await runHooks(
    ws,
    "start",
    names.map((name) => ({ name, kind: "source" })),
  );
  const results = await agesOf(ws, names, options.jobs);
  await runHooks(
    ws,
    "end",
    results.map((each) => ({ ...each, kind: "source" })),
  );
  return results;
}
