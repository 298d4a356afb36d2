/** A filter such as `event_date >= arrival - 3 days` says for how long a partition can still gain rows. */
import { DAY_MICROS, type Interval } from "../interval.js";
import type { Expr, Scan, Select } from "../ir/nodes.js";
import { subexpressions } from "../ir/walk.js";
import type { Clock } from "../time.js";
import { sameName } from "../types.js";
import type { Analysis } from "./analysis.js";
import { holds } from "./conditions.js";
import { isBounded, isInside, startsOf } from "./distance.js";
import { all, type Formula, notNull, type Proof, timesIn, within } from "./formula.js";
import type { Setting } from "./premises.js";
import { type Attempt, ownPartition } from "./proof.js";
import { solve } from "./solve.js";
import { reachOf } from "./windows.js";

/** Good enough to tell which of two lengths is the longer. */
export const roughly = ({ months, micros }: Interval): number => months * 31 * DAY_MICROS + micros;

type Lateness = NonNullable<Analysis["lateness"]>;

function latenessOfFilter(setting: Setting, clock: Clock, proof: Attempt, select: Select, rows: Formula): Lateness[] {
  const { input } = proof.rows.stagesOf(select);
  const filter = holds(input, select.where);
  const times = timesIn(filter);
  const columns = (select.where ? subexpressions(select.where) : []).filter(
    (expr) => expr.kind === "column" && times.has(input.of(expr).variable),
  );
  if (new Set(columns.map((column) => input.of(column).variable)).size < 2) return [];
  const [origin, own] = [startsOf(clock.grain), ownPartition(clock)];
  const wanted = solve(rows, origin);
  const scansOf = (expr: Expr): Scan[] => setting.sitesOf(expr).map((site) => site.scan);
  const isClock = (scan: Scan, expr: Expr): boolean =>
    subexpressions(expr).some(
      (part) => part.kind === "column" && sameName(part.column.name, setting.clockOf(scan)?.column ?? ""),
    );
  const past = (band: Proof): ReturnType<typeof reachOf> =>
    reachOf({ ...band, down: own.down }, clock.grain, clock.grain === "hour" ? "hour" : "day");

  return columns.flatMap((anchor) => {
    const { variable } = input.of(anchor);
    if (!wanted || !isInside(wanted(variable), own)) return [];
    const solution = solve(all(filter, notNull(variable), within(variable, own)), origin);
    return columns.flatMap((later) => {
      const band = solution?.(input.of(later).variable);
      const site = setting
        .sitesOf(later)
        .find(({ scan, expr }) => scansOf(anchor).includes(scan) && !isClock(scan, expr));
      if (!band || !site || !isBounded(band.up)) return [];
      const { after, afterClauses } = past(band);
      // As far as the scan's own clock looks ahead, a run rewrites those partitions anyway.
      const covered = Math.max(0, ...(proof.bands.get(site.scan) ?? []).map((read) => roughly(past(read).after)));
      const length = covered === 0 ? after : { months: 0, micros: roughly(after) - covered };
      return roughly(length) > 0 ? [{ length, clauses: afterClauses }] : [];
    });
  });
}

export const latenessOf = (setting: Setting, clock: Clock, proof: Attempt): Lateness | undefined =>
  proof.demands.filters
    .flatMap(({ select, rows }) => latenessOfFilter(setting, clock, proof, select, rows))
    .sort((a, b) => roughly(b.length) - roughly(a.length))[0];
