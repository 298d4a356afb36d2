/**
 * Microbatches in a session that is not in UTC, as a dbt profile may ask. A batch filters the model's inputs and then
 * replaces a span of its table, and the two must mean the same rows.
 */

import { and, cast, columnNamed, compare, derived, integer, not, selectAll, text } from "../../ir/build.js";
import { inWindows } from "../../ir/clock.js";
import type { Expr, Query } from "../../ir/nodes.js";
import type { RenderContext } from "../../model/body.js";
import { loadMethodOf } from "../../model/history.js";
import type { Load } from "../../model/load.js";
import type { Planner } from "../../plan/plan.js";
import { read } from "../../plan/plan.js";
import { DAY, type Instant, partitionAt, partitionsIn, type Window } from "../../time.js";
import type { Field } from "../../types.js";
import type { Compiled } from "../situation.js";
import { columnFor, type LoadJob, needColumn } from "./increment.js";
import type { Delivery } from "./write.js";

type BatchClock = NonNullable<RenderContext["batchClock"]>;

const leavesUtc = ({ project: { target } }: Compiled): boolean =>
  "sessionSettings" in target &&
  Object.entries(target.sessionSettings ?? {}).some(
    ([name, zone]) => /^timezone$/i.test(name) && !/^(etc\/)?(utc|gmt)$/i.test(zone),
  );

/** A date or a time with no zone is taken as it stands. */
function inUtcBatch(time: Expr, batch: Window): Expr {
  if (time.type.kind !== "TIMESTAMPTZ") return inWindows(time, [batch], {});
  const bound = (instant: Instant): Expr => cast(text(`${wallTime(instant)}+00`), time.type);
  return and([compare(">=", time, bound(batch.start)), compare("<", time, bound(batch.end))]);
}

const wallTime = (instant: Instant): string => new Date(instant).toISOString().slice(0, 19).replace("T", " ");

/**
 * Batches are cut in UTC, as in dbt. But a cast to DATE or a date_trunc follows the session's zone, and carries rows
 * across those cuts. Such a model is found by its rows, and its batches are cut on the zone's clock.
 */
export async function* batchClockOf(
  { compiled, model }: LoadJob,
  batches: readonly Window[],
  bind: (occasion: Pick<RenderContext, "batch" | "batchClock">) => Promise<Query>,
): Planner<BatchClock> {
  const method = loadMethodOf(model);
  const [first, last] = [batches[0], batches.at(-1)];
  if (method?.kind !== "microbatch" || !first || !last || !leavesUtc(compiled)) return "utc";
  const { column, grain } = method;
  // Rows can also be carried in from next to the batches that run.
  const around = partitionsIn({ start: first.start - DAY, end: last.end + DAY }, grain);

  async function* carriesRows(batchClock: BatchClock): Planner<boolean> {
    for (const batch of around.map((start) => partitionAt(start, grain))) {
      const rows = derived(await bind({ batch, batchClock }), "_batch");
      const time = columnNamed(rows, needColumn(model, rows.columns, column, "the event time").name);
      const outside = selectAll(
        rows,
        not(batchClock === "local" ? inWindows(time, [batch], {}) : inUtcBatch(time, batch)),
      );
      if ((yield* read({ ...outside, limit: integer(1) }))?.rows.length) return true;
    }
    return false;
  }
  return (yield* carriesRows("utc")) && !(yield* carriesRows("local")) ? "local" : "utc";
}

/** The target would read a batch's bounds in the session's zone. An interval can name their own. */
export function asUtcInterval(
  { compiled }: LoadJob,
  load: Load,
  stored: readonly Field[],
  query: Query,
  batch: Window,
): { readonly load: Load; readonly delivery: Pick<Delivery, "query" | "interval"> } | undefined {
  if (load.method.kind !== "microbatch" || !leavesUtc(compiled)) return undefined;
  const { column } = load.method;
  const [clock, rows] = [columnFor(stored, column), derived(query, "_batch")];
  if (clock?.type.kind !== "TIMESTAMPTZ" || !columnFor(rows.columns, column)) return undefined;
  return {
    load: { ...load, method: { kind: "time-interval", column, granularity: "timestamp" } },
    delivery: {
      query: selectAll(rows, inUtcBatch(cast(columnNamed(rows, clock.name), clock.type), batch)),
      interval: { low: `${wallTime(batch.start)}+00`, high: `${wallTime(batch.end - 1)}.999999+00` },
    },
  };
}
