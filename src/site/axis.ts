/** The dates above the strips. */
import { DAY, partitionsIn, type Window } from "../core/time.js";
import { h } from "./dom.js";
import { percentIn } from "./strip.js";

/** The widest label with its mark and a gap, in em. */
const LABEL = 5;

/** From the densest to the sparsest. `days` is the shortest distance between two labels. */
const spacings = [
  { unit: "week", every: 1, days: 7 },
  { unit: "week", every: 2, days: 14 },
  { unit: "month", every: 1, days: 28 },
  { unit: "month", every: 2, days: 59 },
] as const;

/** As many labels as fit side by side on an axis that is `width` em wide. */
export function ticksOf(view: Window, width: number): HTMLElement[] {
  const emOf = (instant: number): number => (percentIn(view, instant) * width) / 100;
  const { unit, every } = spacings.find(({ days }) => emOf(view.start + days * DAY) >= LABEL) ?? spacings[3];
  const format = new Intl.DateTimeFormat("en", {
    month: "short",
    day: unit === "week" ? "numeric" : undefined,
    timeZone: "UTC",
  });
  return partitionsIn(view, unit)
    .filter((start) => start >= view.start && emOf(start) + LABEL <= width)
    .filter((_, at) => at % every === 0)
    .map((start) => h("span", { style: `left:${percentIn(view, start)}%` }, format.format(start)));
}
