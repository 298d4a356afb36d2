/** Judges the windows that dbt's microbatch and Bruin's time_interval have set by hand, against the reach of the SQL. */

import { type Diagnostic, IngotError, placedOr, present, type Span, warning } from "../../../core/diagnostic.js";
import { DAY_MICROS, formatInterval, HOUR_MICROS, type Interval } from "../../../core/interval.js";
import { outputsOf } from "../../../core/ir/build.js";
import type { Query } from "../../../core/ir/nodes.js";
import { needColumn } from "../../../core/maintain/load/increment.js";
import { hasQuery, loadMethodOf } from "../../../core/model/history.js";
import type { LoadMethod } from "../../../core/model/load.js";
import { type Model, noAssumptions, type ProjectNode } from "../../../core/model/project.js";
import type { Analysis, Reach, Subject } from "../../../core/reach/analysis.js";
import { positionOf } from "../../../core/reach/distance.js";
import { exportsOf } from "../../../core/reach/exports.js";
import { neededValues } from "../../../core/reach/filters.js";
import {
  type Clock,
  ceilTo,
  floorTo,
  type Grain,
  type Instant,
  isCalendarGrain,
  overlaps,
  parseInstant,
  partitionAt,
  partitionIndex,
  shift,
  stepPartitions,
  type Window,
} from "../../../core/time.js";
import type { Workspace } from "../../workspace.js";
import { boundsOf, rewrittenBefore } from "./bounds.js";
import { withInputClocks } from "./input-clocks.js";
import { finestGrain, HORIZON, type IntervalFilter, intervalFilters, passedBy } from "./interval-filters.js";

export type Windowed = Extract<LoadMethod, { kind: "microbatch" | "time-interval" }>;

export function windowedMethod(node: ProjectNode | undefined): Windowed | undefined {
  const method = node?.kind === "model" && hasQuery(node) ? loadMethodOf(node) : undefined;
  return method?.kind === "microbatch" || method?.kind === "time-interval" ? method : undefined;
}

export interface Judged {
  readonly derived?: { readonly clock: Clock; readonly analysis: Analysis } | undefined;
  /** How far before its own window a run rewrites, and how far it must. */
  readonly lookback?: { readonly set: Interval; readonly needed: Interval } | undefined;
  readonly warnings: readonly Diagnostic[];
}

/** The SQL is rendered for a run at this time. It follows the shortest month, so a lookback in months errs wide. */
const PROBE: Instant = Date.UTC(2026, 2, 1);

const lengthOf = (start: Instant, end: Instant, grain: Grain = "hour"): Interval =>
  isCalendarGrain(grain)
    ? { months: partitionIndex(end, "month") - partitionIndex(start, "month"), micros: 0 }
    : { months: 0, micros: (end - start) * 1000 };

async function queryFor(ws: Workspace, model: Model, batch: Window): Promise<Query> {
  return ws.frontEnd.resolve((await ws.compiler.render(model, { batch })).sql, ws.compiler.catalog);
}

const subjectOf = ({ name, span }: Model, query: Query, clock?: Clock): Subject => ({
  name,
  span,
  query,
  clock,
  assumptions: { ...noAssumptions, waivers: ["nondeterministic"] },
  exportsOf: () => undefined,
  keyRecurrenceOf: () => undefined,
});

/** The unit in which a replaced window is of any use: the coarsest to which the key is rounded. */
async function unitOf(ws: Workspace, model: Model, method: Windowed): Promise<Grain> {
  if (method.kind === "microbatch") return method.grain;
  const query = await queryFor(ws, model, partitionAt(PROBE, "day"));
  const { name } = needColumn(model, outputsOf(query), method.column, "the incremental key");
  const { names, summary } = exportsOf(subjectOf(model, query));
  const starts = summary.columns[names.indexOf(name)]?.starts ?? 0;
  const rounded = (["year", "quarter", "month", "week", "day"] as const).find(
    (grain) => starts & (1 << positionOf(grain)),
  );
  return rounded ?? (method.granularity === "date" ? "day" : "hour");
}

interface Probe {
  readonly ws: Workspace;
  readonly model: Model;
  readonly method: Windowed;
  readonly unit: Grain;
  readonly clock: Clock;
  readonly batch: Window;
}

/** Where the run of the probe's batch starts to replace rows. */
async function replacedFrom({ ws, model, method, batch }: Probe): Promise<Instant> {
  if (method.kind === "microbatch") return stepPartitions(batch.start, method.grain, -method.lookback);
  const { interval } = await ws.compiler.render(model, { batch, modifiesInterval: true });
  return parseInstant(present(interval, "interval").low) ?? batch.start;
}

function modifierFor({ months, micros }: Interval): string {
  if (months > 0) return `-${months}M`;
  return micros % DAY_MICROS === 0 ? `-${micros / DAY_MICROS}d` : `-${micros / HOUR_MICROS}h`;
}

function shortLookback({ model, method, unit, batch }: Probe, from: Instant, set: Interval, span: Span): Diagnostic {
  const needed = lengthOf(from, batch.start, unit);
  const harm = `New input can change its rows of up to ${formatInterval(needed)} earlier, and runs leave some of those as they were.`;
  if (method.kind === "time-interval") {
    return {
      code: "window-too-small",
      span,
      message: `${model.name} replaces ${formatInterval(set)} before a run's interval, and its SQL needs ${formatInterval(needed)}.\n${harm}`,
      help: `Set \`interval_modifiers: {start: ${modifierFor(needed)}}\`, and run with --apply-interval-modifiers.`,
    };
  }
  const count = partitionIndex(batch.start, unit) - partitionIndex(from, unit);
  return {
    code: "lookback-too-small",
    span,
    message: `${model.name} has a lookback of ${method.lookback}, and its SQL needs ${count}.\n${harm}`,
    help: `Set \`lookback=${count}\`. Add one more if the last run in each ${unit} comes before all of its input is there.`,
  };
}

interface Tried extends IntervalFilter {
  readonly passed: Window;
  readonly reaches: readonly (Reach | undefined)[];
}

function narrowRead({ model, method, batch }: Probe, { column, condition, passed }: Tried, reach: Reach): Diagnostic[] {
  const needed = reach.reads(batch);
  const [before, after] = [needed.start < passed.start, needed.end > passed.end];
  if (!before && !after) return [];
  const unit = method.kind === "microbatch" ? "batch" : "interval";
  const edge = (at: Instant, own: Instant, name: string): string =>
    at === own
      ? `the ${unit}'s ${name}`
      : `${formatInterval(lengthOf(Math.min(at, own), Math.max(at, own)))} ${at < own ? "before" : "after"} the ${unit}'s ${name}`;
  const range = ({ start, end }: Window): string =>
    [before ? `from ${edge(start, batch.start, "start")}` : [], after ? `until ${edge(end, batch.end, "end")}` : []]
      .flat()
      .join(" ");
  const diagnostic: Diagnostic = {
    code: "read-too-narrow",
    span: condition.span,
    message: `${model.name} needs the rows with ${column.name} ${range(needed)}, but reads only those ${range(passed)}.\nIts rows near the edge of each ${unit} differ from a full refresh, whatever its lookback.`,
    help:
      method.kind === "microbatch"
        ? "Read the input with `ref(...).render()`, filter it to that range with `model.batch.event_time_start` and `event_time_end`, and keep only the batch's own rows at the end."
        : "Widen this filter to that range, and keep only the interval's own rows in an outer query.",
  };
  return [diagnostic];
}

/** Bruin inserts all that the query gives, so a row from before the replaced interval is stored once more by each run. */
function spill({ model, clock, batch }: Probe, tried: readonly Tried[]): Diagnostic[] {
  const hasRows = (start: Instant): boolean =>
    tried.every(({ passed, reaches }) =>
      reaches.some((reach) => reach && overlaps(reach.reads(partitionAt(start, clock.grain)), passed)),
    );
  const [first] = tried;
  let from = batch.start;
  while (first && hasRows(from - 1)) from = stepPartitions(from, clock.grain, -1);
  if (!first || from === batch.start) return [];
  const extent =
    batch.start - from > HORIZON / 2 ? "any time" : `up to ${formatInterval(lengthOf(from, batch.start, clock.grain))}`;
  const diagnostic: Diagnostic = {
    code: "window-too-small",
    span: first.condition.span,
    message: `${model.name} gives rows with ${clock.column} ${extent} before the interval that a run replaces.\nEach run inserts those rows again.`,
    help: `Keep only the interval's own rows, with an outer filter on ${clock.column}. To replace more, set \`interval_modifiers\`.`,
  };
  return [diagnostic];
}

const notEnough = ({ method }: Probe, refusal: Diagnostic): Diagnostic => ({
  ...refusal,
  help: `No ${method.kind === "microbatch" ? "lookback" : "interval modifier"} is enough for that. Bound it in time in the SQL, or build the table whole. \`ingot verify\` shows whether rows differ today.`,
});

async function judge(ws: Workspace, model: Model, method: Windowed): Promise<Judged> {
  const unit = await unitOf(ws, model, method);
  // Bruin runs whole days unless it is told otherwise.
  const grain = method.kind === "time-interval" && unit === "hour" ? "day" : unit;
  const batch = partitionAt(PROBE, grain);
  const query = await queryFor(ws, model, batch);
  const clock = { column: needColumn(model, outputsOf(query), method.column, "the time").name, grain };
  const probe = { ws, model, method, unit, clock, batch };
  const subject = subjectOf(model, query, clock);
  const elsewhen = await queryFor(ws, model, partitionAt(PROBE - 3 * HORIZON, grain));
  const { filters, complete } = intervalFilters(query, elsewhen);
  const { analysis, unbounded } = withInputClocks(subject, filters, (input) => {
    const node = ws.compiler.find(input);
    return node?.clock?.column ?? windowedMethod(node)?.column;
  });
  if (analysis.refusals.length > 0) throw new IngotError(analysis.refusals);
  if (unbounded.length > 0) return { warnings: unbounded.map((refusal) => notEnough(probe, refusal)) };

  const needs = neededValues(subject, clock);
  const tried: Tried[] = [];
  for (const filter of filters) {
    const reaches = needs(filter.select, filter.column, finestGrain(filter.column));
    tried.push({ ...filter, reaches, passed: await passedBy(ws, filter, batch) });
  }
  const earlier = rewrittenBefore(model.name, boundsOf(analysis, grain), analysis.lateness);
  const [from, replaced] = [floorTo(shift(batch.start, earlier.length, -1), unit), await replacedFrom(probe)];
  const set = lengthOf(replaced, batch.start, floorTo(replaced, unit) === replaced ? unit : "hour");
  // Reach is known to the hour, so part of one counts as all of it.
  const isShort = ceilTo(floorTo(replaced, "hour"), unit) > from;
  return {
    derived: { clock, analysis },
    lookback: { set, needed: lengthOf(from, batch.start, unit) },
    warnings: [
      ...(isShort ? [shortLookback(probe, from, set, earlier.clauses[0]?.span ?? model.span)] : []),
      ...tried.flatMap((each) => each.reaches.flatMap((reach) => (reach ? narrowRead(probe, each, reach) : []))),
      ...(method.kind === "time-interval" && complete ? spill(probe, tried) : []),
    ],
  };
}

/** Such a model runs as it is written whatever is found, so every finding is a warning. */
export async function judgeWindows(ws: Workspace, model: Model, method: Windowed): Promise<Judged> {
  const judged = await judge(ws, model, method).catch((error: unknown): Judged => {
    if (!(error instanceof IngotError) || error.kind === "usage" || ws.signal?.aborted) throw error;
    const prefix = `The windows of ${model.name} were not checked.`;
    return { warnings: error.diagnostics.map((each) => ({ ...each, message: `${prefix}\n${each.message}` })) };
  });
  return {
    ...judged,
    warnings: judged.warnings.map((each) => warning({ ...placedOr(each, model.span), model: model.name })),
  };
}
