/** A length of time. Months are calendar steps; a day is always 24 hours, as it is on a wall clock. */
export interface Interval {
  readonly months: number;
  readonly micros: number;
}

export const SECOND_MICROS = 1_000_000;
export const HOUR_MICROS = 3600 * SECOND_MICROS;
export const DAY_MICROS = 24 * HOUR_MICROS;

export const noInterval: Interval = { months: 0, micros: 0 };

const micros = (count: number): Interval => ({ months: 0, micros: count });
const months = (count: number): Interval => ({ months: count, micros: 0 });

const units = new Map<string, Interval>(
  (
    [
      ["microsecond microseconds us usec usecs", micros(1)],
      ["millisecond milliseconds ms msec msecs", micros(1000)],
      ["second seconds s sec secs", micros(SECOND_MICROS)],
      ["minute minutes m min mins", micros(60 * SECOND_MICROS)],
      ["hour hours h hr hrs", micros(HOUR_MICROS)],
      ["day days d", micros(DAY_MICROS)],
      ["week weeks w", micros(7 * DAY_MICROS)],
      ["month months mon mons", months(1)],
      ["quarter quarters", months(3)],
      ["year years y yr yrs", months(12)],
    ] as const
  ).flatMap(([names, unit]) => names.split(" ").map((name) => [name, unit] as const)),
);

/** One of a unit, under any of its spellings. */
export const unitInterval = (name: string): Interval | undefined => units.get(name.toLowerCase());

/** 1.1 hours are a whole number of microseconds, but for the error of a binary fraction. */
function times(count: number, factor: number): number {
  const [product, whole] = [count * factor, Math.round(count * factor)];
  return Math.abs(product - whole) <= 2 * Number.EPSILON * Math.abs(whole) ? whole : product;
}

export const scaleInterval = (interval: Interval, factor: number): Interval => ({
  months: times(interval.months, factor),
  micros: times(interval.micros, factor),
});

export const addIntervals = (a: Interval, b: Interval): Interval => ({
  months: a.months + b.months,
  micros: a.micros + b.micros,
});

/** Reads `2 days`, `1 hour 30 minutes`, `47.5 hours` or `1 day 02:00:00`. Anything else is unknown, never guessed. */
export function parseInterval(text: string): Interval | undefined {
  const part = /\s*(?:(-?)(\d+):(\d\d)(?::(\d\d))?$|(-?\d+(?:\.\d+)?)\s*([a-z]+))/giy;
  const trimmed = text.trim();
  let total = noInterval;
  do {
    const match = part.exec(trimmed);
    if (!match) return undefined;
    const [, sign, hours, minutes, seconds = "0", count, name] = match;
    const unit = name === undefined ? micros(SECOND_MICROS) : unitInterval(name);
    if (!unit) return undefined;
    const clockSeconds = (sign ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
    total = addIntervals(total, scaleInterval(unit, count === undefined ? clockSeconds : Number(count)));
  } while (part.lastIndex < trimmed.length);
  return Number.isInteger(total.months) && Number.isSafeInteger(total.micros) ? total : undefined;
}

function parts({ months: monthCount, micros: microCount }: Interval): readonly (readonly [number, string])[] {
  const rest = microCount % DAY_MICROS;
  return [
    [monthCount, "month"],
    [Math.trunc(microCount / DAY_MICROS), "day"],
    [Math.trunc(rest / HOUR_MICROS), "hour"],
    [Math.trunc((rest % HOUR_MICROS) / (60 * SECOND_MICROS)), "minute"],
    [(rest % (60 * SECOND_MICROS)) / SECOND_MICROS, "second"],
  ];
}

/** `1 day 6 hours`. */
export const formatInterval = (interval: Interval): string =>
  parts(interval)
    .filter(([count]) => count !== 0)
    .map(([count, unit]) => `${count} ${unit}${Math.abs(count) === 1 ? "" : "s"}`)
    .join(" ") || "0 days";

/** ISO 8601, such as `P1DT6H`. A negative length is shown as `P0D`. */
export function isoInterval(interval: Interval): string {
  const written = parts(interval).map(([count, unit]) => (count > 0 ? `${count}${unit.charAt(0).toUpperCase()}` : ""));
  const [date, time] = [written.slice(0, 2).join(""), written.slice(2).join("")];
  return date || time ? `P${date}${time && `T${time}`}` : "P0D";
}
