/** The times of one history: a few clusters far apart, most of them across the edge of a page of stored partitions. */
import type { Dice } from "./dice.js";

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
/** State keeps this many consecutive partitions together, counted from 1970. */
const PAGE = 256;

export interface Calendar {
  /** The grain of the sources. */
  readonly unit: "hour" | "day";
  /** The grains that a model may have, finest first. */
  readonly grains: readonly string[];
  /** The start of a partition in or near a cluster, as text, moved by some units. */
  start(): (units?: number) => string;
  /** A time in or near a cluster. */
  time(type: "DATE" | "TIMESTAMP"): string;
}

const dayCentre = (dice: Dice): number =>
  dice.weighted(
    [12, () => dice.between(76, 80) * PAGE * DAY],
    [3, () => dice.between(76 * PAGE, 80 * PAGE) * DAY],
    // The edges of a page of weeks, of one of months, and of the first page of every grain.
    [2, () => (11 * PAGE * 7 - 3) * DAY],
    [1, () => Date.UTC(1970, 2 * PAGE, 1)],
    [1, () => 0],
  );

// Page 1920 of hours starts where page 80 of days does.
const hourCentre = (dice: Dice): number =>
  (dice.between(1918, 1922) * PAGE + (dice.oneIn(5) ? dice.below(PAGE) : 0)) * HOUR;

const text = (instant: number): string => new Date(instant).toISOString().slice(0, 19).replace("T", " ");

export function randomCalendar(dice: Dice): Calendar {
  const hourly = dice.oneIn(3);
  const length = hourly ? HOUR : DAY;
  const centre = () => (hourly ? hourCentre(dice) : dayCentre(dice));
  const centres = dice.some(2, 3, centre);
  const near = () => (dice.oneIn(15) ? centre() : dice.pick(...centres)) + dice.between(-3, 2) * length;
  return {
    unit: hourly ? "hour" : "day",
    grains: hourly ? ["hour", "day", "week"] : ["day", "week", "month"],
    start() {
      const start = near();
      return (units = 0) => text(start + units * length);
    },
    time: (type) =>
      type === "DATE"
        ? `DATE '${text(near()).slice(0, 10)}'`
        : `TIMESTAMP '${text(near() + dice.pick(0, length / 2, length - 1000))}'`,
  };
}
