/**
 * Upper bounds on `x - y` for two times. Calendar units have no fixed length, and rounding is not a shift, so a bound
 * is kept in every unit at once: in microseconds, and as how many boundaries of each grain lie between the two.
 */
import { DAY_MICROS, HOUR_MICROS, type Interval, unitInterval } from "../interval.js";
import { DAY, type Grain, grains } from "../time.js";

export const units = ["microsecond", ...grains] as const;
export type Unit = (typeof units)[number];

/** By position in `units`. Infinity is no bound. Every operation here may loosen a bound, and none may overstate one. */
export type Distance = readonly number[];

/** A set of grains, as bits by position in `units`. */
export type Grains = number;

export const positionOf = (unit: Unit): number => units.indexOf(unit);
export const countIn = (distance: Distance, unit: Unit): number => distance[positionOf(unit)] ?? Infinity;
const bit = (unit: Unit): Grains => 1 << positionOf(unit);

export const anyDistance: Distance = units.map(() => Infinity);
export const zeroDistance: Distance = units.map(() => 0);
export const isBounded = (distance: Distance): boolean => distance.some((count) => count < Infinity);

/** A century. Anything longer counts as unbounded, which keeps every sum an exact integer. */
const longest = [36_500 * DAY_MICROS, 876_000, 36_500, 5200, 5200, 1200, 400, 100];

function clamp(count: number, position: number): number {
  const most = longest[position] ?? 0;
  // Adding 0 turns -0 into 0.
  return count > most ? Infinity : Math.max(count, -most) + 0;
}

const monthSpans = new Map<number, number>();

/** The most days from the start of a month to the start of the one `count` later. */
function daysInMonths(count: number): number {
  if (Math.abs(count) > 1200) return count * (count > 0 ? 31 : 28);
  let most = monthSpans.get(count);
  if (most === undefined) {
    // Spans are longest away from 2100, which is no leap year, and shortest across it.
    const year = count > 0 ? 1996 : 2097;
    const spans = Array.from({ length: 96 }, (_, month) => Date.UTC(year, month + count) - Date.UTC(year, month));
    most = Math.max(...spans) / DAY;
    monthSpans.set(count, most);
  }
  return most;
}

interface Nesting {
  readonly fine: number;
  readonly coarse: number;
  readonly fewest: number;
  readonly most: number;
  /** The most fine steps that `count` coarse ones can make. */
  span(count: number): number;
}

function nesting(fine: Unit, coarse: Unit, steps: number): Nesting {
  return { fine: positionOf(fine), coarse: positionOf(coarse), fewest: steps, most: steps, span: (n) => n * steps };
}

const finestFirst: readonly Nesting[] = [
  nesting("microsecond", "hour", HOUR_MICROS),
  nesting("hour", "day", 24),
  nesting("day", "week", 7),
  nesting("day", "sunday-week", 7),
  { ...nesting("day", "month", 28), most: 31, span: daysInMonths },
  nesting("month", "quarter", 3),
  nesting("quarter", "year", 4),
];
const coarsestFirst = finestFirst.toReversed();

/** The grains at whose start a time lies, if it lies at the start of this one. */
export function startsOf(grain: Grain): Grains {
  let starts = bit(grain);
  for (const { fine, coarse } of coarsestFirst) if (starts & (1 << coarse)) starts |= 1 << fine;
  return starts & ~bit("microsecond");
}

export const allGrains: Grains = grains.reduce((all, grain) => all | bit(grain), 0);

/**
 * Carries each unit's bound over to the others. `xStarts` and `yStarts` are the grains at whose start `x` and `y` lie;
 * `yEnds` are those in whose last microsecond `y` lies.
 */
export function tighten(distance: Distance, xStarts: Grains = 0, yStarts: Grains = 0, yEnds: Grains = 0): Distance {
  const counts = [...distance];
  for (let pass = 0, changed = true; changed && pass < 3; pass++) {
    changed = false;
    const lower = (position: number, count: number): void => {
      if (count >= (counts[position] ?? Infinity)) return;
      counts[position] = count;
      changed = true;
    };
    for (const { fine, coarse, fewest, most } of finestFirst) {
      const count = counts[fine] ?? Infinity;
      const steps = count / (count < 0 ? most : fewest);
      lower(coarse, yStarts & (1 << coarse) ? Math.floor(steps) : Math.ceil(steps));
    }
    for (const { fine, coarse, span } of coarsestFirst) {
      const count = counts[coarse] ?? Infinity;
      if (count === Infinity) continue;
      const pinned = ((xStarts >> coarse) & 1) + ((yEnds >> coarse) & 1);
      lower(fine, span(count + 1 - pinned) + pinned - 1);
    }
  }
  return counts.map(clamp);
}

export const atMost = (count: number, unit: Unit): Distance =>
  tighten(units.map((each, position) => (each === unit ? clamp(count, position) : Infinity)));

/** A grain, or a length in microseconds that is counted from 1970. */
export type Step = Grain | number;

/** `x` lies in a step that is at most `count` after the one that holds `y`. */
export function stepsApart(count: number, step: Step): Distance {
  if (typeof step !== "number") return atMost(count, step);
  const within = (unit: Unit, length: number): Distance =>
    length % step === 0 ? atMost(Math.ceil((count * step) / length), unit) : anyDistance;
  const calendar = both(within("hour", HOUR_MICROS), within("day", DAY_MICROS));
  return tighten(both(atMost((count + 1) * step - 1, "microsecond"), calendar));
}

export const grainsByLength: readonly (readonly [Grain, Interval | undefined])[] = (
  ["hour", "day", "week", "month", "quarter", "year"] as const
).map((grain) => [grain, unitInterval(grain)]);

export const grainOfLength = ({ months, micros }: Interval): Grain | undefined =>
  grainsByLength.find(([, length]) => length?.months === months && length.micros === micros)?.[0];

export const sum = (a: Distance, b: Distance): Distance =>
  a.map((count, position) => clamp(count + (b[position] ?? Infinity), position));

export const both = (a: Distance, b: Distance): Distance =>
  a.map((count, position) => Math.min(count, b[position] ?? Infinity));

export const either = (a: Distance, b: Distance): Distance =>
  a.map((count, position) => Math.max(count, b[position] ?? Infinity));

export const implies = (a: Distance, b: Distance): boolean =>
  a.every((count, position) => count <= (b[position] ?? Infinity));

/** Bounds `(t + interval) - t`. Months are added first, and keep the time of day. */
export function shiftBy({ months, micros }: Interval): Distance {
  const fixed = atMost(micros, "microsecond");
  if (months === 0) return fixed;
  const days = atMost(daysInMonths(months) * DAY_MICROS, "microsecond");
  return tighten(sum(tighten(both(days, atMost(months, "month"))), fixed));
}

/** The grains whose starts stay starts when the interval is added. */
export function startsKeptBy({ months, micros }: Interval): Grains {
  const kept: Record<Grain, boolean> = {
    hour: micros % HOUR_MICROS === 0,
    day: micros % DAY_MICROS === 0,
    week: months === 0 && micros % (7 * DAY_MICROS) === 0,
    "sunday-week": months === 0 && micros % (7 * DAY_MICROS) === 0,
    month: micros === 0,
    quarter: micros === 0 && months % 3 === 0,
    year: micros === 0 && months % 12 === 0,
  };
  return grains.reduce((all, grain) => (kept[grain] ? all | bit(grain) : all), 0);
}

/** Where one time lies relative to another: `up` bounds `x - y`, and `down` bounds `y - x`. */
export interface Band {
  readonly up: Distance;
  readonly down: Distance;
}

export const anywhere: Band = { up: anyDistance, down: anyDistance };
export const exactly: Band = { up: zeroDistance, down: zeroDistance };
export const notAfter: Band = { up: zeroDistance, down: anyDistance };

export const reverse = ({ up, down }: Band): Band => ({ up: down, down: up });
export const stack = (a: Band, b: Band): Band => ({ up: sum(a.up, b.up), down: sum(a.down, b.down) });
export const hull = (a: Band, b: Band): Band => ({ up: either(a.up, b.up), down: either(a.down, b.down) });
export const isInside = (a: Band, b: Band): boolean => implies(a.up, b.up) && implies(a.down, b.down);
export const isClosed = ({ up, down }: Band): boolean => isBounded(up) && isBounded(down);
export const saysAnything = ({ up, down }: Band): boolean => isBounded(up) || isBounded(down);

const startsOfUnits = units.map((unit) => (unit === "microsecond" ? 0 : startsOf(unit)));

/** No time lies in the band around an instant, or a partition of the grains `origin`. Only units that hold it whole can tell. */
export const isEmptyAround = ({ up, down }: Band, origin: Grains): boolean =>
  startsOfUnits.some((starts, at) => (starts & origin) === origin && (up[at] ?? 0) + (down[at] ?? 0) < 0);

/** `x - y` is from `low` to `high` microseconds. */
export const between = (low: number, high: number): Band => ({
  up: atMost(high, "microsecond"),
  down: atMost(-low, "microsecond"),
});

export const inSame = (grain: Grain): Band => ({ up: atMost(0, grain), down: atMost(0, grain) });

export const shiftedBy = (interval: Interval): Band => ({
  up: shiftBy(interval),
  down: shiftBy({ months: -interval.months, micros: -interval.micros }),
});

/** Only the units that say more than the finer ones do, which is usually just the first. */
export function essential(distance: Distance, xStarts: Grains = 0, yEnds: Grains = 0): (readonly [Unit, number])[] {
  const kept = units.map(() => Infinity);
  return units.flatMap((unit, position) => {
    const count = countIn(distance, unit);
    if (count >= countIn(tighten(kept, xStarts, 0, yEnds), unit)) return [];
    kept[position] = count;
    return [[unit, count] as const];
  });
}
