/** Turns a band around an output partition into maps between windows. */
import { isWritten } from "../diagnostic.js";
import { type Interval, noInterval } from "../interval.js";
import { memoized } from "../memo.js";
import {
  DAY,
  floorTo,
  type Grain,
  type Instant,
  isCalendarGrain,
  isEmpty,
  partitionAt,
  partitionIndex,
  partitionStart,
  stepPartitions,
  type Window,
  widen,
} from "../time.js";
import type { Limits, Reach, Rule } from "./analysis.js";
import type { Clause } from "./clause.js";
import { type Band, countIn, essential, startsOf, type Unit } from "./distance.js";
import type { Proof } from "./formula.js";

/** The earliest time that is no further than the limits before `start`. */
const earliest = (start: Instant, limits: Limits): Instant =>
  Math.max(
    ...limits.map(([unit, count]) =>
      unit === "microsecond" ? start + Math.floor(-count / 1000) : stepPartitions(start, unit, -count),
    ),
  );

/** The end of the times that are no further than the limits after the last instant before `end`. */
const latest = (end: Instant, limits: Limits): Instant =>
  Math.min(
    ...limits.map(([unit, count]) =>
      unit === "microsecond" ? end + Math.ceil(count / 1000) : stepPartitions(end - 1, unit, count + 1),
    ),
  );

const mapping =
  (from: Grain, to: Grain, back: Limits, ahead: Limits) =>
  (window: Window): Window => {
    if (isEmpty(window)) return { start: floorTo(window.start, to), end: floorTo(window.start, to) };
    const { start, end } = widen(window, from);
    const mapped = widen({ start: earliest(start, back), end: latest(end, ahead) }, to);
    return isEmpty(mapped) ? { start: mapped.start, end: mapped.start } : mapped;
  };

export const dirtiesUnder = ({ output, input, back, ahead }: Rule): Reach["dirties"] =>
  mapping(input, output, ahead, back);

/** Output partitions that between them show every case: a week of them, or a cycle of leap years. */
function samples(output: Grain, others: readonly Unit[]): Window[] {
  const isCalendar = (unit: Unit): boolean => unit !== "microsecond" && isCalendarGrain(unit);
  const start = Date.UTC(2023, 0, 1);
  const days = [output, ...others].some(isCalendar) ? (output === "hour" ? 2 : 4) * 366 : 7;
  const first = partitionIndex(start, output);
  const count = partitionIndex(start + days * DAY, output) - first + 1;
  return Array.from({ length: count }, (_, offset) => partitionAt(partitionStart(first + offset, output), output));
}

/** The longest way from the first of a pair to the second: in months where all are whole months, and differ in days. */
function widest(pairs: readonly (readonly [Instant, Instant])[]): Interval {
  const most = (lengths: readonly number[]): number => lengths.reduce((a, b) => Math.max(a, b));
  const lengths = pairs.map(([from, to]) => to - from);
  if (new Set(lengths).size > 1 && pairs.flat().every((instant) => floorTo(instant, "month") === instant)) {
    return {
      ...noInterval,
      months: most(pairs.map(([from, to]) => partitionIndex(to, "month") - partitionIndex(from, "month"))),
    };
  }
  return { ...noInterval, micros: most(lengths) * 1000 };
}

/** Those that the user wrote, once each, in the order of the text. */
export function shownClauses(clauses: readonly Clause[]): Clause[] {
  const written = clauses.filter(({ span }) => isWritten(span));
  const unique = [
    ...new Map(written.map((each) => [`${each.span.file.path}:${each.span.start}:${each.says}`, each])).values(),
  ];
  return unique.sort((a, b) => a.span.file.path.localeCompare(b.span.file.path) || a.span.start - b.span.start);
}

export type ProvedRule = Pick<Reach, "rule" | "beforeClauses" | "afterClauses">;

export const ruleOf = (band: Proof, output: Grain, input: Grain): ProvedRule => ({
  rule: {
    output,
    input,
    back: essential(band.down, startsOf(output), 0),
    ahead: essential(band.up, 0, startsOf(output)),
  },
  beforeClauses: shownClauses(band.downClauses),
  afterClauses: shownClauses(band.upClauses),
});

export function reachUnder(proved: ProvedRule): Reach {
  const { output, input, back, ahead } = proved.rule;
  const reads = mapping(output, input, back, ahead);
  const margins = memoized<void, { readonly before: Interval; readonly after: Interval }>(() => {
    const partitions = samples(output, [input, ...[...back, ...ahead].map(([unit]) => unit)]);
    const touched = partitions.map((own) => ({ own, read: reads(own) }));
    const some = touched.filter(({ read }) => !isEmpty(read));
    if (some.length === 0) return { before: noInterval, after: noInterval };
    return {
      before: widest(some.map(({ own, read }) => [read.start, own.start])),
      after: widest(some.map(({ own, read }) => [own.end, read.end])),
    };
  });
  return {
    ...proved,
    reads,
    dirties: dirtiesUnder(proved.rule),
    get before() {
      return margins().before;
    },
    get after() {
      return margins().after;
    },
  };
}

export const reachOf = (band: Proof, output: Grain, input: Grain): Reach => reachUnder(ruleOf(band, output, input));

/** Whether a whole partition lies between the two. */
export function areApart(a: Band, b: Band, grain: Grain): boolean {
  const gapAfter = (early: Band, late: Band): boolean => countIn(early.up, grain) + countIn(late.down, grain) < -1;
  return gapAfter(a, b) || gapAfter(b, a);
}
