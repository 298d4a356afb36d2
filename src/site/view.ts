/** Which days the strips show. */
import { ceilTo, contains, DAY, floorTo, type Instant, type Window } from "../core/time.js";
import type { Site } from "./data.js";

const [FEWEST_DAYS, MOST_DAYS] = [14, 186];
/** The longest step that a key takes on a strip. */
const STEP = 7 * DAY;

const runsOf = ({ pages }: Site): Window[] => pages.flatMap(({ standing }) => standing?.runs ?? []);

export const middleOf = ({ start, end }: Window): Instant => floorTo((start + end) / 2, "day");

export const moved = ({ start, end }: Window, by: number): Window => ({ start: start + by, end: end + by });

/** The latest days that have partitions. One stray date in the future must not take the view with it. */
export function latestView(site: Site): Window {
  const [all, { generatedAt }] = [runsOf(site), site];
  const past = all.filter(({ start }) => start <= generatedAt + MOST_DAYS * DAY);
  const runs = past.length > 0 ? past : all;
  if (runs.length === 0) return { start: ceilTo(generatedAt, "day") - 30 * DAY, end: ceilTo(generatedAt, "day") };
  const end = runs.reduce((latest, run) => Math.max(latest, ceilTo(run.end, "day")), -Infinity);
  const start = runs.reduce((earliest, run) => Math.min(earliest, floorTo(run.start, "day")), end - FEWEST_DAYS * DAY);
  return { start: Math.max(start, end - MOST_DAYS * DAY), end };
}

/** The view follows a day that lies outside it, but does not leap away from all partitions, as a mistyped year would. */
export function viewFor(site: Site, view: Window, day: Instant): Window {
  if (contains(view, day)) return view;
  const [around, runs] = [moved(view, day - middleOf(view)), runsOf(site)];
  const isStep = contains({ start: view.start - STEP, end: view.end + STEP }, day);
  const hasPartitions = runs.some(({ start, end }) => start < around.end && end > around.start);
  return isStep || hasPartitions || runs.length === 0 ? around : view;
}
